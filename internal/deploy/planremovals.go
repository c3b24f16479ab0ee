package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/prune"
	"example.com/bootstrap/internal/wait"
)

// planRemovals adds to a plan what has left the config.
func (r *Run) planRemovals(ctx context.Context, waiter *wait.Waiter, p *project.Project, w *work, result *event.Plan) error {
	var removals []*plan.Removal
	for _, removal := range r.leftovers(w, nil) {
		switch decision := plan.DecidePrune(removal, plan.PrunePolicy{Prune: !r.options.NoPrune, WholeAddons: true}); decision.Operation {
		case plan.Keep:
			addonPlanOf(result, removal).Note = "no longer in the config, but left in place: " + countObjects(len(removal.Entries)) + "; " + decision.Message
		case plan.Delete:
			removals = append(removals, removal)
		}
	}
	policy := deletionPolicy(p, w.records, removals)
	for _, removal := range removals {
		addonPlan := addonPlanOf(result, removal)
		for _, entry := range removal.Entries {
			var finding prune.Finding
			err := waiter.Retry(ctx, "a look at "+entry.String(), func(ctx context.Context) (err error) {
				finding, err = prune.Decide(ctx, r.runner.Client, removal, entry, policy)
				return err
			})
			if err != nil {
				return err
			}
			switch finding.Decision.Operation {
			case plan.Delete:
				addonPlan.Changes = append(addonPlan.Changes, event.Change{Action: event.Delete, Object: *entry.Ref()})
			case plan.Keep, plan.Skip:
				addonPlan.Changes = append(addonPlan.Changes, event.Change{Action: event.Keep, Object: *entry.Ref(), Note: finding.Decision.Message})
			}
		}
	}
	return nil
}

// addonPlanOf finds the part of a plan for a removal's addon, or adds one.
func addonPlanOf(p *event.Plan, removal *plan.Removal) *event.AddonPlan {
	if i := slices.IndexFunc(p.Addons, func(a *event.AddonPlan) bool { return a.Addon == removal.Record.Addon }); i >= 0 {
		return p.Addons[i]
	}
	added := &event.AddonPlan{Addon: removal.Record.Addon, Removed: removal.Whole, Changes: []event.Change{}}
	p.Addons = append(p.Addons, added)
	return added
}
