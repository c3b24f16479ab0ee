package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

// schedulingTime is how long a pod may go unseen before the scheduler is in doubt.
const schedulingTime = 15 * time.Second

const installCNI = "install a CNI: set `network: {provider: flannel}` in cluster.yml, or list your own among the addons"

// DiagnoseNode says why a node is not Ready, or gives no cause.
func DiagnoseNode(node *corev1.Node) event.Cause {
	for _, c := range node.Status.Conditions {
		switch {
		case c.Type != corev1.NodeReady:
		case c.Status == corev1.ConditionTrue:
			return event.Cause{}
		case strings.Contains(c.Message, "NetworkPluginNotReady") || strings.Contains(c.Message, "NetworkReady=false"):
			return event.Cause{Reason: fmt.Sprintf("node %s is NotReady because it has no CNI", node.Name), Advice: installCNI}
		default:
			return event.Cause{Reason: join(fmt.Sprintf("node %s is NotReady", node.Name), c.Message), Advice: "check the kubelet on that node"}
		}
	}
	return event.Cause{Reason: fmt.Sprintf("node %s has not reported its state", node.Name), Advice: "check the kubelet on that node"}
}

func (d Diagnoser) diagnoseUnscheduled(ctx context.Context, pod *corev1.Pod) event.Cause {
	scheduled := podCondition(pod, corev1.PodScheduled)
	if nodes, err := d.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"}); err == nil {
		if cause := diagnoseTaints(pod, nodes.Items); cause.Reason != "" {
			return cause
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil || strings.Contains(scheduled.Message, "Insufficient") {
			continue
		}
		if cause := d.diagnoseClaim(ctx, pod.Namespace, volume.PersistentVolumeClaim.ClaimName); cause.Reason != "" {
			return cause
		}
	}
	// The scheduler leaves no trace on a pod while it waits for a volume.
	hasClaim := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	if scheduled.Status == "" && (hasClaim || time.Since(pod.CreationTimestamp.Time) < schedulingTime) {
		return event.Cause{Reason: "it is not scheduled yet"}
	}
	if scheduled.Status == "" {
		return event.Cause{Reason: "no scheduler has looked at it", Advice: "check that kube-scheduler runs"}
	}
	message, _, _ := strings.Cut(scheduled.Message, " preemption:")
	return event.Cause{Reason: join(scheduled.Reason, message)}
}

// futureNode finds a node that a DaemonSet will run on, though its controller doesn't count it yet.
// Just after the CNI starts, every node still has the taint of one that is not ready.
func (d Diagnoser) futureNode(ctx context.Context, template *corev1.PodTemplateSpec) *corev1.Node {
	nodes, err := d.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	pod := &corev1.Pod{Spec: template.Spec}
	for _, node := range nodes.Items {
		fits, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&node) // A malformed term matches nothing.
		lasting := slices.ContainsFunc(untolerated(pod, node.Spec.Taints), func(key string) bool { return key != corev1.TaintNodeNotReady })
		if fits && !lasting && (pod.Spec.NodeName == "" || pod.Spec.NodeName == node.Name) {
			return &node
		}
	}
	return nil
}

// diagnoseTaints gives a cause only when every node keeps the pod off.
func diagnoseTaints(pod *corev1.Pod, nodes []corev1.Node) event.Cause {
	if len(nodes) == 0 {
		return event.Cause{Reason: "the cluster has no node", Advice: "join a node"}
	}
	var lasting []string
	var notReady event.Cause
	onlyControlPlane := false
	for i, node := range nodes {
		taints := untolerated(pod, node.Spec.Taints)
		if len(taints) == 0 {
			return event.Cause{}
		}
		taints = slices.DeleteFunc(taints, func(key string) bool { return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable })
		if len(taints) == 0 {
			return DiagnoseNode(&nodes[i]) // This node would take the pod, if it were Ready.
		}
		if cause := DiagnoseNode(&nodes[i]); cause.Advice == installCNI {
			notReady = cause
		}
		lasting = append(lasting, taints...)
		onlyControlPlane = onlyControlPlane || !slices.ContainsFunc(taints, func(key string) bool {
			return !slices.Contains(manifest.ControlPlaneTaints, key)
		})
	}
	slices.Sort(lasting)
	lasting = slices.Compact(lasting)
	cause := event.Cause{
		Reason: "every node has a taint that it does not tolerate: " + strings.Join(lasting, ", "),
		Advice: fmt.Sprintf("add a toleration, join a node without the taint, or run `kubectl taint nodes --all %s-`", lasting[0]),
	}
	if onlyControlPlane {
		cause.Advice = fmt.Sprintf("set `tolerate_control_plane: true` on the addon, join a worker, or run `kubectl taint nodes --all %s-`", manifest.ControlPlaneTaints[0])
	}
	if notReady.Reason != "" {
		cause.Reason += "; also, " + notReady.Reason
		cause.Advice += "; and " + notReady.Advice
	}
	return cause
}

func untolerated(pod *corev1.Pod, taints []corev1.Taint) []string {
	var keys []string
	for _, taint := range taints {
		tolerated := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}
