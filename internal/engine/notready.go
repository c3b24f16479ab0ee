package engine

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/wait"
)

// notReady holds the custom objects and load balancers that said, at one look, that they are not ready.
type notReady map[*graph.Node]event.Failure

// isSettled reports whether the run has nothing to write, and so changes nothing that a look at the cluster would show.
func isSettled(tracker wait.Tracker) bool {
	for _, progress := range tracker {
		if progress.State() == wait.Pending {
			return false
		}
	}
	return true
}

// findNotReady looks at the objects of the chosen addons, if those wait for readiness.
func (e Engine) findNotReady(ctx context.Context, tracker wait.Tracker, runs []*addonRun, chosen func(*addonRun) bool) notReady {
	var nodes []*graph.Node
	for _, run := range runs {
		if run.awaitsReadiness && chosen(run) {
			nodes = append(nodes, run.addon.Graph.Nodes...)
		}
	}
	return tracker.NotReady(ctx, e.Runner.Client, nodes)
}

// addTo lists the objects in the outcomes of the addons that have ended as ready.
func (found notReady) addTo(runs []*addonRun) {
	for _, run := range slices.DeleteFunc(slices.Clone(runs), func(run *addonRun) bool { return !run.endedReady() }) {
		for _, n := range run.addon.Graph.Nodes {
			if why, is := found[n]; is {
				run.outcome.NotReady = append(run.outcome.NotReady, why)
			}
		}
	}
}

func (r *addonRun) endedReady() bool { return r.outcome.State == event.Ready }
