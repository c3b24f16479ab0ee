// Package parallel bounds how many objects a run reads or writes at once.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Limit is the greatest number of objects that are worked on at once.
const Limit = 32

// Each calls work for every item, Limit at a time, and returns the first error once all calls have ended.
func Each[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(Limit)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}

// Bound holds several calls of Each to one Limit. The nil Bound limits nothing.
type Bound chan struct{}

// NewBound makes a Bound with Limit places.
func NewBound() Bound { return make(Bound, Limit) }

// Do waits for a place, and calls work. work must not wait for another place, or for anything that needs one.
func (b Bound) Do(ctx context.Context, work func() error) error {
	if b == nil {
		return work()
	}
	select {
	case b <- struct{}{}:
		defer func() { <-b }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
