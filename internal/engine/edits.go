package engine

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// startEdits makes the addon's edits beside its writes, since either may be what the other waits for, and then follows
// the rollouts that they cause. The channel closes once the edits are made or have failed.
func (r *addonRun) startEdits(ctx context.Context, alongside *errgroup.Group) <-chan struct{} {
	made := make(chan struct{})
	if len(r.addon.Graph.Edits) == 0 {
		close(made)
		return made
	}
	alongside.Go(func() error {
		gates := r.gatekeeper(r.abortCtx)
		outcome, err := r.engine.Editor.Apply(ctx, gates, r.addon.Graph)
		r.editCounts, err = outcome.Report(r.engine.Runner.Emit, r.name), r.fail(err)
		if close(made); err != nil || !r.awaitsReadiness {
			return err
		}
		return r.fail(r.engine.Editor.AwaitRollouts(ctx, gates, outcome, r.addon.Graph.Position))
	})
	return made
}
