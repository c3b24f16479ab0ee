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

// schedulingGracePeriod is how long a pod may have no PodScheduled condition before the scheduler is suspected of not
// running.
const schedulingGracePeriod = 15 * time.Second

// installCNIAdvice is the advice for a node with no CNI. Callers recognize that cause by this advice.
const installCNIAdvice = "install a CNI: set `network: {provider: flannel}` in cluster.yml, or list your own among the addons"

// DiagnoseNode explains why a node is not Ready. The cause is empty for a Ready node.
func DiagnoseNode(node *corev1.Node) event.Cause {
	for _, c := range node.Status.Conditions {
		switch {
		case c.Type != corev1.NodeReady:
		case c.Status == corev1.ConditionTrue:
			return event.Cause{}
		case strings.Contains(c.Message, "NetworkPluginNotReady") || strings.Contains(c.Message, "NetworkReady=false"):
			return event.Cause{Reason: fmt.Sprintf("node %s is NotReady because it has no CNI", node.Name), Advice: installCNIAdvice}
		default:
			return event.Cause{Reason: joinReasons(fmt.Sprintf("node %s is NotReady", node.Name), c.Message), Advice: "check the kubelet on that node"}
		}
	}
	return event.Cause{Reason: fmt.Sprintf("node %s has not reported its state", node.Name), Advice: "check the kubelet on that node"}
}

// diagnoseUnscheduled explains why a pod has no node. It prefers taints and unbound claims, for which it has advice, to
// the scheduler's own message.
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
	// While the scheduler waits for a volume it sets no condition on the pod, so a missing condition is no sign of trouble.
	hasClaim := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	if scheduled.Status == "" && (hasClaim || time.Since(pod.CreationTimestamp.Time) < schedulingGracePeriod) {
		return event.Cause{Reason: "it is not scheduled yet"}
	}
	if scheduled.Status == "" {
		return event.Cause{Reason: "no scheduler has looked at it", Advice: "check that kube-scheduler runs"}
	}
	message, _, _ := strings.Cut(scheduled.Message, " preemption:")
	return event.Cause{Reason: joinReasons(scheduled.Reason, message)}
}

// eligibleNode returns a node on which a DaemonSet's pod can run once the node loses its not-ready taint, or nil. Just
// after the CNI starts every node still has that taint, so the DaemonSet's controller counts no node.
func (d Diagnoser) eligibleNode(ctx context.Context, template *corev1.PodTemplateSpec) *corev1.Node {
	nodes, err := d.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	pod := &corev1.Pod{Spec: template.Spec}
	for _, node := range nodes.Items {
		fits, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&node) // A malformed term matches nothing.
		keptOff := slices.ContainsFunc(untoleratedTaints(pod, node.Spec.Taints), func(key string) bool { return key != corev1.TaintNodeNotReady })
		if fits && !keptOff && (pod.Spec.NodeName == "" || pod.Spec.NodeName == node.Name) {
			return &node
		}
	}
	return nil
}

// diagnoseTaints explains why no node takes a pod, if there is no node or each has a taint that the pod does not
// tolerate. Otherwise the cause is empty.
func diagnoseTaints(pod *corev1.Pod, nodes []corev1.Node) event.Cause {
	if len(nodes) == 0 {
		return event.Cause{Reason: "the cluster has no node", Advice: "join a node"}
	}
	if slices.ContainsFunc(nodes, func(node corev1.Node) bool { return len(untoleratedTaints(pod, node.Spec.Taints)) == 0 }) {
		return event.Cause{}
	}
	// A list from the server's cache has no fixed order, and a cause that changes is reported again.
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	var lastingTaints []string // the taints that stay when a node turns Ready
	var noCNI event.Cause
	onlyControlPlane := false // whether some node has no lasting taint but the control plane's
	for i, node := range nodes {
		taints := untoleratedTaints(pod, node.Spec.Taints)
		taints = slices.DeleteFunc(taints, func(key string) bool { return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable })
		if len(taints) == 0 {
			return DiagnoseNode(&nodes[i]) // This node would take the pod, if it were Ready.
		}
		if cause := DiagnoseNode(&nodes[i]); cause.Advice == installCNIAdvice {
			noCNI = cause
		}
		lastingTaints = append(lastingTaints, taints...)
		onlyControlPlane = onlyControlPlane || !slices.ContainsFunc(taints, func(key string) bool {
			return !slices.Contains(manifest.ControlPlaneTaints, key)
		})
	}
	slices.Sort(lastingTaints)
	lastingTaints = slices.Compact(lastingTaints)
	cause := event.Cause{
		Reason: "every node has a taint that it does not tolerate: " + strings.Join(lastingTaints, ", "),
		Advice: fmt.Sprintf("add a toleration, join a node without the taint, or run `kubectl taint nodes --all %s-`", lastingTaints[0]),
	}
	if onlyControlPlane {
		cause.Advice = fmt.Sprintf("set `tolerate_control_plane: true` on the addon, join a worker, or run `kubectl taint nodes --all %s-`", manifest.ControlPlaneTaints[0])
	}
	if noCNI.Reason != "" {
		cause.Reason += "; also, " + noCNI.Reason
		cause.Advice += "; and " + noCNI.Advice
	}
	return cause
}

// untoleratedTaints returns the keys of the taints that keep a pod off a node.
func untoleratedTaints(pod *corev1.Pod, taints []corev1.Taint) []string {
	var keys []string
	for _, taint := range taints {
		tolerated := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}
