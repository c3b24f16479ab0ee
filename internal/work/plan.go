package work

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/wait"
)

// previewed is the result of one object's dry run.
type previewed struct {
	apply.Preview
	err error
}

// PlanWrites gives a plan with the objects, hooks and edits of each addon, in the order of w.Addons.
func (w *Set) PlanWrites(ctx context.Context, waiter *wait.Waiter, edits *editor.Editor) (*event.Plan, error) {
	results, writes := map[*apply.Object]*previewed{}, w.Writes()
	for _, o := range w.Objects() {
		results[o] = &previewed{}
	}
	err := parallel.Each(w.Objects(), func(o *apply.Object) error {
		result, first := results[o], w.decided[o]
		if result.err = w.RefusalOf(ctx, o); result.err != nil || first.decision.NeedsNoWrite() {
			result.Notes = w.Applier.Notes(o, first.live, first.decision)
			return ctx.Err()
		}
		result.err = waiter.Retry(ctx, "a look at "+o.Node.ID.String(), func(ctx context.Context) (err error) {
			result.Preview, err = w.Applier.DryRun(ctx, o, writes)
			return err
		})
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	result := &event.Plan{}
	for _, a := range w.Addons {
		result.Addons = append(result.Addons, planAddon(a, results))
	}
	for i, a := range w.Addons {
		if err := edits.Plan(ctx, waiter, a.Graph, result.Addons[i]); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func planAddon(a *engine.Addon, results map[*apply.Object]*previewed) *event.AddonPlan {
	p := &event.AddonPlan{Addon: a.Graph.Name, Changes: planHooks(a.Round, a.Round.Pre), Notes: RollbackNotes(a)}
	if stored := a.Graph.Stored; stored != nil {
		p.RollbackTo = stored.Revision
	}
	unchecked := map[string][]*apply.Object{}
	for _, o := range a.Objects {
		result := results[o]
		switch {
		case result.err != nil:
			p.Failures = append(p.Failures, failure.Of(o.Locate(result.err)))
			continue
		case result.Change.Action == "":
			p.Unchanged++
		default:
			result.Change.Object = *o.Node.ID.Ref()
			p.Changes = append(p.Changes, result.Change)
		}
		for _, note := range result.Notes {
			p.Notes = append(p.Notes, event.Note{Object: o.Node.ID.Ref(), Message: note})
		}
		if result.Unchecked != "" {
			unchecked[result.Unchecked] = append(unchecked[result.Unchecked], o)
		}
	}
	p.Changes = append(p.Changes, planHooks(a.Round, a.Round.Post)...)
	for _, reason := range slices.Sorted(maps.Keys(unchecked)) {
		objects := unchecked[reason][0].Node.ID.String()
		if more := len(unchecked[reason]) - 1; more > 0 {
			objects += fmt.Sprintf(" and %d more", more)
		}
		p.Notes = append(p.Notes, event.Note{Message: objects + " could not be checked in full: " + reason})
	}
	return p
}

// planHooks gives a change for each hook, if the round runs. The list is never nil, so that JSON shows it as [].
func planHooks(round *hook.Round, hooks []*hook.Hook) []event.Change {
	changes := []event.Change{}
	for _, h := range hooks {
		if round.Runs() {
			changes = append(changes, event.Change{Action: event.Run, Object: *h.Node.ID.Ref(), Note: "a " + string(h.Node.Phase) + " hook"})
		}
	}
	return changes
}
