package engine

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Action is what `up` would do to an object.
type Action string

// The actions.
const (
	Create   Action = "create"
	Update   Action = "change"
	Recreate Action = "recreate"
	Delete   Action = "delete"
	Run      Action = "run"  // a hook
	Keep     Action = "keep" // it has left the config, but stays
)

// Change is one step of a plan.
type Change struct {
	Action Action              `json:"action"`
	Object manifest.ID         `json:"object"`
	Fields []apply.FieldChange `json:"fields,omitempty"`
	// Drift marks a change that the cluster calls for, where the config has not changed.
	Drift bool   `json:"drift,omitempty"`
	Note  string `json:"note,omitempty"`
}

// AddonPlan is what `up` would do to one addon.
type AddonPlan struct {
	Addon     string    `json:"addon"`
	Removed   bool      `json:"removed,omitempty"` // it is no longer in the config
	Note      string    `json:"note,omitempty"`
	Changes   []Change  `json:"changes"`
	Unchanged int       `json:"unchanged"`
	Failures  []Failure `json:"failures,omitempty"` // what `up` would fail on
}

// Plan is what `up -y` would do.
type Plan struct {
	Addons []*AddonPlan `json:"addons"`
}

// HasChanges reports whether `up` would write or delete an object.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Addons, func(a *AddonPlan) bool {
		return slices.ContainsFunc(a.Changes, func(c Change) bool { return c.Action != Keep })
	})
}

// Succeeds reports whether the plan found nothing that `up` would fail on.
func (p *Plan) Succeeds() bool {
	return !slices.ContainsFunc(p.Addons, func(a *AddonPlan) bool { return len(a.Failures) > 0 })
}

// Plan looks at the cluster, with dry runs, and writes nothing.
func (e *Engine) Plan(ctx context.Context, blueprint Blueprint, store *record.Store, options Options) (*Plan, error) {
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
	var plan *Plan
	err = e.step(ctx, "", func(ctx context.Context, w *waiter) (err error) {
		if plan, err = r.planInstalls(ctx, w); err != nil {
			return err
		}
		return r.planRemovals(ctx, w, plan, options)
	})
	return plan, err
}

func (r *run) planInstalls(ctx context.Context, w *waiter) (*Plan, error) {
	type foresight struct {
		change  Change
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
	plan := &Plan{}
	for _, a := range r.addons {
		p := &AddonPlan{Addon: a.Name, Changes: []Change{}}
		for _, t := range a.tasks {
			switch f := seen[t]; {
			case f.failure != nil:
				failure := AsFailure(f.failure).about(t.Node)
				failure.Message = t.desired.Redact(failure.Message)
				p.Failures = append(p.Failures, failure)
			case f.change.Action == "":
				p.Unchanged++
			default:
				f.change.Object = t.ID
				p.Changes = append(p.Changes, f.change)
			}
		}
		p.Changes = append(slices.Insert(p.Changes, 0, a.planHooks(a.before)...), a.planHooks(a.after)...)
		plan.Addons = append(plan.Addons, p)
	}
	return plan, err
}

func (a *addonRun) planHooks(hooks []*task) []Change {
	var changes []Change
	for _, t := range hooks {
		if a.hasRound {
			changes = append(changes, Change{Action: Run, Object: t.ID, Note: "a " + string(t.Phase) + " hook"})
		}
	}
	return changes
}

func (r *run) planRemovals(ctx context.Context, w *waiter, plan *Plan, options Options) error {
	options.Yes = true
	var removals []*removal
	for _, rm := range r.leftovers(options.Chosen) {
		if why := rm.whyLeft(options); why != "" {
			plan.addon(rm).Note = "no longer in the config, but left in place: " + count(len(rm.entries), "object") + "; " + why
		} else if len(rm.entries) > 0 {
			removals = append(removals, rm)
		}
	}
	m := r.newRemover(r.books, removals)
	for _, rm := range removals {
		p := plan.addon(rm)
		for _, entry := range rm.entries {
			var f fate
			if err := w.insist(ctx, "a look at "+entry.String(), func(ctx context.Context) (err error) {
				f, err = m.decide(ctx, rm, entry)
				return err
			}); err != nil {
				return err
			}
			if f.result == apply.Deleted {
				p.Changes = append(p.Changes, Change{Action: Delete, Object: entry.ID})
			} else if f.result != "" {
				p.Changes = append(p.Changes, Change{Action: Keep, Object: entry.ID, Note: f.reason})
			}
		}
	}
	return nil
}

func (p *Plan) addon(rm *removal) *AddonPlan {
	for _, a := range p.Addons {
		if a.Addon == rm.record.Addon {
			return a
		}
	}
	a := &AddonPlan{Addon: rm.record.Addon, Removed: rm.whole, Changes: []Change{}}
	p.Addons = append(p.Addons, a)
	return a
}
