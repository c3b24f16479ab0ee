package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/wait"
)

// Plan says what Up would do if it were allowed every deletion. It uses dry runs, and writes nothing.
func (r *Run) Plan(ctx context.Context, p *project.Project) (*event.Plan, error) {
	w, err := r.prepareUnlocked(ctx, p, forUp)
	if err != nil {
		return nil, err
	}
	if err := r.checkCNI(ctx, w); err != nil {
		return nil, err
	}
	var result *event.Plan
	err = r.runner.Step(ctx, "", func(ctx context.Context, waiter *wait.Waiter) (err error) {
		if result, err = w.planWrites(ctx, waiter); err != nil {
			return err
		}
		return r.planRemovals(ctx, waiter, p, w, result)
	})
	return result, err
}

// prepareUnlocked takes the steps of Up as far as the decision, but without the Lease.
func (r *Run) prepareUnlocked(ctx context.Context, p *project.Project, why purpose) (*work, error) {
	prepare, err := r.loadAndConnect(ctx, p, why, nil)
	if err != nil {
		return nil, err
	}
	records, err := r.storeOf(p).Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	return prepare(ctx, records)
}

// planWrites gives a plan with the objects and hooks of each addon, in the order of w.addons.
func (w *work) planWrites(ctx context.Context, waiter *wait.Waiter) (*event.Plan, error) {
	type planned struct {
		change event.Change
		err    error
	}
	results, byNode := map[*apply.Object]*planned{}, map[*graph.Node]*apply.Object{}
	for _, o := range w.objects() {
		results[o], byNode[o.Node] = &planned{}, o
	}
	err := parallel.Each(w.objects(), func(o *apply.Object) error {
		result := results[o]
		if decision := w.decided[o].decision; decision.NeedsNoWrite() || decision.Operation == plan.Refuse {
			result.err = decision.Err()
			return ctx.Err()
		}
		result.err = waiter.Retry(ctx, "a look at "+o.Node.ID.String(), func(ctx context.Context) (err error) {
			result.change, err = w.applier.DryRun(ctx, o, dependenciesChange(o.Node, byNode))
			return err
		})
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}

	result := &event.Plan{}
	for _, a := range w.addons {
		p := &event.AddonPlan{Addon: a.Graph.Name, Changes: planHooks(a.Round, a.Round.Pre)}
		for _, o := range a.Objects {
			switch planned := results[o]; {
			case planned.err != nil:
				p.Failures = append(p.Failures, failure.Of(o.Locate(planned.err)))
			case planned.change.Action == "":
				p.Unchanged++
			default:
				planned.change.Object = *o.Node.ID.Ref()
				p.Changes = append(p.Changes, planned.change)
			}
		}
		p.Changes = append(p.Changes, planHooks(a.Round, a.Round.Post)...)
		result.Addons = append(result.Addons, p)
	}
	return result, nil
}

// dependenciesChange reports whether the run changes something whose effect a node waits for, such as its CRD or its webhook.
func dependenciesChange(n *graph.Node, objects map[*graph.Node]*apply.Object) bool {
	return slices.ContainsFunc(n.Edges, func(edge graph.Edge) bool {
		dependency := objects[edge.To]
		return edge.Until != graph.Written && dependency.Recorded.Hash != dependency.Desired.Hash
	})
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
