package health

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/event"
)

const noCNIMessage = "container runtime network not ready: NetworkReady=false"

// node returns a node with NoSchedule taints. It is Ready if notReadyMessage is empty.
func node(name, notReadyMessage string, taints ...string) corev1.Node {
	var n corev1.Node
	n.Name = name
	n.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
	}
	if notReadyMessage != "" {
		n.Status.Conditions[1].Status, n.Status.Conditions[1].Message = corev1.ConditionFalse, notReadyMessage
	}
	for _, key := range taints {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	return n
}

func expectCause(t *testing.T, got event.Cause, reason, advice string) {
	t.Helper()
	if got.Reason != reason || got.Advice != advice {
		t.Errorf("got  %q, with the advice %q\nwant %q, with the advice %q", got.Reason, got.Advice, reason, advice)
	}
}

func TestDiagnoseNode(t *testing.T) {
	const checkKubelet = "check the kubelet on that node"
	silent := node("a", "")
	silent.Status.Conditions = nil
	for name, c := range map[string]struct {
		node           corev1.Node
		reason, advice string
	}{
		"Ready":              {node("a", ""), "", ""},
		"network not ready":  {node("a", noCNIMessage), "node a is NotReady because it has no CNI", installCNIAdvice},
		"plugin not ready":   {node("a", "reason:NetworkPluginNotReady"), "node a is NotReady because it has no CNI", installCNIAdvice},
		"for another reason": {node("a", "PLEG is not healthy"), "node a is NotReady: PLEG is not healthy", checkKubelet},
		"with no conditions": {silent, "node a has not reported its state", checkKubelet},
	} {
		t.Run(name, func(t *testing.T) { expectCause(t, DiagnoseNode(&c.node), c.reason, c.advice) })
	}
}

func TestDiagnoseTaints(t *testing.T) {
	const (
		controlPlane       = "node-role.kubernetes.io/control-plane"
		tainted            = "every node has a taint that it does not tolerate: "
		controlPlaneAdvice = "set `tolerate_control_plane: true` on the addon, join a worker, or run `kubectl taint nodes --all " + controlPlane + "-`"
	)
	pod := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "tolerated", Operator: corev1.TolerationOpExists}}}}
	reluctant := node("a", "", "gpu")
	reluctant.Spec.Taints[0].Effect = corev1.TaintEffectPreferNoSchedule
	for name, c := range map[string]struct {
		nodes          []corev1.Node
		reason, advice string
	}{
		"no node":                {nil, "the cluster has no node", "join a node"},
		"one node has no taint":  {[]corev1.Node{node("a", "", "gpu"), node("b", "")}, "", ""},
		"a tolerated taint":      {[]corev1.Node{node("a", "", "tolerated")}, "", ""},
		"PreferNoSchedule":       {[]corev1.Node{reluctant}, "", ""},
		"only the control plane": {[]corev1.Node{node("a", "", controlPlane)}, tainted + controlPlane, controlPlaneAdvice},
		"each taint is named once": {[]corev1.Node{node("a", "", "gpu", "tolerated"), node("b", "", "gpu", "db")},
			tainted + "db, gpu", "add a toleration, join a node without the taint, or run `kubectl taint nodes --all db-`"},
		"a worker with no CNI": {[]corev1.Node{node("a", "", controlPlane), node("b", noCNIMessage, corev1.TaintNodeNotReady)},
			"node b is NotReady because it has no CNI", installCNIAdvice},
		"an unreachable worker": {[]corev1.Node{node("a", "Kubelet stopped", corev1.TaintNodeUnreachable)},
			"node a is NotReady: Kubelet stopped", "check the kubelet on that node"},
		"only the control plane, with no CNI": {[]corev1.Node{node("a", noCNIMessage, controlPlane, corev1.TaintNodeNotReady)},
			tainted + controlPlane + "; also, node a is NotReady because it has no CNI", controlPlaneAdvice + "; and " + installCNIAdvice},
	} {
		t.Run(name, func(t *testing.T) { expectCause(t, diagnoseTaints(pod, c.nodes), c.reason, c.advice) })
	}
}
