package deploy

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/prune"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// planRemovals adds to a plan what has left the config.
func (r *Run) planRemovals(ctx context.Context, waiter *wait.Waiter, p *project.Project, w *work.Set, edits *editor.Editor, result *event.Plan) error {
	removals := r.leftovers(w, nil)
	left, err := r.narrow(ctx, p, w, removals, plan.PrunePolicy{Prune: !r.options.NoPrune, WholeAddons: true})
	if err != nil {
		return err
	}
	for _, l := range left {
		addonPlanOf(result, l.removal).Note = "no longer in the config, but left in place: " + countObjects(l.count) + "; " + l.message
	}
	findings, err := r.foreseeDeletions(ctx, waiter.Retry, p, w, removals, true)
	if err != nil {
		return err
	}
	for _, removal := range removals {
		if _, err := edits.Withdraw(ctx, waiter, removal.Record.Addon, removal.MovedEdits); err != nil {
			return err
		}
		if removal.Size() == 0 {
			continue
		}
		addonPlan := addonPlanOf(result, removal)
		if err := edits.PlanWithdrawal(ctx, waiter, removal.Edited, addonPlan); err != nil {
			return err
		}
		if decision := plan.DecideDisplaced(removal, plan.PrunePolicy{}); decision.Operation == plan.Keep {
			addonPlan.Note = decision.Message
		}
		hooks := r.planDeleteHooks(ctx, p, removal, addonPlan)
		addonPlan.Changes = append(addonPlan.Changes, hooks[manifest.PreDelete]...)
		for _, entry := range removal.Entries {
			addFinding(addonPlan, entry, *findings[removal][entry.ID])
		}
		addonPlan.Changes = append(addonPlan.Changes, hooks[manifest.PostDelete]...)
	}
	for _, removal := range removals {
		addRefusals(result, removal, findings[removal])
	}
	return r.planUninstalls(ctx, p, w, removals, result)
}

// addRefusals adds to a plan, which has all its changes, the dry runs of a removal's deletions that did not pass.
func addRefusals(result *event.Plan, removal *plan.Removal, findings map[manifest.ID]*prune.Finding) {
	isNoted := false
	for _, entry := range removal.Entries {
		refusal, addonPlan := findings[entry.ID].Refusal, addonPlanOf(result, removal)
		switch isDenial := kube.IsDenial(refusal); {
		case isDenial && !plan.MayLiftDenial(result, entry.ID):
			failed := failure.Of(fmt.Errorf("delete: %w", refusal))
			failed.Object = entry.Ref()
			addonPlan.Failures = append(addonPlan.Failures, failed)
		case isDenial:
			addonPlan.Notes = append(addonPlan.Notes, event.Note{Object: entry.Ref(), Message: "its deletion is denied now, which this run may change: " + kube.Describe(refusal)})
		case refusal != nil && !isNoted: // For a user who may only read, it would be every one.
			isNoted = true
			addonPlan.Notes = append(addonPlan.Notes, event.Note{Object: entry.Ref(), Message: "its deletion could not be checked, and others may not have been: " + kube.Describe(refusal)})
		}
	}
}

func addFinding(addonPlan *event.AddonPlan, entry record.Entry, finding prune.Finding) {
	actions := map[plan.Operation]event.Action{plan.Delete: event.Delete, plan.Keep: event.Keep, plan.Skip: event.Keep}
	if action := actions[finding.Decision.Operation]; action != "" {
		addonPlan.Changes = append(addonPlan.Changes, event.Change{Action: action, Object: *entry.Ref(), Note: finding.Decision.Message})
	}
	if note := (event.Note{Message: finding.Verdict.Unchecked}); note.Message != "" && !slices.Contains(addonPlan.Notes, note) {
		addonPlan.Notes = append(addonPlan.Notes, note)
	}
}

