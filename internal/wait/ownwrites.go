package wait

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// ownWrites is what a run does to the objects that an addon's `wait_for` is about. The state before it doesn't count.
type ownWrites struct {
	tracker Tracker
	// ofKind are all the run's nodes of the condition's kind. subjects are those that the condition names or selects.
	ofKind, subjects []*graph.Node
	// workloads are those of the addon whose pods the condition selects.
	workloads []*graph.Node
}

func findOwnWrites(resource *kube.Resource, c condition.Condition, scope Scope) *ownWrites {
	own, kind := &ownWrites{tracker: scope.Tracker}, resource.Kind.GroupKind()
	selects := func(n *graph.Node, set labels.Set) bool {
		return c.Form == condition.Selected && c.Selector.Matches(set) && slices.Contains([]string{"", n.ID.Namespace}, resource.Scope(scope.SelectorNamespace))
	}
	for n := range scope.Tracker {
		if n.ID.GroupKind() == kind {
			own.ofKind = append(own.ofKind, n)
			isNamed := c.Form == condition.Named && n.ID == manifest.NewID(kind, resource.Scope(scope.namespaceOf(c)), c.Name)
			// Another addon's node that is held back by a `wait_for` may be held back by this one.
			if (isNamed || selects(n, n.GetLabels())) && (n.Addon == scope.Addon || !n.ComesAfterConditions()) {
				own.subjects = append(own.subjects, n)
			}
		} else if kind == manifest.Pod && n.Addon == scope.Addon && n.Phase == "" && rollsOut(n) && selects(n, manifest.PodTemplate(n.Unstructured).Labels) {
			own.workloads = append(own.workloads, n)
		}
	}
	for _, nodes := range [][]*graph.Node{own.subjects, own.workloads} {
		slices.SortFunc(nodes, func(a, b *graph.Node) int { return a.ID.Compare(b.ID) })
	}
	return own
}

func rollsOut(n *graph.Node) bool {
	kind := n.ID.GroupKind()
	return kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.DaemonSet
}

// check is open once the run has written the subjects, and the workloads that it changed have replaced their pods.
func (o *ownWrites) check(ctx context.Context, client *kube.Client) (Status, error) {
	for _, n := range slices.Concat(o.subjects, o.workloads) {
		if progress := o.tracker[n]; progress.State() == Pending {
			return Status{Changed: progress.Done(), Cause: event.Cause{Reason: "this run has yet to write " + n.ID.String()}}, nil
		}
	}
	for _, n := range o.workloads {
		if written := o.tracker[n].Written(); written.Updated {
			if status, err := ForReadiness(client, n, written, nil).Check(ctx); err != nil || !status.Open {
				status.Cause.Reason = n.ID.String() + " has not rolled out: " + status.Cause.Reason
				return status, err
			}
		}
	}
	return Open, nil
}

// mayOutrunWatch reports whether the run has changed objects of the condition's kind, which a watch may not show yet.
func (o *ownWrites) mayOutrunWatch() bool {
	return slices.ContainsFunc(slices.Concat(o.ofKind, o.workloads), func(n *graph.Node) bool {
		// A hook is confirmed without the time of its write.
		return o.tracker[n].State() == Confirmed && (n.Phase != "" || !o.tracker[n].Written().At.IsZero())
	})
}
