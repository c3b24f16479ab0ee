package deploy

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/spelling"
)

// ErrDeclined says that Confirm did not agree to the deletions of Down.
var ErrDeclined = errors.New("nothing was removed")

// Down removes the chosen addons. It goes by their records, so their definitions and sources need not exist any more.
func (r *Run) Down(ctx context.Context, p *project.Project) (*event.Summary, error) {
	if err := r.reach(ctx, p); err != nil {
		return nil, err
	}
	store := r.storeOf(p)
	lock := store.NewLock()
	ctx, records, err := lock.Acquire(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	defer lock.Release(ctx)

	r.warnOfNotInstalled(records)
	summary, revisions := &event.Summary{}, r.keeperOf(p, lock, records)
	removals := plan.Requested(records, r.options.Choice.Has, r.options.Purge)
	if len(removals) == 0 {
		r.runner.Emit.Infof("", nil, "nothing to remove")
		revisions.End(ctx, summary, r.options.Choice.Has) // A `down` that was killed may have left a history.
		return summary, nil
	}
	inferMarks(p, removals)
	if err := r.helmOf(p, nil).FindTaken(ctx, removals); err != nil {
		return nil, err
	}
	owner := ownerOf(p, records)
	if goesByMarks(removals) {
		if owner, err = r.ownerAmongNamesakes(ctx, p, records); err != nil {
			return nil, err
		}
	}
	policy := deletionPolicy(p, owner, records, removals)
	r.warnOfDependents(policy.Staying, removals)
	if !r.options.Yes && r.options.Confirm != nil && !r.options.Confirm(ctx, plan.PossibleDeletions(removals, policy.Owner, r.options.Purge)) {
		return nil, errors.Join(ctx.Err(), ErrDeclined)
	}
	// A purge deletes Namespaces and CRDs, which other configs may use.
	if policy.Purge = r.options.Purge; policy.Purge {
		err := r.runner.Retry(ctx, "the records of other configs", func(ctx context.Context) error {
			others, err := store.LoadOthers(ctx)
			policy.Staying = append(policy.Staying, others...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	r.remove(ctx, p, removals, policy, lock, editor.New(store, lock, nil, records), summary).Commit(ctx)
	revisions.End(ctx, summary, r.options.Choice.Has)
	return summary, nil
}

// warnOfNotInstalled warns of each named addon that has no record. That is no error, since
// a `down` that was killed just before its end must be safe to rerun.
func (r *Run) warnOfNotInstalled(records record.Set) {
	for _, name := range r.options.Choice.Only {
		if records[name] == nil {
			r.runner.Emit.Warnf("", nil, "addon %q is not installed%s", name, spelling.Hint(name, slices.Collect(maps.Keys(records))))
		}
	}
}

func (r *Run) warnOfDependents(staying []*record.Record, removals []*plan.Removal) {
	for _, rec := range staying {
		for _, removal := range removals {
			if rec.Installed() && slices.Contains(rec.DependsOn, removal.Record.Addon) {
				r.runner.Emit.Warnf(removal.Record.Addon, nil, "addon %s depends on it, and stays", rec.Addon)
			}
		}
	}
}
