package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/helmstore"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// Begin puts the releases into their addons' records, which are saved before any object is written.
// A record that names a former release goes on doing so until that is removed.
func Begin(releases []*Release) {
	for _, r := range releases {
		if !r.former.Stored {
			r.record.Release = r.wanted.Release
		}
	}
}

// End brings the releases up to date with how their addons ended. Whatever can't be stored is a warning.
func (k Keeper) End(ctx context.Context, releases []*Release, summary *event.Summary) {
	_ = parallel.Each(releases, func(r *Release) error { // It can't fail.
		outcome := summary.Addons[slices.IndexFunc(summary.Addons, func(o *event.Outcome) bool { return o.Addon == r.addon.Name })]
		switch {
		case outcome.Succeeded():
			if err := k.succeed(ctx, r); err != nil && ctx.Err() != nil && !wait.TimedOut(ctx) {
				outcome.State = event.Interrupted
			}
		// A failure that has changed nothing leaves Helm's view true.
		case outcome.State != event.Interrupted && outcome.Counts[event.Created]+outcome.Counts[event.Configured] > 0 && !r.former.Stored:
			_ = k.write(ctx, r, common.StatusFailed) // It has warned, and the addon has failed already.
		}
		return nil
	})
}

func (k Keeper) succeed(ctx context.Context, r *Release) error {
	if r.former.Stored {
		if err := k.remove(ctx, r.addon.Name, r.former.Release); err != nil {
			k.Runner.Emit.Warnf(r.addon.Name, nil, "its former Helm release %s could not be removed: %s", r.former.Name, kube.Describe(err))
			return err
		}
		r.record.Release = r.wanted.Release
		if err := k.step(ctx, r.addon.Name, func(ctx context.Context, w *wait.Waiter) error { return k.State.Save(ctx, w, r.record) }); err != nil {
			k.Runner.Emit.Warnf(r.addon.Name, nil, "its record still names its former Helm release: %s", kube.Describe(err))
			return err
		}
	}
	k.warnOfHelmsRecord(r)
	return k.write(ctx, r, common.StatusDeployed)
}

// warnOfHelmsRecord warns after an adoption that has not continued the release's history.
func (k Keeper) warnOfHelmsRecord(r *Release) {
	var left helmstore.Store
	switch release := r.addon.Release; {
	case r.addon.Handover:
		return
	case r.former.history.IsTakenFrom(k.Writer):
		left = k.store(r.former.Release)
	case release != nil && release.InHelm && !r.wanted.history.IsInstalled():
		left.Name, left.Namespace = release.Name, r.addon.Namespace
	default:
		return
	}
	advice := fmt.Sprintf("remove it with `kubectl delete secret -n %s -l %s`, or in the namespace of Flux's HelmRelease", left.Namespace, left.Selector())
	if r.wanted.Release.Release == left.Release { // That command would delete our own revisions.
		advice = fmt.Sprintf("it is not in namespace %s, so remove it where it is kept, such as the namespace of Flux's HelmRelease", left.Namespace)
	}
	k.Runner.Emit.Warnf(r.addon.Name, nil, "Helm's record of the release %s is still there, and `helm uninstall` would delete the objects; %s", left.Name, advice)
}

// step runs work under the time limit. Once the run's own time is up, it still gets a moment.
func (k Keeper) step(ctx context.Context, addon string, work func(context.Context, *wait.Waiter) error) error {
	if wait.TimedOut(ctx) {
		var cancel context.CancelFunc
		ctx, cancel = state.FlushContext(ctx)
		defer cancel()
	}
	return k.Runner.Step(ctx, addon, work)
}

// write adds the revision that is due, if any. It then marks the earlier ones as superseded, and trims the history.
func (k Keeper) write(ctx context.Context, r *Release, status common.Status) error {
	if !r.wanted.Stored || r.isHandedOver {
		return nil
	}
	// Only the write has shown whether someone else made an object just before us.
	r.members = slices.DeleteFunc(r.members, func(o *apply.Object) bool { return r.record.Entries[o.Node.ID].Shared })
	history, err := r.wanted.history, r.wanted.denial
	if err == nil && (k.isDue(r, history, status) || len(history.Outdated())+len(history.Beyond(k.limitOf(r))) > 0) {
		err = k.step(ctx, r.addon.Name, func(ctx context.Context, w *wait.Waiter) error {
			return w.Retry(ctx, "the Helm release "+r.wanted.Name+" to be stored", func(ctx context.Context) (err error) {
				history, err = k.writeOnce(ctx, r, status)
				return err
			})
		})
	}
	switch {
	case err == nil || (ctx.Err() != nil && !wait.TimedOut(ctx)):
	case k.isDue(r, history, status):
		k.Runner.Emit.Warnf(r.addon.Name, nil, "%s", k.describeUnstored(r, err))
	default:
		k.Runner.Emit.Warnf(r.addon.Name, nil, "the earlier revisions of its Helm release could not be tidied: %s", kube.Describe(err))
	}
	return err
}

func (k Keeper) describeUnstored(r *Release, err error) string {
	message := fmt.Sprintf("its Helm release %s can't be stored: %s", r.wanted.Name, kube.Describe(err))
	if history := r.wanted.history; history.IsInstalled() {
		message += fmt.Sprintf("; Helm still shows revision %d, which is out of date", history.Latest().Number)
	}
	return message
}

// writeOnce is one try at write. It gives the history as far as it knows it.
func (k Keeper) writeOnce(ctx context.Context, r *Release, status common.Status) (helmstore.History, error) {
	store := k.store(r.wanted.Release)
	history, err := store.History(ctx)
	if err != nil {
		return r.wanted.history, err
	}
	if history.IsTakenFrom(k.Writer) && history.Latest().Number != r.wanted.history.Latest().Number {
		meanwhile := observed{Release: r.wanted.Release, history: history}
		return history, &kube.PermanentError{Message: meanwhile.describeLatest() + " during this run"}
	}
	if k.isDue(r, history, status) {
		d, err := k.draft(ctx, r, history, status)
		if err = cmp.Or(err, k.State.CheckLease()); err != nil {
			return history, err
		}
		if err := store.Create(ctx, d.revision, d.content, nil); err != nil {
			return history, err
		}
		d.revision.Number, d.revision.Status = d.content.Version, status
		history = append(history, d.revision)
		k.Runner.Emit.Infof(r.addon.Name, nil, "Helm release %s: revision %d, %s", r.wanted.Name, d.revision.Number, status)
		for _, warning := range d.warnings {
			k.Runner.Emit.Warnf(r.addon.Name, nil, "%s", warning)
		}
	}
	// For a moment two revisions are deployed, and Helm goes by the later. In the other order it would find none.
	if err := k.each(ctx, history.Outdated(), store.Supersede); err != nil {
		return history, err
	}
	return history, k.each(ctx, history.Beyond(k.limitOf(r)), store.Delete)
}

// each writes to the revisions in their order, while the Lease is held.
func (k Keeper) each(ctx context.Context, revisions helmstore.History, write func(context.Context, int) error) error {
	for _, revision := range revisions {
		if err := k.State.CheckLease(); err != nil {
			return err
		}
		if err := write(ctx, revision.Number); err != nil {
			return err
		}
	}
	return nil
}

func (k Keeper) limitOf(r *Release) int {
	if r.addon.Stored != nil {
		return r.record.History.Limit
	}
	return k.Limit
}
