// Package parallel bounds how many objects a run reads or writes at once.
package parallel

import "golang.org/x/sync/errgroup"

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
