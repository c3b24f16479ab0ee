package runtest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// MemoryState is a state.Writer that keeps the records in memory, so that a test can see what a kill
// at any moment would leave recorded. Its zero value is empty, and holds the Lease.
type MemoryState struct {
	// LeaseErr is what CheckLease and AwaitLease return. Set it before the run.
	LeaseErr error

	mu    sync.Mutex
	saved record.Set
}

// Save keeps a copy of the record.
func (s *MemoryState) Save(ctx context.Context, _ *wait.Waiter, r *record.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved == nil {
		s.saved = record.Set{}
	}
	s.saved[r.Addon] = clone(r)
	return nil
}

// CheckLease returns LeaseErr.
func (s *MemoryState) CheckLease() error { return s.LeaseErr }

// AwaitLease returns LeaseErr.
func (s *MemoryState) AwaitLease(context.Context, *wait.Waiter) error { return s.LeaseErr }

// Load gives copies of the records as they were last saved.
func (s *MemoryState) Load() record.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := record.Set{}
	for addon, r := range s.saved {
		records[addon] = clone(r)
	}
	return records
}

func clone(r *record.Record) *record.Record {
	c := record.New(r.Name, r.Addon)
	c.Header = r.Header
	c.DependsOn, c.Chart.DeleteHooks = slices.Clone(r.DependsOn), slices.Clone(r.Chart.DeleteHooks)
	maps.Copy(c.Entries, r.Entries)
	return c
}
