package deploy

import (
	"context"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/work"
)

// The functions here give what a command would pass to Confirm, and take no Lease. With them a fleet asks once for all its clusters.

// DeletionsOfUp lists what Up would ask about.
func (r *Run) DeletionsOfUp(ctx context.Context, p *project.Project) ([]event.Deletion, error) {
	return r.deletionsOf(r.prepareUnlocked(ctx, p, forUp))
}

// DeletionsOfRollback lists what Rollback would ask about.
func (r *Run) DeletionsOfRollback(ctx context.Context, p *project.Project, addon string, to int) ([]event.Deletion, error) {
	r = r.only(addon)
	return r.deletionsOf(r.prepareRollbackUnlocked(ctx, p.WithoutFile(), addon, to))
}

func (r *Run) deletionsOf(w *work.Set, err error) ([]event.Deletion, error) {
	if err != nil {
		return nil, err
	}
	return plan.PossibleDeletions(r.leftovers(w, nil), w.Applier.Owner, false), nil
}

// DeletionsOfDown lists what Down would ask about.
func (r *Run) DeletionsOfDown(ctx context.Context, p *project.Project) ([]event.Deletion, error) {
	if err := r.reach(ctx, p); err != nil {
		return nil, err
	}
	records, err := r.storeOf(p).Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	removals := plan.Requested(records, r.options.Choice.Has, r.options.Purge)
	inferMarks(p, removals)
	return plan.PossibleDeletions(removals, ownerOf(p, records), r.options.Purge), nil
}
