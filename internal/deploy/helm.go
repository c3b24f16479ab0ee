package deploy

import (
	"context"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/helm"
	"example.com/bootstrap/internal/helmstore"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/work"
)

// helmOf gives the keeper of a project's Helm releases. writer is nil for a step that only reads.
func (r *Run) helmOf(p *project.Project, writer state.Writer) helm.Keeper {
	return helm.Keeper{
		Runner: r.runner, State: writer, Limit: p.Config.History, Adopt: r.options.Adopt,
		Writer: helmstore.Writer{Name: p.Config.Name, StateNamespace: p.Config.StateNamespace},
	}
}

// refuseReleases adds a failure for each addon whose release Helm has written to, and that is not adopted.
func (r *Run) refuseReleases(p *project.Project, w *work.Set, refused *event.Summary) {
	for i, release := range w.Releases {
		if refusal := r.helmOf(p, nil).Refusal(release); refusal != nil {
			outcome := event.OutcomeOf(refused, w.Addons[i].Graph.Name, event.Failed)
			outcome.Failures = append(outcome.Failures, *refusal)
		}
	}
}

// planReleases adds the Helm releases to a plan that has just the addons of w, in their order.
func (r *Run) planReleases(ctx context.Context, p *project.Project, w *work.Set, result *event.Plan) error {
	for i, release := range w.Releases {
		if err := r.helmOf(p, nil).Plan(ctx, release, result.Addons[i]); err != nil {
			return err
		}
	}
	return nil
}

// planUninstalls adds to a plan the Helm releases that go with their addons.
func (r *Run) planUninstalls(ctx context.Context, p *project.Project, w *work.Set, removals []*plan.Removal, result *event.Plan) error {
	helm.Begin(w.Releases) // The records change only in memory, and then tell which releases pass to another addon.
	leaving := helm.Leaving(removals, w.Records.Sorted())
	for _, removal := range removals {
		if !leaving.Has(removal) {
			continue
		}
		if err := r.helmOf(p, nil).PlanUninstall(ctx, removal.Record, addonPlanOf(result, removal)); err != nil {
			return err
		}
	}
	return nil
}

// uninstaller gives the step of a removal that deletes its addon's Helm release, if that is due.
func (r *Run) uninstaller(p *project.Project, removals []*plan.Removal, staying []*record.Record, writer state.Writer) func(context.Context, *plan.Removal) error {
	leaving := helm.Leaving(removals, staying)
	return func(ctx context.Context, removal *plan.Removal) error {
		if !leaving.Has(removal) {
			return nil
		}
		return r.helmOf(p, writer).Uninstall(ctx, removal.Record)
	}
}
