package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

// Diagnoser looks around an object for what its own status doesn't say.
// A look-up that fails is passed over: it may only cost detail.
type Diagnoser struct {
	Client kubernetes.Interface
}

// Judge is the package's Judge, plus the cases that take a look at the cluster.
func (d Diagnoser) Judge(ctx context.Context, u *unstructured.Unstructured) Verdict {
	verdict := Judge(u)
	if verdict.State == Pending && u.GroupVersionKind().GroupKind() == manifest.Claim && d.awaitsFirstPod(ctx, u) {
		return Verdict{Ready, "it stays Pending until a pod uses it (WaitForFirstConsumer)"}
	}
	if verdict.State == Ready && u.GroupVersionKind().GroupKind() == manifest.DaemonSet && MatchesNoNode(u) {
		if node := d.futureNode(ctx, manifest.PodTemplate(u)); node != nil {
			return Verdict{Pending, cmp.Or(DiagnoseNode(node).Reason, "it has no pod on node "+node.Name+" yet")}
		}
	}
	return verdict
}

// selectedNode is how the scheduler asks for a claim's volume.
const selectedNode = "volume.kubernetes.io/selected-node"

func (d Diagnoser) awaitsFirstPod(ctx context.Context, claim *unstructured.Unstructured) bool {
	name := manifest.Text(claim.Object, "spec", "storageClassName")
	if name == "" || claim.GetDeletionTimestamp() != nil || claim.GetAnnotations()[selectedNode] != "" {
		return false
	}
	class, err := d.Client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	return err == nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// Diagnose gives the deepest cause that it can find, or none.
func (d Diagnoser) Diagnose(ctx context.Context, u *unstructured.Unstructured) event.Cause {
	kind := u.GroupVersionKind().GroupKind()
	switch {
	case kind == manifest.Pod:
		return d.diagnosePod(ctx, manifest.As[corev1.Pod](u.Object))
	case kind == manifest.Claim:
		return d.diagnoseClaim(ctx, u.GetNamespace(), u.GetName())
	case manifest.MakesPods(kind) || manifest.OperatorMakesPods(kind):
		return d.diagnoseWorkload(ctx, u)
	}
	return event.Cause{}
}

func (d Diagnoser) diagnoseWorkload(ctx context.Context, u *unstructured.Unstructured) event.Cause {
	if selector := podSelector(u); selector != "" {
		if cause := d.diagnosePods(ctx, u.GetNamespace(), selector, event.Cause{}); cause.Reason != "" {
			return cause
		}
	}
	reason := ""
	if failure := find(u, "ReplicaFailure"); failure.Status == "True" {
		reason = failure.Message
	} else {
		reason = d.LastEvent(ctx, u.GetNamespace(), u.GetUID(), isWarning)
	}
	cause := event.Cause{Reason: reason}
	if strings.Contains(reason, "violates PodSecurity") {
		cause.Advice = fmt.Sprintf("tighten the pod's securityContext, or relax the label pod-security.kubernetes.io/enforce of namespace %s", u.GetNamespace())
	}
	return cause
}

func podSelector(u *unstructured.Unstructured) string {
	if scale := manifest.Text(u.Object, "status", "selector"); scale != "" {
		return scale
	}
	spec := manifest.Map(u.Object, "spec", "selector")
	if u.GroupVersionKind().GroupKind() == manifest.ReplicationController {
		spec = map[string]any{"matchLabels": spec}
	}
	selector, err := metav1.LabelSelectorAsSelector(manifest.As[metav1.LabelSelector](spec))
	if err != nil {
		return ""
	}
	return selector.String()
}

func (d Diagnoser) diagnoseClaim(ctx context.Context, namespace, name string) event.Cause {
	claim, err := d.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Status.Phase == corev1.ClaimBound {
		return event.Cause{}
	}
	last := d.LastEvent(ctx, namespace, claim.UID, func(corev1.Event) bool { return true })
	if node := claim.Annotations[selectedNode]; node != "" {
		return event.Cause{Reason: join("claim "+name+" waits for its provisioner to make a volume on node "+node, last)}
	}
	return event.Cause{
		Reason: join("claim "+name+" is not bound", last),
		Advice: "install a storage provisioner and make its StorageClass the default, or create a PersistentVolume that fits",
	}
}

func isWarning(e corev1.Event) bool { return e.Type == corev1.EventTypeWarning }

// LastEvent words the newest event about an object that passes a test, or gives "".
func (d Diagnoser) LastEvent(ctx context.Context, namespace string, uid types.UID, passes func(corev1.Event) bool) string {
	list, err := d.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(uid)})
	if err != nil {
		return ""
	}
	events := slices.DeleteFunc(list.Items, func(e corev1.Event) bool { return !passes(e) })
	if len(events) == 0 {
		return ""
	}
	last := slices.MaxFunc(events, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return join(last.Reason, last.Message)
}

func lastSeen(e corev1.Event) time.Time {
	if e.LastTimestamp.IsZero() {
		return e.EventTime.Time
	}
	return e.LastTimestamp.Time
}

// DiagnoseTermination says what keeps an object that is being deleted from going.
func DiagnoseTermination(u *unstructured.Unstructured) event.Cause {
	finalizers, _, _ := unstructured.NestedStringSlice(u.Object, "spec", "finalizers")
	parts := []string{"it is Terminating"}
	if finalizers = append(finalizers, u.GetFinalizers()...); len(finalizers) > 0 {
		parts[0] += ", held by the finalizers " + strings.Join(finalizers, ", ")
	}
	for _, conditionType := range []string{"NamespaceFinalizersRemaining", "NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure"} {
		if c := find(u, conditionType); c.Status == "True" {
			parts = append(parts, c.Message)
		}
	}
	return event.Cause{Reason: strings.Join(parts, "; "), Advice: "get the controllers behind those finalizers running; bootstrap never strips a finalizer"}
}
