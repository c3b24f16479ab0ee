package state

import (
	"context"
	"errors"
	"time"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// Writer is what a run needs of the state while it changes the cluster.
type Writer interface {
	// Save stores a record, and retries until it is stored or ctx ends.
	Save(ctx context.Context, w *wait.Waiter, r *record.Record) error
	// CheckLease returns nil if a write is safe now, ErrLapsed if it may be safe again later, or else why it never will be.
	CheckLease() error
	// AwaitLease waits for as long as CheckLease gives ErrLapsed.
	AwaitLease(ctx context.Context, w *wait.Waiter) error
}

// Discard is the Writer of `bootstrap apply`, which keeps no record and takes no Lease.
type Discard struct{}

func (Discard) Save(context.Context, *wait.Waiter, *record.Record) error { return nil }
func (Discard) CheckLease() error                                        { return nil }
func (Discard) AwaitLease(context.Context, *wait.Waiter) error           { return nil }

// Lock is one run's hold on a config's Lease, and the Writer of that run.
type Lock struct {
	store  *Store
	lease  *lease
	cancel context.CancelCauseFunc // of the context that Acquire returns
}

// NewLock prepares a Lock. It sends no request.
func (s *Store) NewLock() *Lock { return &Lock{store: s, lease: newLease(s)} }

// Peek spares Acquire its first read. However old the peek is by then, the write that takes the Lease checks it.
func (l *Lock) Peek(ctx context.Context) { l.lease.peek(ctx) }

// SeemsFirstRun reports whether Peek found no Lease at all, as before a config's first run.
func (l *Lock) SeemsFirstRun() bool { return l.lease.peeked != nil && l.lease.peeked.absent }

// IsFirstRun reports whether Acquire created the Lease that Peek had found absent. No other run has then written since Peek.
func (l *Lock) IsFirstRun() bool { return l.lease.isFirst }

// Acquire waits for the Lease, takes it, and reads the records. The context that it returns ends if another run
// takes the Lease. After a success the caller must call Release.
func (l *Lock) Acquire(ctx context.Context, runner wait.Runner) (context.Context, record.Set, error) {
	ctx, l.cancel = context.WithCancelCause(ctx)
	var records record.Set
	var readErr error
	err := runner.Await(ctx, wait.Gate{What: "the Lease", Check: func(ctx context.Context) (wait.Status, error) {
		holder, err := l.lease.tryAcquire(ctx, l.cancel, func() { records, readErr = l.store.Load(ctx) })
		return wait.Status{Open: holder == "", Cause: event.Cause{
			Reason: "another run holds it: " + holder,
			Advice: "let that run end; if it was killed, the Lease frees itself in about 15 seconds",
		}}, err
	}})
	if err == nil && readErr != nil {
		records, err = l.store.Read(ctx, runner)
	}
	if err != nil {
		l.Release(ctx)
	}
	return ctx, records, err
}

// Release frees the Lease, even when ctx has ended.
func (l *Lock) Release(ctx context.Context) {
	l.lease.release(ctx)
	l.cancel(nil)
}

// Save implements Writer.
func (l *Lock) Save(ctx context.Context, w *wait.Waiter, r *record.Record) error {
	return w.Retry(ctx, "the record of addon "+r.Addon+" to be saved", func(ctx context.Context) error { return l.store.save(ctx, r, l.lease) })
}

// CheckLease implements Writer.
func (l *Lock) CheckLease() error {
	_, err := l.lease.check()
	return err
}

// AwaitLease implements Writer.
func (l *Lock) AwaitLease(ctx context.Context, w *wait.Waiter) error {
	return w.Await(ctx, wait.Gate{What: "the Lease to be renewed", Check: func(context.Context) (wait.Status, error) {
		changed, err := l.lease.check()
		if errors.Is(err, ErrLapsed) {
			return wait.Status{Changed: changed, Cause: event.Cause{Reason: "writes are paused until then"}}, nil
		}
		return wait.Open, err
	}})
}

// flushTimeout is how long a run that has failed or was interrupted may still spend on saving a record.
const flushTimeout = 2 * time.Second

// FlushContext gives the context for that last save. It goes on for a short time after ctx has ended.
func FlushContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
}
