package kube

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/avast/retry-go/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Backoff is a jittered delay that grows from Start to Cap.
type Backoff struct {
	Start, Cap time.Duration
	current    time.Duration
}

// Next returns the delay before the next attempt. The delay is never shorter than RetryAfter(err).
func (b *Backoff) Next(err error) time.Duration {
	b.current = min(max(b.Start, b.current*3/2), b.Cap)
	return max(b.current*3/4+rand.N(b.current/2), RetryAfter(err))
}

// RetryAfter returns the delay that the server asked for in an error, or 0.
func RetryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// Reset resets the delay to Start.
func (b *Backoff) Reset() { b.current = 0 }

// BestEffortTimeout limits a read that a run can do without. A kind that can't be read, as when its
// conversion webhook is down, must not hold up the run that may repair it.
const BestEffortTimeout = 5 * time.Second

// RetryBestEffort retries a read that the run can do without, a few times and for BestEffortTimeout at most.
// It does not retry a permanent error or a 404.
func RetryBestEffort(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, BestEffortTimeout)
	defer cancel()
	backoff := Backoff{Start: 20 * time.Millisecond, Cap: 200 * time.Millisecond}
	return retry.Do(func() error { return read(ctx) },
		retry.Context(ctx), retry.Attempts(8), retry.LastErrorOnly(true),
		retry.RetryIf(func(err error) bool { return !IsPermanent(err) && !apierrors.IsNotFound(err) }),
		retry.DelayType(func(_ uint, err error, _ *retry.Config) time.Duration { return backoff.Next(err) }))
}
