package health

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"example.com/bootstrap/internal/manifest"
)

// HasStrictReadiness reports whether an object is one that only `strict_readiness` waits for, since nothing may ever
// make it ready: a LoadBalancer Service, or a custom object of a kind that has no rule in Judge.
func HasStrictReadiness(u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind().GroupKind()
	return (kind == manifest.Service && isLoadBalancer(u)) || (!manifest.IsBuiltIn(kind) && !HasReadiness(u))
}

// NeedsStatus reports whether JudgeStrictly, knowing only the object's kind, may call it not ready while it has no status.
func NeedsStatus(u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind().GroupKind()
	return kind == manifest.Service || isGatewayAPI(kind)
}

// JudgeStrictly judges an object that HasStrictReadiness. hasReadyColumn says that its CRD prints a column named Ready,
// which is taken as the promise of a status. Even Stalled is only Pending, as its cause may be something that the run
// has yet to write.
func JudgeStrictly(u *unstructured.Unstructured, hasReadyColumn bool) Verdict {
	kind, stalled := u.GroupVersionKind().GroupKind(), findCondition(u, "Stalled")
	switch {
	case u.GetDeletionTimestamp() != nil:
		return Verdict{Pending, "it is being deleted"}
	case kind == manifest.Service && lacksAddress(u):
		return Verdict{Pending, noAddress}
	case kind == manifest.Service:
		return Verdict{State: Ready}
	case isGatewayAPI(kind):
		return judgeGatewayAPI(u)
	case manifest.Map(u.Object, "spec")["suspend"] == true, manifest.Map(u.Object, "spec")["paused"] == true:
		return Verdict{State: Ready} // Its controller has been told to leave it as it is.
	case hasReadyColumn && u.Object["status"] == nil:
		return Verdict{Pending, "it has no status yet; its controller must be running to give it one"}
	case stalled.Status == "True":
		return Verdict{Pending, joinReasons("it is Stalled", stalled.Reason, stalled.Message)}
	case manifest.Map(u.Object, "status")["ready"] == false:
		return Verdict{Pending, "status.ready is false"}
	}
	if ready := JudgeCondition(u, "Ready", "True"); ready.State != Ready && findCondition(u, "Ready").Status != "" {
		return ready
	}
	// kstatus fails on a status of an unusual shape, such as a hash for observedGeneration. That says nothing against the object.
	if result, err := status.Compute(u); err == nil && result.Status != status.CurrentStatus {
		return Verdict{Pending, cmp.Or(result.Message, fmt.Sprint("it is ", result.Status))}
	}
	return Verdict{State: Ready}
}

const noAddress = "it has no external address; that takes a load balancer such as MetalLB"

func lacksAddress(service *unstructured.Unstructured) bool {
	return isLoadBalancer(service) && len(manifest.Maps(service.Object, "status", "loadBalancer", "ingress")) == 0
}
