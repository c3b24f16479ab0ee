package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// books are a config's records, and the Lease that allows writing. `bootstrap apply` has nil books.
type books struct {
	store   *record.Store
	lease   *record.Lease // nil for the commands that only read
	records map[string]*record.Record
}

func (e *Engine) readBooks(ctx context.Context, store *record.Store) (*books, error) {
	b := &books{store: store}
	return b, e.insist(ctx, "the record", func(ctx context.Context) (err error) {
		b.records, err = store.Load(ctx)
		return err
	})
}

// withBooks runs work while holding the Lease. Its context ends if another run takes that.
func (e *Engine) withBooks(ctx context.Context, store *record.Store, work func(context.Context, *books) (*event.Summary, error)) (*event.Summary, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lease := store.NewLease()
	defer lease.Release(ctx)
	b := &books{store: store}
	var unread error
	err := e.step(ctx, "", func(ctx context.Context, w *waiter) error {
		return w.await(ctx, gate{what: "the Lease", look: func(ctx context.Context) (sight, error) {
			holder, err := lease.TryAcquire(ctx, cancel, func() { b.records, unread = store.Load(ctx) })
			return sight{open: holder == "", cause: event.Cause{
				Reason: "another run holds it: " + holder,
				Advice: "let that run end; if it was killed, the Lease frees itself in about 15 seconds",
			}}, err
		}})
	})
	if err == nil && unread != nil {
		b, err = e.readBooks(ctx, store)
	}
	if err != nil {
		return nil, err
	}
	b.lease = lease
	return work(ctx, b)
}

func (b *books) recordOf(addon string) *record.Record {
	if b.records[addon] == nil {
		b.records[addon] = record.New(b.store.Name, addon)
	}
	return b.records[addon]
}

func (b *books) sorted() []*record.Record {
	var records []*record.Record
	for _, addon := range slices.Sorted(maps.Keys(b.records)) {
		records = append(records, b.records[addon])
	}
	return records
}

func (b *books) save(ctx context.Context, w *waiter, r *record.Record) error {
	if b == nil {
		return nil
	}
	return w.insist(ctx, "the record of addon "+r.Addon+" to be saved", func(ctx context.Context) error { return b.store.Save(ctx, r, b.lease) })
}

func (b *books) checkLease() error {
	if b == nil {
		return nil
	}
	_, err := b.lease.Check()
	return err
}

// awaitLease pauses while the Lease can't be renewed.
func (b *books) awaitLease(ctx context.Context, w *waiter) error {
	if b == nil {
		return nil
	}
	return w.await(ctx, gate{what: "the Lease to be renewed", look: func(context.Context) (sight, error) {
		changed, err := b.lease.Check()
		if errors.Is(err, record.ErrLapsed) {
			return sight{changed: changed, cause: event.Cause{Reason: "writes are paused until then"}}, nil
		}
		return opened, err
	}})
}

// distrustOtherEntries clears, in other addons' records, the hashes of what is about to be written.
// An object that moves to another addon and back would otherwise match its old hash, whatever was written between.
func (r *run) distrustOtherEntries(ctx context.Context, w *waiter) error {
	writers := map[manifest.ID]string{}
	for _, t := range r.allTasks() {
		if !t.isDone() && !t.Implied {
			writers[t.ID] = t.Addon.Name
		}
	}
	for _, rec := range r.books.sorted() {
		changed := false
		for id, entry := range rec.Entries {
			if writer := writers[id]; writer != "" && writer != rec.Addon && entry.Hash != "" {
				entry.Hash, entry.Fields = "", ""
				rec.Entries[id], changed = entry, true
			}
		}
		if !changed {
			continue
		}
		if err := r.books.save(ctx, w, rec); err != nil {
			return err
		}
	}
	return nil
}

// recordIntent lists what is about to be written, so that a kill leaves no orphan. It clears those
// entries' hashes: after a kill they could match a manifest that is no longer the one in the cluster.
func (a *addonRun) recordIntent(ctx context.Context) error {
	after := slices.Clone(a.Needs)
	if len(a.graph.Others) > 0 {
		after = append(after, a.record.After...) // A partial run doesn't see all edges.
	}
	for _, t := range a.tasks {
		if !t.isDone() {
			a.record.Entries[t.ID] = record.Entry{ID: t.ID, CNI: t.isRecordedAsCNI(), Bundles: t.recorded.Bundles}
		}
		for _, edge := range t.Edges {
			if edge.To.Addon != a.Addon {
				after = append(after, edge.To.Addon.Name)
			}
		}
	}
	slices.Sort(after)
	a.record.After, a.record.Handover = slices.Compact(after), a.Handover
	a.noteRound()
	return a.recordResults(ctx)
}

func (a *addonRun) recordResults(ctx context.Context) error {
	for _, t := range a.tasks {
		if t.result != "" {
			delete(a.record.Entries, t.ID) // Its namespace was a guess if its kind was not served.
			a.record.Entries[t.entry.ID] = t.entry
		}
	}
	a.mu.Lock()
	for _, job := range a.completed {
		entry := job.entry
		entry.Completed = a.hash
		a.record.Entries[entry.ID] = entry
	}
	a.mu.Unlock()
	return a.books.save(ctx, a.waiter, a.record)
}
