package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// remover carries removals out.
type remover struct {
	*Engine
	books    *books
	applier  *apply.Applier
	removals []*removal
	purge    bool
	farewell Farewell

	// staying is a copy of the records, less what the removals take. Under purge it has other configs' too.
	staying []*record.Record
	inUse   map[types.UID]bool

	mu sync.Mutex // guards the records and the summary
}

func (e *Engine) newRemover(b *books, removals []*removal) *remover {
	m := &remover{Engine: e, books: b, applier: apply.New(e.Client, b.store.Name), removals: removals, inUse: map[types.UID]bool{}}
	for _, rec := range b.sorted() {
		rest := record.New(rec.Name, rec.Addon)
		maps.Copy(rest.Entries, rec.Entries)
		if i := slices.IndexFunc(removals, func(rm *removal) bool { return rm.record == rec }); i >= 0 {
			for _, entry := range removals[i].entries {
				delete(rest.Entries, entry.ID)
			}
		}
		m.staying = append(m.staying, rest)
	}
	return m
}

// remove stops at the first phase that fails: what comes later may be what lets that one finish.
func (m *remover) remove(ctx context.Context, summary *event.Summary) {
	start := time.Now()
	for _, rm := range m.removals {
		for _, id := range rm.moved {
			delete(rm.record.Entries, id)
		}
		if len(rm.entries) > 0 {
			event.OutcomeOf(summary, rm.record.Addon, event.Removed)
		}
		if len(rm.entries) > 0 && rm.whole {
			m.Emit(event.Event{Type: event.TypeStart, Addon: rm.record.Addon, Total: len(rm.entries)})
		}
	}
	// The CNI is not touched before the rest is gone, as finalizers and hooks need pods.
	others, cnis := slices.DeleteFunc(slices.Clone(m.removals), (*removal).takesCNI), slices.DeleteFunc(slices.Clone(m.removals), func(rm *removal) bool { return !rm.takesCNI() })
	ok := m.prepareDeleteHooks(ctx, summary) && m.removeGroup(ctx, summary, others) && m.removeGroup(ctx, summary, cnis)
	ok = ok && m.runPhase(ctx, summary, m.removals, namespaces)

	saving := ctx
	if !ok {
		var cancel context.CancelFunc
		saving, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWordsLimit)
		defer cancel()
	}
	for _, rm := range m.removals {
		if err := m.save(saving, rm); ok && err != nil {
			m.fail(ctx, summary, rm, err)
		}
		if len(rm.entries) > 0 {
			m.conclude(ctx, event.OutcomeOf(summary, rm.record.Addon, event.Removed), rm, start)
		}
	}
}

// removeGroup removes all but Namespaces.
func (m *remover) removeGroup(ctx context.Context, summary *event.Summary, group []*removal) bool {
	ok := m.runDeleteHooks(ctx, summary, group, manifest.PreDelete) && m.recordIntent(ctx, summary, group) &&
		m.runPhase(ctx, summary, group, customObjects) && m.runPhase(ctx, summary, group, definitions)
	for _, wave := range waves(group) {
		for p := webhooks; ok && p < namespaces; p++ {
			ok = m.runPhase(ctx, summary, wave, p)
		}
		ok = ok && m.runDeleteHooks(ctx, summary, wave, manifest.PostDelete) && m.removeHookLeftovers(ctx, summary, wave)
	}
	return ok
}

// recordIntent forgets that Jobs completed. After a kill, one that we deleted would pass for one that deleted itself.
func (m *remover) recordIntent(ctx context.Context, summary *event.Summary, removals []*removal) bool {
	return inParallel(removals, func(rm *removal) error {
		for _, entry := range rm.entries {
			entry.Completed = ""
			rm.record.Entries[entry.ID] = entry
		}
		if chart := &rm.record.Chart; rm.whole && len(rm.entries) > 0 && (chart.Installed || len(chart.DeleteHooks) > 0) {
			chart.Installed, chart.Inputs, chart.Rounds = false, "", chart.Rounds+1 // From here on, the next `up` is an install.
		}
		err := m.save(ctx, rm)
		if err != nil {
			m.fail(ctx, summary, rm, err)
		}
		return err
	}) == nil
}

func (m *remover) save(ctx context.Context, rm *removal) error {
	return m.step(ctx, rm.record.Addon, func(ctx context.Context, w *waiter) error { return m.books.save(ctx, w, rm.record) })
}

