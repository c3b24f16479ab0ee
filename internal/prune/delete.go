package prune

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// deleteStage deletes the removals' objects of one stage. What hooks have left of the other objects stays for the post-delete hooks.
func (r *Remover) deleteStage(ctx context.Context, removals []*plan.Removal, s stage) bool {
	return r.forEach(ctx, removals, func(ctx context.Context, removal *plan.Removal) error {
		return r.deleteEntries(ctx, removal, slices.DeleteFunc(slices.Clone(removal.Entries), func(entry record.Entry) bool {
			return stageOf(entry.ID) != s || (entry.Hook && s == otherObjects)
		}))
	})
}

// deleteEntries decides on some entries of a removal, and carries the decisions out, as one step.
// It sends every deletion before it waits for any, as one object's finalizer may wait for another object to go.
func (r *Remover) deleteEntries(ctx context.Context, removal *plan.Removal, entries []record.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	findings := map[manifest.ID]*Finding{}
	for _, entry := range entries {
		findings[entry.ID] = &Finding{}
	}
	return r.Runner.Step(ctx, removal.Record.Addon, func(ctx context.Context, w *wait.Waiter) error {
		err := parallel.Each(entries, func(entry record.Entry) (err error) {
			*findings[entry.ID], err = r.startDeletion(ctx, w, removal, entry)
			return err
		})
		if err != nil {
			return err
		}
		return parallel.Each(entries, func(entry record.Entry) error {
			finding := *findings[entry.ID]
			if finding.Decision.Operation == plan.Delete {
				if err := w.Await(ctx, wait.ForDeletion(nil, finding.resource, entry.ID, finding.uid)); err != nil {
					return err
				}
			}
			r.recordResult(removal, entry, finding)
			return nil
		})
	})
}

// startDeletion decides on an entry and, if its object is to go, sends the deletion. It retries until that is accepted.
func (r *Remover) startDeletion(ctx context.Context, w *wait.Waiter, removal *plan.Removal, entry record.Entry) (finding Finding, _ error) {
	err := w.Retry(ctx, "the removal of "+entry.String(), func(ctx context.Context) (err error) {
		// A decision to delete stands on a retry: after a lost reply, a new one would find the object gone and report nothing.
		if finding.Decision.Operation != plan.Delete {
			finding, err = Decide(ctx, r.Runner.Client, removal, entry, r.Policy)
		}
		if finding.Decision.Operation != plan.Delete {
			return err
		}
		if err := r.State.AwaitLease(ctx, w); err != nil {
			return err
		}
		if err = apply.Delete(ctx, finding.resource, entry.ID, finding.uid); apierrors.IsNotFound(err) {
			finding = Finding{} // The request's path came from a stale mapping.
		}
		return err
	})
	if kube.IsPermanent(err) {
		failed := failure.Of(err)
		failed.Object = entry.Ref()
		return finding, &failed
	}
	return finding, err
}

// results says how each decision on an entry is reported. One whose object was gone already is not.
var results = map[plan.Operation]event.Result{plan.Delete: event.Deleted, plan.Keep: event.Kept, plan.Skip: event.Skipped}

// recordResult takes an entry out of its record, or marks it as kept, and reports that.
func (r *Remover) recordResult(removal *plan.Removal, entry record.Entry, finding Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(removal.Record.Entries, entry.ID)
	if finding.Decision.Operation == plan.Keep {
		removal.Record.Entries[entry.ID] = record.Entry{ID: entry.ID, UID: finding.uid, Kept: true}
	}
	if result := results[finding.Decision.Operation]; result != "" {
		r.outcomeOf(removal).Counts[result]++
		r.Runner.Emit(event.Event{Type: event.TypeObject, Addon: removal.Record.Addon, Object: entry.Ref(), Result: result, Message: finding.Decision.Message})
	}
}
