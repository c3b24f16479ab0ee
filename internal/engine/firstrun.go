package engine

import (
	"context"
	"sync"

	"example.com/bootstrap/internal/record"
)

type preparer func(context.Context, *books) (*run, error)

// startAsFirstRun prepares a run with no record while the Lease is being taken, as preparing only reads.
// The preparer that it returns gives that run if there is indeed no record, and no other run came between.
func startAsFirstRun(ctx context.Context, store *record.Store, prepare preparer) (_ preparer, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var guess *run
	var err error
	var guessing sync.WaitGroup
	guessing.Go(func() { guess, err = prepare(ctx, &books{store: store, records: map[string]*record.Record{}}) })
	stop = func() {
		cancel()
		guessing.Wait()
	}
	return func(ctx context.Context, b *books) (*run, error) {
		if len(b.records) > 0 || !b.lease.IsNew() {
			stop()
			return prepare(ctx, b)
		}
		if guessing.Wait(); err == nil {
			guess.books.lease = b.lease
		}
		return guess, err
	}, stop
}
