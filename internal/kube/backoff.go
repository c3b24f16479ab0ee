package kube

import (
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Backoff is a jittered delay that grows from Start to Cap.
type Backoff struct {
	Start, Cap time.Duration
	current    time.Duration
}

// Next gives the delay before the next try. It is never shorter than the server asked for in err.
func (b *Backoff) Next(err error) time.Duration {
	b.current = min(max(b.Start, b.current*3/2), b.Cap)
	return max(b.current*3/4+rand.N(b.current/2), RetryAfter(err))
}

// RetryAfter is the delay that the server asked for in an error, or 0.
func RetryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// StartOver goes back to the shortest delay.
func (b *Backoff) StartOver() { b.current = 0 }
