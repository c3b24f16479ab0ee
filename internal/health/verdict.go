// Package health judges whether an object is ready, and finds out why it is not.
package health

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"example.com/bootstrap/internal/manifest"
)

// State is how far an object is from ready.
type State int

// Only Failed is final: whatever a controller or a person could still mend is Pending.
const (
	Pending State = iota
	Ready
	Failed
)

// Verdict is a state and its reason. A reason beside Ready is a note for the user.
type Verdict struct {
	State  State
	Reason string
}

// readyConditions are the kinds that are ready once a condition of theirs is true.
var readyConditions = map[schema.GroupKind]string{
	manifest.Node:            "Ready",
	manifest.CRD:             "Established",
	manifest.APIService:      "Available",
	manifest.Issuer:          "Ready",
	manifest.ClusterIssuer:   "Ready",
	manifest.Certificate:     "Ready",
	manifest.Prometheus:      "Available",
	manifest.PrometheusAgent: "Available",
	manifest.Alertmanager:    "Available",
	manifest.ThanosRuler:     "Available",
}

// HasReadiness reports whether objects of a kind have more to do once they are written.
// Other custom kinds don't count: their status may never come.
func HasReadiness(u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind().GroupKind()
	return readyConditions[kind] != "" || (manifest.MakesPods(kind) && kind != manifest.CronJob) || kind == manifest.Claim ||
		(kind == manifest.Service && isLoadBalancer(u))
}

func isLoadBalancer(u *unstructured.Unstructured) bool {
	return manifest.Text(u.Object, "spec", "type") == string(corev1.ServiceTypeLoadBalancer)
}

// Judge reads an object's status.
func Judge(u *unstructured.Unstructured) Verdict {
	kind := u.GroupVersionKind().GroupKind()
	switch {
	case kind == manifest.Job:
		return judgeJob(u)
	case u.GetDeletionTimestamp() != nil:
		return Verdict{Pending, "it is being deleted"}
	case kind == manifest.Pod:
		return judgePod(u)
	case kind == manifest.CRD && find(u, "NamesAccepted").Status == "False":
		return Verdict{Failed, "its names clash with another CRD's: " + find(u, "NamesAccepted").Message}
	case kind == manifest.CRD && find(u, "Established").Status != "True":
		return Verdict{Pending, "the API server has not established it yet"}
	case manifest.OperatorMakesPods(kind):
		return judgeOperated(u)
	case readyConditions[kind] != "":
		return JudgeCondition(u, readyConditions[kind], "True")
	case kind == manifest.Service && isLoadBalancer(u) && len(manifest.Maps(u.Object, "status", "loadBalancer", "ingress")) == 0:
		return Verdict{Ready, "it has no external address; that takes a load balancer such as MetalLB"}
	case manifest.MakesPods(kind) && kind != manifest.CronJob && !isObserved(u):
		return Verdict{Pending, "kube-controller-manager has not acted on this version yet"}
	case kind == manifest.DaemonSet && MatchesNoNode(u):
		return Verdict{Ready, "it matches no node, so it runs no pod"}
	case manifest.Text(u.Object, "spec", "updateStrategy", "type") == "OnDelete" && kind == manifest.DaemonSet:
		// No controller replaces its pods, so there is no rollout to wait for.
		return judgeCount(number(u, "status", "numberReady"), number(u, "status", "desiredNumberScheduled"))
	case manifest.Text(u.Object, "spec", "updateStrategy", "type") == "OnDelete" && kind == manifest.StatefulSet, kind == manifest.ReplicationController:
		// kstatus calls these ready whatever their pods do.
		return judgeCount(number(u, "status", "readyReplicas"), number(u, "spec", "replicas"))
	}
	result, err := status.Compute(u)
	switch {
	case err != nil:
		return Verdict{Pending, err.Error()}
	case result.Status == status.CurrentStatus:
		return Verdict{State: Ready}
	}
	// kstatus calls ProgressDeadlineExceeded failed, but the rollout goes on.
	return Verdict{Pending, result.Message}
}

