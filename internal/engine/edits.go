package engine

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/wait"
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

// editLate makes the edits of the objects that had to wait for the addon, once all addons have ended.
func (r *addonRun) editLate(ctx context.Context) {
	if len(r.addon.Graph.Edits) == 0 || !r.outcome.Succeeded() {
		return
	}
	err := r.engine.Runner.Step(ctx, r.name, func(ctx context.Context, w *wait.Waiter) error {
		gates := wait.Gatekeeper{Waiter: w, Tracker: r.tracker}
		outcome, err := r.engine.Editor.ApplyLate(ctx, gates, r.addon.Graph)
		for result, count := range outcome.Report(r.engine.Runner.Emit, r.name) {
			r.outcome.Counts[result] += count
		}
		if err != nil || !r.engine.AwaitReadiness {
			return err
		}
		return r.engine.Editor.AwaitRollouts(ctx, gates, outcome, r.addon.Graph.Position)
	})
	if kube.IsPermanent(err) {
		r.outcome.State, r.outcome.Failures = event.Failed, failure.List(err)
	} else if err != nil {
		r.outcome.State = event.Interrupted
	}
}
