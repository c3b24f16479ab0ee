package parallel

import (
	"context"
	"errors"
	"time"
)

// grace is how long work may go on once its context has ended. Ordinary work finishes within it, so the problems
// in a user's files still show after a timeout.
const grace = time.Second

// AbandonedError says that work was still going on when its context ended.
type AbandonedError struct{ cause error }

func (e AbandonedError) Error() string {
	if errors.Is(e.cause, context.DeadlineExceeded) {
		return "it had not finished when the time ran out"
	}
	return "it had not finished when the run was stopped"
}

// Unwrap gives the reason that the context ended.
func (e AbandonedError) Unwrap() error { return e.cause }

// Abandon calls work, which takes no context, in a goroutine of its own, and stops waiting for it soon after ctx
// has ended. The work may then go on, so it must share nothing that the caller still uses.
func Abandon[T any](ctx context.Context, work func() (T, error)) (zero T, _ error) {
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return result, err
	case <-time.After(grace):
		return zero, AbandonedError{context.Cause(ctx)}
	}
}