// JudgeServing is ready once one pod of a DaemonSet is, so that a single dead node holds nothing back.
func JudgeServing(daemonSet *unstructured.Unstructured) Verdict {
	if isObserved(daemonSet) && number(daemonSet, "status", "numberReady") > 0 {
		return Verdict{State: Ready}
	}
	return Judge(daemonSet)
}

// MatchesNoNode reports whether a DaemonSet has nowhere to run.
func MatchesNoNode(daemonSet *unstructured.Unstructured) bool {
	return isObserved(daemonSet) && number(daemonSet, "status", "desiredNumberScheduled") == 0
}

// JudgeCondition is ready once a condition has a status, and speaks of the object's current generation.
func JudgeCondition(u *unstructured.Unstructured, conditionType, want string) Verdict {
	c := find(u, conditionType)
	observed := cmp.Or(c.ObservedGeneration, number(u, "status", "observedGeneration"))
	switch {
	case c.Status == "":
		return Verdict{Pending, fmt.Sprintf("it has no %s condition yet", conditionType)}
	case observed != 0 && observed < u.GetGeneration():
		return Verdict{Pending, fmt.Sprintf("its %s condition is about an earlier version", c.Type)}
	case !strings.EqualFold(c.Status, want):
		return Verdict{Pending, join(c.Type+" is "+c.Status, c.Reason, c.Message)}
	}
	return Verdict{State: Ready}
}

func judgeJob(u *unstructured.Unstructured) Verdict {
	switch failed := find(u, "Failed"); {
	case find(u, "Complete").Status == "True":
		return Verdict{State: Ready}
	case failed.Status == "True":
		return Verdict{Failed, join("it failed", failed.Reason, failed.Message)}
	case manifest.Map(u.Object, "spec")["suspend"] == true:
		return Verdict{Ready, "it is suspended"}
	}
	return Verdict{Pending, "it has not completed"}
}

func judgePod(u *unstructured.Unstructured) Verdict {
	switch phase := corev1.PodPhase(manifest.Text(u.Object, "status", "phase")); phase {
	case corev1.PodSucceeded:
		return Verdict{State: Ready}
	case corev1.PodFailed:
		return Verdict{Failed, join("it failed", manifest.Text(u.Object, "status", "reason"), manifest.Text(u.Object, "status", "message"))}
	}
	return JudgeCondition(u, "Ready", "True")
}

// judgeOperated also counts pods: just after the operator has replaced a StatefulSet, it reports Available with none.
func judgeOperated(u *unstructured.Unstructured) Verdict {
	verdict := JudgeCondition(u, "Available", "True")
	if _, counts := manifest.Map(u.Object, "status")["availableReplicas"]; verdict.State != Ready || !counts {
		return verdict
	}
	replicas, set, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
	if !set {
		replicas = 1
	}
	ready := min(number(u, "status", "availableReplicas"), number(u, "status", "updatedReplicas"))
	return judgeCount(ready, replicas*max(1, number(u, "spec", "shards")))
}

func judgeCount(ready, wanted int64) Verdict {
	if ready >= wanted {
		return Verdict{State: Ready}
	}
	return Verdict{Pending, fmt.Sprintf("Ready: %d/%d", ready, wanted)}
}

func isObserved(u *unstructured.Unstructured) bool {
	return number(u, "status", "observedGeneration") >= u.GetGeneration()
}

func number(u *unstructured.Unstructured, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(u.Object, path...)
	return value
}

// condition is the part that all kinds' conditions share.
type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

func find(u *unstructured.Unstructured, conditionType string) *condition {
	for _, c := range manifest.Maps(u.Object, "status", "conditions") {
		if strings.EqualFold(manifest.Text(c, "type"), conditionType) {
			return manifest.As[condition](c)
		}
	}
	return &condition{}
}

// join puts colons between the parts that aren't empty.
func join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ": ")
}
