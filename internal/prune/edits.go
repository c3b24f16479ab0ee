package prune

import (
	"context"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/wait"
)

// withdrawEdits puts back what a removal's edits have changed. It comes before any deletion, since an edit may have
// pointed another's object at one that is about to go.
func (r *Remover) withdrawEdits(ctx context.Context, removal *plan.Removal) error {
	if len(removal.Edited)+len(removal.MovedEdits) == 0 {
		return nil
	}
	addon := removal.Record.Addon
	return r.Runner.Step(ctx, addon, func(ctx context.Context, w *wait.Waiter) error {
		if _, err := r.Editor.Withdraw(ctx, w, addon, removal.MovedEdits); err != nil || len(removal.Edited) == 0 {
			return err
		}
		withdrawn, err := r.Editor.Withdraw(ctx, w, addon, removal.Edited)
		r.mu.Lock()
		for result, count := range withdrawn.Report(r.Runner.Emit, addon) {
			r.outcomeOf(removal).Counts[result] += count
		}
		r.mu.Unlock()
		if err != nil || !r.AwaitRollouts {
			return err
		}
		return r.Editor.AwaitRollouts(ctx, wait.Gatekeeper{Waiter: w}, withdrawn, manifest.Position{})
	})
}
