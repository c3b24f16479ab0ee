package helm

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// FindTaken sets InHelm on each removal of a whole addon whose release Helm has taken over.
func (k Keeper) FindTaken(ctx context.Context, removals []*plan.Removal) error {
	return parallel.Each(removals, func(removal *plan.Removal) error {
		if !removal.Whole || removal.Record.Release.Name == "" {
			return nil
		}
		release := observed{Release: removal.Record.Release}
		err := k.read(ctx, &release)
		removal.InHelm = release.history.IsTakenFrom(k.Writer)
		return err
	})
}

// Leaving picks the removals that take a stored release with them. records are all the config's.
func Leaving(removals []*plan.Removal, records []*record.Record) sets.Set[*plan.Removal] {
	leaving := sets.New[*plan.Removal]()
	for _, removal := range removals {
		isCarriedOut := len(removal.Entries) > 0 || removal.Renamed
		isPassedOn := slices.ContainsFunc(records, func(other *record.Record) bool {
			isRemoved := slices.ContainsFunc(removals, func(r *plan.Removal) bool { return r.Whole && r.Record.Addon == other.Addon })
			return !isRemoved && other.Release == removal.Record.Release
		})
		if removal.Whole && removal.Record.Release.Stored && !removal.InHelm && isCarriedOut && !isPassedOn {
			leaving.Insert(removal)
		}
	}
	return leaving
}

// Uninstall removes the release of an addon that is being removed, and strikes it off the record.
func (k Keeper) Uninstall(ctx context.Context, rec *record.Record) error {
	err := k.remove(ctx, rec.Addon, rec.Release)
	if err == nil {
		rec.Release = record.Release{}
	}
	return err
}

// remove deletes a release's revisions, unless another has taken it over. The latest goes last, as only that shows the release to be ours.
// A refusal is a warning, as it is where a release is stored.
func (k Keeper) remove(ctx context.Context, addon string, release record.Release) error {
	store := k.store(release)
	return k.step(ctx, addon, func(ctx context.Context, w *wait.Waiter) error {
		return w.Retry(ctx, "the Helm release "+release.Name+" to be removed", func(ctx context.Context) error {
			history, err := store.History(ctx)
			if err == nil && history.Latest().Writer == k.Writer {
				err = k.each(ctx, history, store.Delete)
			}
			if !kube.IsPermanent(err) || k.State.CheckLease() != nil {
				return err
			}
			k.Runner.Emit.Warnf(addon, nil, "its Helm release %s can't be removed: %s; `kubectl delete secret -n %s -l %s` removes it",
				release.Name, kube.Describe(err), release.Namespace, store.Selector())
			return nil
		})
	})
}
