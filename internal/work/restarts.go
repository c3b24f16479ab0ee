package work

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/restart"
	"example.com/bootstrap/internal/wait"
)

// DecideRestarts decides again on the workloads under `restart_on_change`, now that it is known which of their ConfigMaps and Secrets change.
func (w *Set) DecideRestarts(ctx context.Context, runner wait.Runner) error {
	hooks := map[*graph.Node]*plan.Desired{}
	for _, a := range w.Addons {
		for _, h := range a.Round.Pre {
			if a.Round.Runs() {
				hooks[h.Node] = h.Desired
			}
		}
	}
	marked, err := restart.Survey{Runner: runner, Owner: w.Applier.Owner, Graph: w.Graph, Records: w.Records, Objects: w.Objects(), Decision: w.Decision, PreHooks: hooks}.Mark(ctx)
	w.decideEach(ctx, slices.DeleteFunc(marked, func(o *apply.Object) bool { return !o.Snapshot.Known }), w.Applier.ObserveSnapshot)
	w.decideOnWholeObjects(ctx, func(o *apply.Object) bool { return o.Desired.Restart != plan.Restart{} })
	return err
}