func (m *remover) conclude(ctx context.Context, o *event.Outcome, rm *removal, start time.Time) {
	unfinished := slices.ContainsFunc(rm.entries, func(entry record.Entry) bool {
		left, present := rm.record.Entries[entry.ID]
		return present && !left.Kept
	})
	if unfinished && o.Succeeded() {
		if o.State = event.Interrupted; ctx.Err() == nil || timedOut(ctx) {
			o.State, o.Failures = event.Blocked, []event.Failure{{Message: "its objects stay until those that must go first are gone"}}
		}
	}
	if rm.whole {
		o.Version, o.Seconds = rm.record.Version, event.Seconds(time.Since(start))
		m.Emit(event.Event{Type: event.TypeAddon, Addon: o.Addon, State: o.State})
	}
}

func (m *remover) fail(ctx context.Context, summary *event.Summary, rm *removal, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := event.OutcomeOf(summary, rm.record.Addon, event.Removed)
	if o.State = event.Interrupted; isPermanent(err) || ctx.Err() == nil {
		o.State, o.Failures = event.Failed, append(o.Failures, asFailure(err))
	}
}

func (m *remover) runPhase(ctx context.Context, summary *event.Summary, removals []*removal, p phase) bool {
	return m.removeEach(ctx, summary, removals, func(rm *removal) []record.Entry {
		return slices.DeleteFunc(slices.Clone(rm.entries), func(entry record.Entry) bool {
			return phaseOf(entry.ID) != p || (entry.Hook && p == supplies)
		})
	})
}

func (m *remover) removeEach(ctx context.Context, summary *event.Summary, removals []*removal, pick func(*removal) []record.Entry) bool {
	return inParallel(removals, func(rm *removal) error {
		entries := pick(rm)
		if len(entries) == 0 {
			return nil
		}
		err := m.step(ctx, rm.record.Addon, func(ctx context.Context, w *waiter) error { return m.removeAll(ctx, w, summary, rm, entries) })
		if err != nil {
			m.fail(ctx, summary, rm, err)
		}
		return err
	}) == nil
}

// removeAll sends every deletion before it waits for any, as one object's finalizer may wait for another to go.
func (m *remover) removeAll(ctx context.Context, w *waiter, summary *event.Summary, rm *removal, entries []record.Entry) error {
	var fates sync.Map
	err := inParallel(entries, func(entry record.Entry) error {
		var f fate
		err := w.insist(ctx, "the removal of "+entry.String(), func(ctx context.Context) (err error) {
			// A deletion that is decided stays so: after a lost reply a second look would find nothing to report.
			if f.result != event.Deleted {
				if f, err = m.decide(ctx, rm, entry); err != nil {
					f = fate{}
					return err
				}
			}
			if f.result != event.Deleted {
				return nil
			}
			if err := m.books.awaitLease(ctx, w); err != nil {
				return err
			}
			if err = apply.Delete(ctx, f.resource, entry.ID, f.uid); apierrors.IsNotFound(err) {
				f = fate{} // The mapping is stale.
			}
			return err
		})
		fates.Store(entry.ID, f)
		if isPermanent(err) {
			failure := asFailure(err)
			failure.Object = entry.Ref()
			return &failure
		}
		return err
	})
	if err != nil {
		return err
	}
	return inParallel(entries, func(entry record.Entry) error {
		stored, _ := fates.Load(entry.ID)
		f := stored.(fate)
		if f.result == event.Deleted {
			if err := w.await(ctx, m.goneGate(nil, f.resource, entry.ID, f.uid)); err != nil {
				return err
			}
		}
		m.book(summary, rm, entry, f)
		return nil
	})
}

func (m *remover) book(summary *event.Summary, rm *removal, entry record.Entry, f fate) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(rm.record.Entries, entry.ID)
	if f.result == event.Kept {
		rm.record.Entries[entry.ID] = record.Entry{ID: entry.ID, UID: f.uid, Kept: true}
	}
	if f.result != "" {
		event.OutcomeOf(summary, rm.record.Addon, event.Removed).Counts[f.result]++
		m.Emit(event.Event{Type: event.TypeObject, Addon: rm.record.Addon, Object: entry.Ref(), Result: f.result, Message: f.reason})
	}
}
