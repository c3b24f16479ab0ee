package engine

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/record"
)

// Plan looks at the cluster, with dry runs, and writes nothing.
func (e *Engine) Plan(ctx context.Context, blueprint Blueprint, store *record.Store, options Options) (*event.Plan, error) {
	b, err := e.readBooks(ctx, store)
	if err != nil {
		return nil, err
	}
	r, err := e.prepareRun(ctx, blueprint, b, options.Adopt)
	if err != nil {
		return nil, err
	}
	if err := r.checkCNI(ctx); err != nil {
		return nil, err
	}
	var plan *event.Plan
	err = e.step(ctx, "", func(ctx context.Context, w *waiter) (err error) {
		if plan, err = r.planInstalls(ctx, w); err != nil {
			return err
		}
		return r.planRemovals(ctx, w, plan, options)
	})
	return plan, err
}

func (r *run) planInstalls(ctx context.Context, w *waiter) (*event.Plan, error) {
	type foresight struct {
		change  event.Change
		failure error
	}
	seen := map[*task]*foresight{}
	for _, t := range r.allTasks() {
		seen[t] = &foresight{}
	}
	err := inParallel(r.allTasks(), func(t *task) error {
		f := seen[t]
		f.failure = w.insist(ctx, "a look at "+t.ID.String(), func(ctx context.Context) (err error) {
			f.change, err = t.addon.foresee(ctx, t)
			return err
		})
		return ctx.Err()
	})
	plan := &event.Plan{}
	for _, a := range r.addons {
		p := &event.AddonPlan{Addon: a.Name, Changes: []event.Change{}}
		for _, t := range a.tasks {
			switch f := seen[t]; {
			case f.failure != nil:
				failure := about(t.Node, asFailure(f.failure))
				failure.Message = t.desired.Redact(failure.Message)
				p.Failures = append(p.Failures, failure)
			case f.change.Action == "":
				p.Unchanged++
			default:
				f.change.Object = *t.ID.Ref()
				p.Changes = append(p.Changes, f.change)
			}
		}
		p.Changes = append(slices.Insert(p.Changes, 0, a.planHooks(a.before)...), a.planHooks(a.after)...)
		plan.Addons = append(plan.Addons, p)
	}
	return plan, err
}

func (a *addonRun) planHooks(hooks []*task) []event.Change {
	var changes []event.Change
	for _, t := range hooks {
		if a.hasRound {
			changes = append(changes, event.Change{Action: event.Run, Object: *t.ID.Ref(), Note: "a " + string(t.Phase) + " hook"})
		}
	}
	return changes
}

func (r *run) planRemovals(ctx context.Context, w *waiter, plan *event.Plan, options Options) error {
	options.Yes = true
	var removals []*removal
	for _, rm := range r.leftovers(options.Chosen) {
		if why := rm.whyLeft(options); why != "" {
			addonPlan(plan, rm).Note = "no longer in the config, but left in place: " + count(len(rm.entries), "object") + "; " + why
		} else if len(rm.entries) > 0 {
			removals = append(removals, rm)
		}
	}
	m := r.newRemover(r.books, removals)
	for _, rm := range removals {
		p := addonPlan(plan, rm)
		for _, entry := range rm.entries {
			var f fate
			if err := w.insist(ctx, "a look at "+entry.String(), func(ctx context.Context) (err error) {
				f, err = m.decide(ctx, rm, entry)
				return err
			}); err != nil {
				return err
			}
			if f.result == event.Deleted {
				p.Changes = append(p.Changes, event.Change{Action: event.Delete, Object: *entry.Ref()})
			} else if f.result != "" {
				p.Changes = append(p.Changes, event.Change{Action: event.Keep, Object: *entry.Ref(), Note: f.reason})
			}
		}
	}
	return nil
}

func addonPlan(p *event.Plan, rm *removal) *event.AddonPlan {
	for _, a := range p.Addons {
		if a.Addon == rm.record.Addon {
			return a
		}
	}
	a := &event.AddonPlan{Addon: rm.record.Addon, Removed: rm.whole, Changes: []event.Change{}}
	p.Addons = append(p.Addons, a)
	return a
}
