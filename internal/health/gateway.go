package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

const gatewayGroup = "gateway.networking.k8s.io"

// isGatewayAPI includes the group of the experimental kinds.
func isGatewayAPI(kind schema.GroupKind) bool {
	return kind.Group == gatewayGroup || kind.Group == "gateway.networking.x-k8s.io"
}

// judgeGatewayAPI judges the kinds of the Gateway API, which have no Ready condition.
func judgeGatewayAPI(u *unstructured.Unstructured) Verdict {
	var reason string
	switch kind, status := u.GetKind(), manifest.Map(u.Object, "status"); {
	case kind == "GatewayClass":
		reason = unmetCondition(u, status, "Accepted")
	case kind == "Gateway", strings.HasSuffix(kind, "ListenerSet"):
		reason = unmetCondition(u, status, "Accepted", "Programmed")
		for _, listener := range manifest.Maps(status, "listeners") {
			reason = cmp.Or(reason, about("listener "+manifest.Text(listener, "name"), unmetCondition(u, listener)))
		}
	case strings.HasSuffix(kind, "Route"):
		for _, reference := range manifest.Maps(u.Object, "spec", "parentRefs") {
			reason = cmp.Or(reason, about("parent "+manifest.Text(reference, "name"), unmetByParent(u, reference)))
		}
	default: // A policy has a status for each ancestor that uses it, and there may be none.
		for _, ancestor := range manifest.Maps(status, "ancestors") {
			reason = cmp.Or(reason, about("ancestor "+manifest.Text(ancestor, "ancestorRef", "name"), unmetCondition(u, ancestor)))
		}
	}
	if reason != "" {
		return Verdict{Pending, reason}
	}
	return Verdict{State: Ready}
}

// unmetByParent says why one of a route's parentRefs has not taken the route, or returns "".
func unmetByParent(route *unstructured.Unstructured, reference map[string]any) string {
	// A controller may fill in defaults as it repeats the reference, and some leave out the port.
	identity := func(r map[string]any) [4]string {
		return [4]string{cmp.Or(manifest.Text(r, "kind"), "Gateway"), cmp.Or(manifest.Text(r, "namespace"), route.GetNamespace()),
			manifest.Text(r, "name"), manifest.Text(r, "sectionName")}
	}
	reason, answered := "", false
	for _, parent := range manifest.Maps(route.Object, "status", "parents") {
		if identity(manifest.Map(parent, "parentRef")) == identity(reference) {
			reason, answered = cmp.Or(reason, unmetCondition(route, parent, "Accepted")), true
		}
	}
	// Not every mesh reports on the routes that are attached to a Service.
	if !answered && manifest.Text(reference, "kind") != manifest.Service.Kind {
		return "it has not accepted the route yet"
	}
	return reason
}

// unmetCondition looks at the conditions of one part of an object's status. It says which is not True for the object's
// generation, or returns "". The required types must be there, and the API's other positive types count only if they are.
func unmetCondition(u *unstructured.Unstructured, part map[string]any, required ...string) string {
	holder := &unstructured.Unstructured{Object: map[string]any{"status": part}}
	holder.SetGeneration(u.GetGeneration())
	for _, conditionType := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
		counts := slices.Contains(required, conditionType) || findCondition(holder, conditionType).Status != ""
		if verdict := JudgeCondition(holder, conditionType, "True"); counts && verdict.State != Ready {
			return verdict.Reason
		}
	}
	return ""
}

// about puts a subject before a reason, unless there is no reason.
func about(subject, reason string) string {
	if reason == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s", subject, reason)
}
