// Package prune carries removals out, for `up` and `down` alike: in an order that lets finalizers and delete hooks finish.
package prune

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// Remover carries out a set of removals on one cluster. Call Start, Remove and Commit, in that order and once each.
type Remover struct {
	Runner  wait.Runner
	Applier *apply.Applier
	State   state.Writer
	Editor  *editor.Editor
	// AwaitRollouts has the removal wait for the workloads that a withdrawn edit restarts.
	AwaitRollouts bool
	Removals      []*plan.Removal
	Policy        plan.DeletionPolicy
	// DeleteHooks has an entry for each addon whose delete hooks are due. It may be set after Start.
	DeleteHooks map[string]DeleteHooks
	// Uninstall, unless nil, removes the Helm release of a removal's addon, if that goes too. It comes after the pre-delete hooks.
	Uninstall func(context.Context, *plan.Removal) error
	// Summary receives the outcomes.
	Summary *event.Summary

	start    time.Time
	finished bool
	bound    parallel.Bound // on the requests of all removals together

	mu     sync.Mutex // guards Summary, the removals' records, and what follows
	warned sets.Set[string]
	// lifted are the admission policies and bindings that have been deleted, in the words of a denial.
	lifted []string
}

// Start announces the removals, and takes the objects that have only moved out of their old records.
func (r *Remover) Start() {
	r.start, r.bound, r.warned = time.Now(), parallel.NewBound(), sets.New[string]()
	for _, removal := range r.Removals {
		for _, id := range removal.Moved {
			delete(removal.Record.Entries, id)
		}
		if removal.Size() > 0 {
			r.outcomeOf(removal)
		}
		if removal.Size() > 0 && removal.Whole {
			r.Runner.Emit(event.Event{Type: event.TypeStart, Addon: removal.Record.Addon, Total: removal.Size()})
		}
	}
}

// Remove deletes the objects, and updates the records in memory. It stops at the first stage
// that fails, since what comes later may be what lets that stage finish.
func (r *Remover) Remove(ctx context.Context) {
	// The CNI is not touched before the rest is gone, as finalizers and hooks need pods.
	others, cnis := splitOffCNI(r.Removals)
	r.finished = r.checkDeleteHooks(ctx) && r.forEach(ctx, r.Removals, r.withdrawEdits) &&
		r.removeGroup(ctx, others) && r.removeGroup(ctx, cnis) && r.deleteStage(ctx, r.Removals, namespaces)
}

// Commit saves the records, even after a failure or an interrupt, and completes the outcomes.
func (r *Remover) Commit(ctx context.Context) {
	saving := ctx
	if !r.finished {
		var cancel context.CancelFunc
		saving, cancel = state.FlushContext(ctx)
		defer cancel()
	}
	for _, removal := range r.Removals {
		if err := r.save(saving, removal); r.finished && err != nil {
			r.fail(ctx, removal, err)
		}
		if removal.Size() > 0 {
			r.conclude(ctx, removal)
		}
	}
}

// removeGroup removes all of a group's objects but its Namespaces, and reports whether it got to the end.
// Admission policies, custom objects and CRDs go first in the whole group, since one addon's policy
// may guard another's objects, and its operator finalize them.
func (r *Remover) removeGroup(ctx context.Context, group []*plan.Removal) bool {
	ok := r.runDeleteHooks(ctx, group, manifest.PreDelete) && r.forEach(ctx, group, r.saveIntent)
	for s := bindings; ok && s < webhooks; s++ {
		ok = r.deleteStage(ctx, group, s)
	}
	for _, wave := range waves(group) {
		for s := webhooks; ok && s < namespaces; s++ {
			ok = r.deleteStage(ctx, wave, s)
		}
		ok = ok && r.runDeleteHooks(ctx, wave, manifest.PostDelete) && r.deleteHookObjects(ctx, wave)
	}
	return ok
}

// forEach does work for all the removals at once, and reports whether it succeeded for all. An error fails its removal's addon.
func (r *Remover) forEach(ctx context.Context, removals []*plan.Removal, work func(context.Context, *plan.Removal) error) bool {
	return parallel.Each(removals, func(removal *plan.Removal) error {
		err := work(ctx, removal)
		if err != nil {
			r.fail(ctx, removal, err)
		}
		return err
	}) == nil
}

// saveIntent makes a record safe to rerun from, should the removal be killed half way.
func (r *Remover) saveIntent(ctx context.Context, removal *plan.Removal) error {
	if r.Uninstall != nil {
		if err := r.Uninstall(ctx, removal); err != nil {
			return err
		}
	}
	// A completed Job that this run deleted would pass for one that deleted itself, and never run again.
	for _, entry := range removal.Entries {
		entry.Completed = ""
		removal.Record.Entries[entry.ID] = entry
	}
	// From here on, the chart's next `up` is an install.
	if chart := &removal.Record.Chart; removal.Whole && len(removal.Entries) > 0 && (chart.Installed || len(chart.DeleteHooks) > 0) {
		chart.Installed, chart.Inputs, chart.Rounds = false, "", chart.Rounds+1
	}
	return r.save(ctx, removal)
}

func (r *Remover) save(ctx context.Context, removal *plan.Removal) error {
	return r.Runner.Step(ctx, removal.Record.Addon, func(ctx context.Context, w *wait.Waiter) error { return r.State.Save(ctx, w, removal.Record) })
}

// outcomeOf gives the outcome of a removal's addon. An addon that `up` has installed keeps the outcome of that.
func (r *Remover) outcomeOf(removal *plan.Removal) *event.Outcome {
	return event.OutcomeOf(r.Summary, removal.Record.Addon, event.Removed)
}

func (r *Remover) fail(ctx context.Context, removal *plan.Removal, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outcomeOf(removal)
	if o.State = event.Interrupted; kube.IsPermanent(err) || ctx.Err() == nil {
		o.State, o.Failures = event.Failed, append(o.Failures, failure.Of(err))
	}
}

// conclude completes a removal's outcome. One that has objects left, but no failure of its own, was stopped by another's or by an interrupt.
func (r *Remover) conclude(ctx context.Context, removal *plan.Removal) {
	o := r.outcomeOf(removal)
	unfinished := slices.ContainsFunc(removal.Entries, func(entry record.Entry) bool {
		left, present := removal.Record.Entries[entry.ID]
		return present && !left.Kept
	}) || slices.ContainsFunc(removal.Edited, func(id manifest.ID) bool { return removal.Record.Journals[id] != nil })
	if unfinished && o.Succeeded() {
		if o.State = event.Interrupted; ctx.Err() == nil || wait.TimedOut(ctx) {
			o.State, o.Failures = event.Blocked, []event.Failure{{Message: "its objects stay until those that must go first are gone"}}
		}
	}
	if removal.Whole {
		o.Version, o.Seconds = removal.Record.Version, event.Seconds(time.Since(r.start))
		r.Runner.Emit(event.Event{Type: event.TypeAddon, Addon: o.Addon, State: o.State})
	}
}
