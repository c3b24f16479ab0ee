package helm

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/helmstore"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
)

// Plan adds to an addon's plan what End would do to its release, apart from tidying.
func (k Keeper) Plan(ctx context.Context, r *Release, p *event.AddonPlan) error {
	if refusal := k.Refusal(r); refusal != nil {
		p.Failures = append([]event.Failure{*refusal}, p.Failures...)
	}
	if taken := k.taken(r); taken != nil && taken.Release == r.record.Release {
		p.Changes = append(p.Changes, event.Change{
			Action: event.Update, Object: *k.store(taken.Release).SecretOf(taken.history.Latest().Number).Ref(), Drift: true, Note: taken.describeLatest() + "; adopting it writes the next",
		})
		return nil
	}
	k.planDeletion(r.former, p)
	history := r.wanted.history
	if !r.wanted.Stored || r.isHandedOver || !k.isDue(r, history, common.StatusDeployed) {
		return nil
	}
	store, unstorable := k.store(r.wanted.Release), r.wanted.denial
	change := event.Change{
		Action: event.Create, Object: *store.SecretOf(history.Latest().Number + 1).Ref(),
		Note: fmt.Sprintf("revision %d of the Helm release %s", history.Latest().Number+1, r.wanted.Name),
	}
	if rec := r.record; !history.IsInstalled() && rec.Release == r.wanted.Release && rec.Chart.Inputs == r.addon.Release.Inputs {
		change.Drift, change.Note = true, "the Helm release "+r.wanted.Name+" is missing"
	}
	// A release that can never be stored is no change, or no plan would ever be empty again.
	if unstorable == nil {
		unstorable = kube.RetryBestEffort(ctx, func(ctx context.Context) error { return k.dryRun(ctx, r, store, p) })
	}
	if kube.IsPermanent(unstorable) {
		p.Notes = append(p.Notes, event.Note{Message: k.describeUnstored(r, unstorable)})
	} else {
		p.Changes = append(p.Changes, change)
	}
	return ctx.Err()
}

func (k Keeper) dryRun(ctx context.Context, r *Release, store helmstore.Store, p *event.AddonPlan) error {
	d, err := k.draft(ctx, r, r.wanted.history, common.StatusDeployed)
	if err != nil {
		return err
	}
	// The namespace may be one that the run creates.
	if err := store.Create(ctx, d.revision, d.content, []string{metav1.DryRunAll}); kube.IsPermanent(err) {
		return err
	}
	for _, warning := range d.warnings {
		p.Notes = append(p.Notes, event.Note{Message: warning})
	}
	return nil
}

// PlanUninstall adds to an addon's plan what Uninstall would do.
func (k Keeper) PlanUninstall(ctx context.Context, rec *record.Record, p *event.AddonPlan) error {
	release := observed{Release: rec.Release}
	err := k.read(ctx, &release)
	k.planDeletion(release, p)
	return err
}

func (k Keeper) planDeletion(release observed, p *event.AddonPlan) {
	if latest := release.history.Latest(); latest.Writer == k.Writer {
		p.Changes = append(p.Changes, event.Change{
			Action: event.Delete, Object: *k.store(release.Release).SecretOf(latest.Number).Ref(), Note: "the Helm release " + release.Name + ", with all its revisions",
		})
	}
}
