package prune

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/dependents"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// batch is the deletions that are under way at once.
type batch struct {
	survey   *dependents.Survey
	verdicts []dependents.Verdict
}

// deleteStage deletes the removals' objects of one stage. What hooks have left of the other objects stays for the post-delete hooks.
func (r *Remover) deleteStage(ctx context.Context, removals []*plan.Removal, s stage) bool {
	return r.deleteBatch(ctx, removals, func(removal *plan.Removal) []record.Entry {
		return slices.DeleteFunc(slices.Clone(removal.Entries), func(entry record.Entry) bool {
			return stageOf(entry.ID) != s || (entry.Hook && s == otherObjects)
		})
	})
}

// deleteBatch deletes some entries of each removal, all at once. If that fails, what they own stays protected for the rerun.
func (r *Remover) deleteBatch(ctx context.Context, removals []*plan.Removal, entriesOf func(*plan.Removal) []record.Entry) bool {
	b := &batch{survey: NewSurvey(r.Runner.Client, r.Removals, r.Policy, r.bound)}
	ok := r.forEach(ctx, removals, func(ctx context.Context, removal *plan.Removal) error {
		return r.deleteEntries(ctx, b, removal, entriesOf(removal))
	})
	if ok {
		dependents.Release(ctx, b.verdicts...)
	}
	return ok
}

// deleteEntries decides on some entries of a removal, and carries the decisions out, as one step.
// It sends every deletion before it waits for any, as one object's finalizer may wait for another object to go.
func (r *Remover) deleteEntries(ctx context.Context, b *batch, removal *plan.Removal, entries []record.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	findings := map[manifest.ID]*Finding{}
	for _, entry := range entries {
		findings[entry.ID] = &Finding{}
	}
	return r.Runner.Step(ctx, removal.Record.Addon, func(ctx context.Context, w *wait.Waiter) error {
		err := parallel.Each(entries, func(entry record.Entry) (err error) {
			*findings[entry.ID], err = r.startDeletion(ctx, w, b, removal, entry)
			return err
		})
		if err != nil {
			return err
		}
		return parallel.Each(entries, func(entry record.Entry) error {
			finding := *findings[entry.ID]
			if finding.Decision.Operation == plan.Delete {
				if err := w.Await(ctx, r.bounded(wait.ForDeletion(nil, finding.resource, entry.ID, finding.uid))); err != nil {
					return err
				}
				r.noteVerdict(b, finding.Verdict)
			}
			r.recordResult(removal, entry, finding)
			return nil
		})
	})
}

// bounded has each check of a gate count toward the bound on requests. The waits between them don't.
func (r *Remover) bounded(gate wait.Gate) wait.Gate {
	check := gate.Check
	gate.Check = func(ctx context.Context) (status wait.Status, err error) {
		err = r.bound.Do(ctx, func() (err error) {
			status, err = check(ctx)
			return err
		})
		return status, err
	}
	return gate
}

// startDeletion decides on an entry and, if its object is to go, sends the deletion. It retries until that is accepted.
func (r *Remover) startDeletion(ctx context.Context, w *wait.Waiter, b *batch, removal *plan.Removal, entry record.Entry) (finding Finding, _ error) {
	err := w.Retry(ctx, "the removal of "+entry.String(), func(ctx context.Context) (err error) {
		// A decision to delete stands on a retry: after a lost reply, a new one would find the object gone and report nothing.
		if finding.Decision.Operation != plan.Delete {
			finding, err = r.decide(ctx, b, removal, entry)
		}
		if finding.Decision.Operation != plan.Delete {
			return err
		}
		return r.bound.Do(ctx, func() error {
			if err := r.State.AwaitLease(ctx, w); err != nil {
				return err
			}
			return r.send(ctx, removal, entry, &finding)
		})
	})
	if kube.IsPermanent(err) {
		failed := failure.Of(err)
		failed.Object = entry.Ref()
		return finding, &failed
	}
	return finding, err
}

func (r *Remover) decide(ctx context.Context, b *batch, removal *plan.Removal, entry record.Entry) (finding Finding, err error) {
	err = r.bound.Do(ctx, func() (err error) {
		finding, err = Decide(ctx, r.Runner.Client, removal, entry, r.Policy)
		return err
	})
	if err != nil {
		return Finding{}, err
	}
	return finding.JudgeDependents(ctx, b.survey, removal, entry)
}

// send protects what an object owns, and deletes it. It revises a finding that turns out not to hold.
func (r *Remover) send(ctx context.Context, removal *plan.Removal, entry record.Entry, finding *Finding) error {
	if err := finding.Verdict.Protect(ctx); kube.IsPermanent(err) {
		finding.Decision = plan.KeepUntilPurge(removal, plan.MayHoldData, err.Error())
		return nil
	} else if err != nil {
		return err
	}
	err := apply.Delete(ctx, finding.resource, entry.ID, finding.uid)
	if apierrors.IsNotFound(err) {
		*finding = Finding{} // The request's path came from a stale mapping.
	} else if kube.IsDenial(err) && r.isLifted(err) {
		return errors.New(kube.Describe(err)) // Without its status, the error is a transient one.
	}
	return err
}

// isLifted reports whether a denial comes from a policy or binding that this run has deleted. The server takes a moment to notice that.
func (r *Remover) isLifted(denial error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.lifted, func(name string) bool { return strings.Contains(denial.Error(), name) })
}

// results says how each decision on an entry is reported. One whose object was gone already is not.
var results = map[plan.Operation]event.Result{plan.Delete: event.Deleted, plan.Keep: event.Kept, plan.Skip: event.Skipped}

// recordResult takes an entry out of its record, or marks it as kept, and reports that.
func (r *Remover) recordResult(removal *plan.Removal, entry record.Entry, finding Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(removal.Record.Entries, entry.ID)
	if finding.Decision.Operation == plan.Keep {
		kept := record.Entry{ID: entry.ID, UID: finding.uid, Kept: true}
		kept.Marks = entry.Marks
		kept.Withheld, kept.Displaced = finding.Decision.Reason == plan.Withheld && !removal.Whole, false
		removal.Record.Entries[entry.ID] = kept
	}
	if word := map[stage]string{bindings: "binding", policies: "AdmissionPolicy"}[stageOf(entry.ID)]; word != "" && finding.Decision.Operation == plan.Delete {
		r.lifted = append(r.lifted, word+" '"+entry.Name+"'")
	}
	if result := results[finding.Decision.Operation]; result != "" {
		r.outcomeOf(removal).Counts[result]++
		r.Runner.Emit(event.Event{Type: event.TypeObject, Addon: removal.Record.Addon, Object: entry.Ref(), Result: result, Message: finding.Decision.Message})
	}
}
