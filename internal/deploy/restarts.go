package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/restart"
	"example.com/bootstrap/internal/wait"
)

// decideRestarts decides again on the workloads under `restart_on_change`, now that it is known which of their ConfigMaps and Secrets change.
func (w *work) decideRestarts(ctx context.Context, runner wait.Runner) error {
	first := func(o *apply.Object) plan.Decision { return w.decided[o].decision }
	hooks := map[*graph.Node]*plan.Desired{}
	for _, a := range w.addons {
		for _, h := range a.Round.Pre {
			if a.Round.Runs() {
				hooks[h.Node] = h.Desired
			}
		}
	}
	marked, err := restart.Survey{Runner: runner, Owner: w.applier.Owner, Graph: w.graph, Records: w.records, Objects: w.objects(), Decision: first, PreHooks: hooks}.Mark(ctx)
	w.decideEach(ctx, slices.DeleteFunc(marked, func(o *apply.Object) bool { return !o.Snapshot.Known }), w.applier.ObserveSnapshot)
	w.decideOnWholeObjects(ctx, func(o *apply.Object) bool { return o.Desired.Restart != plan.Restart{} })
	return err
}