// planDeleteHooks gives the delete hooks that a removal would run, by phase. It adds to the addon's plan why it can't, if so.
func (r *Run) planDeleteHooks(ctx context.Context, p *project.Project, removal *plan.Removal, addonPlan *event.AddonPlan) map[manifest.Phase][]event.Change {
	hooks, due := r.deleteHooksOf(ctx, p, removal)
	if !due {
		return nil
	}
	failed, warning := hooks.Check(removal)
	if failed != nil {
		addonPlan.Failures = append(addonPlan.Failures, *failed)
	} else if warning != "" {
		addonPlan.Notes = append(addonPlan.Notes, event.Note{Message: warning})
	}
	changes := map[manifest.Phase][]event.Change{}
	for _, n := range hooks.Due(removal) {
		changes[n.Phase] = append(changes[n.Phase], event.Change{Action: event.Run, Object: *n.ID.Ref(), Note: "a " + string(n.Phase) + " hook"})
	}
	return changes
}

// pendingDeletions counts, by addon, the objects that Plan would show as deleted. One that can't be read counts too.
func (r *Run) pendingDeletions(ctx context.Context, p *project.Project, w *work.Set) (map[string]int, error) {
	removals := r.leftovers(w, nil)
	if _, err := r.narrow(ctx, p, w, removals, plan.PrunePolicy{Prune: true, WholeAddons: true}); err != nil {
		return nil, err
	}
	bestEffort := func(ctx context.Context, _ string, read func(context.Context) error) error {
		_ = kube.RetryBestEffort(ctx, read) // The finding stays empty.
		return ctx.Err()
	}
	findings, err := r.foreseeDeletions(ctx, bestEffort, p, w, removals, false)
	pending := map[string]int{}
	for removal, byID := range findings {
		pending[removal.Record.Addon] += len(removal.Edited)
		for _, finding := range byID {
			if operation := finding.Decision.Operation; operation == plan.Delete || operation == "" {
				pending[removal.Record.Addon]++
			}
		}
	}
	return pending, err
}

// retrier repeats a read until it succeeds or is given up. what completes "waiting for ...".
type retrier func(ctx context.Context, what string, read func(context.Context) error) error

// foreseeDeletions decides on each entry of the removals as `up` would, once it has written the config's objects.
// With dryRun it also puts the deletions to the server.
func (r *Run) foreseeDeletions(ctx context.Context, retry retrier, p *project.Project, w *work.Set, removals []*plan.Removal, dryRun bool) (_ map[*plan.Removal]map[manifest.ID]*prune.Finding, err error) {
	client, policy := r.runner.Client, deletionPolicy(p, w.Applier.Owner, w.Records, removals)
	if policy.ConfirmedUIDs, err = r.regroupedUIDs(ctx, retry, removals); err != nil {
		return nil, err
	}
	survey := prune.NewSurvey(client, removals, policy, parallel.NewBound())
	findings := map[*plan.Removal]map[manifest.ID]*prune.Finding{}
	for _, removal := range removals {
		findings[removal] = map[manifest.ID]*prune.Finding{}
		for _, entry := range removal.Entries {
			findings[removal][entry.ID] = &prune.Finding{}
		}
		err := parallel.Each(removal.Entries, func(entry record.Entry) error {
			return retry(ctx, "a look at "+entry.String(), func(ctx context.Context) error {
				finding, err := prune.Decide(ctx, client, removal, entry, policy)
				if err == nil {
					finding, err = finding.JudgeDependents(ctx, survey, removal, entry)
				}
				if err == nil && dryRun {
					finding, err = finding.DryRun(ctx, removal, entry)
				}
				*findings[removal][entry.ID] = finding
				return err
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// regroupedUIDs reads the objects that the config has under another API group than the removals do. `up` learns their UIDs by writing them.
func (r *Run) regroupedUIDs(ctx context.Context, retry retrier, removals []*plan.Removal) (sets.Set[types.UID], error) {
	uids := sets.New[types.UID]()
	for _, removal := range removals {
		for _, id := range removal.Regrouped {
			err := retry(ctx, "a look at "+id.String(), func(ctx context.Context) error {
				resource, err := r.runner.Client.Resource(ctx, id.GroupKind().WithVersion(""))
				if kube.IsNotServed(err) {
					return nil
				} else if err != nil {
					return err
				}
				live, err := resource.GetMetadata(ctx, id.Namespace, id.Name)
				if live != nil {
					uids.Insert(live.UID)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return uids, nil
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
