package deploy

import (
	"context"
	"sync"

	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/work"
)

// prepareFirstRunEarly saves a first run a round trip. If the config seems never to have run, it prepares the work
// with no records while the Lease is being taken, which is safe as preparing only reads.
//
// The preparer that it returns gives that work if there are indeed no records and no other run came in between,
// and else prepares anew. Call it only once the lock is held. stop abandons the early work.
func prepareFirstRunEarly(ctx context.Context, lock *state.Lock, prepare preparer) (_ preparer, stop func()) {
	if !lock.SeemsFirstRun() {
		return prepare, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var early *work.Set
	var err error
	var preparing sync.WaitGroup
	preparing.Go(func() { early, err = prepare(ctx, record.Set{}) })
	stop = func() {
		cancel()
		preparing.Wait()
	}
	return func(ctx context.Context, records record.Set) (*work.Set, error) {
		if len(records) > 0 || !lock.IsFirstRun() {
			stop()
			return prepare(ctx, records)
		}
		preparing.Wait()
		return early, err
	}, stop
}
