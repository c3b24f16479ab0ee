package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

func TestJudgeRejection(t *testing.T) {
	// A circumstance is how the run's one other write, if any, stands to the rejected node.
	type circumstance func(n *graph.Node, writes Writes)
	add := func(addon *graph.Addon, kind schema.GroupKind, writes Writes) *graph.Node {
		other := &graph.Node{ID: id(kind, "other"), Addon: addon}
		addon.Nodes = append(addon.Nodes, other)
		writes.Nodes.Insert(other)
		return other
	}
	alone := func(*graph.Node, Writes) {}
	beside := func(kind schema.GroupKind) circumstance {
		return func(n *graph.Node, w Writes) { add(n.Addon, kind, w) }
	}
	after := func(kind schema.GroupKind) circumstance {
		return func(n *graph.Node, w Writes) { n.Edges = []graph.Edge{{To: add(addonOf("other"), kind, w)}} }
	}
	afterHooks := func(n *graph.Node, w Writes) { w.AfterHooks.Insert(n) }
	afterNeeds := func(n *graph.Node, w Writes) {
		n.Addon.Requires = []*graph.Addon{add(addonOf("other"), manifest.Job, w).Addon}
	}
	deployment := manifest.Deployment
	for _, c := range []struct {
		name         string
		rejection    Rejection
		kind         schema.GroupKind
		circumstance circumstance
		want         Outlook
	}{
		{"a selector", Unchangeable, deployment, after(manifest.ConfigMap), Final},
		{"a hook may delete the object", Unchangeable, deployment, afterHooks, MayBeCured},
		{"no hook mends a built-in kind's manifest", Invalid, deployment, afterHooks, Final},
		{"a mutating webhook may mend it", Invalid, deployment, after(manifest.MutatingWebhooks), MayBeCured},
		{"a validating one can't", Invalid, deployment, after(manifest.ValidatingWebhooks), Final},
		{"a custom object alone", Invalid, widget, alone, Final},
		{"its CRD changes", Invalid, widget, after(manifest.CRD), MayBeCured},
		{"a hook may change its CRD", Invalid, widget, afterHooks, MayBeCured},
		{"a needed addon may change its CRD", Invalid, widget, afterNeeds, MayBeCured},
		{"its operator may change its CRD later", Invalid, widget, beside(deployment), FailsThisRun},
		{"a port that is taken", Allocated, manifest.Service, beside(deployment), Final},
		{"another Service may free the port", Allocated, manifest.Service, beside(manifest.Service), FailsThisRun},
		{"a denial", Denied, deployment, beside(manifest.ConfigMap), Final},
		{"the quota changes first", Denied, deployment, after(manifest.ResourceQuota), MayBeCured},
		{"a policy engine's rule changes too", Denied, deployment, beside(widget), FailsThisRun},
		{"a parameter may change too", DeniedByParameters, deployment, beside(manifest.ConfigMap), FailsThisRun},
	} {
		n := addonOf("app", entry(c.kind, "x")).Nodes[0]
		writes := Writes{Nodes: sets.New(n), AfterHooks: sets.New[*graph.Node]()}
		c.circumstance(n, writes)
		if got := JudgeRejection(c.rejection, n, writes); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
