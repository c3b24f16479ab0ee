package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
)

const (
	// A large object takes a slot for each slotBytes, up to maxSlots, so two of the largest leave room for a few urgent writes.
	// The server establishes CRDs one by one, so it does best to get the first early, not all at once.
	slotBytes = 12 << 10
	maxSlots  = parallel.Limit/2 - 2

	// maxHeadStart keeps a CNI that is stuck at a gate from holding others up.
	maxHeadStart = 500 * time.Millisecond
)

// slots bound the writes under way to parallel.Limit, and go to the most urgent task first.
type slots struct {
	mu      sync.Mutex
	taken   int
	waiting []*slotRequest // the most urgent last

	// Until headStart ends, the CRDs that are less urgent than the CNI get no slot.
	cni          *task
	headStart    context.Context
	endHeadStart context.CancelFunc
}

type slotRequest struct {
	task    *task
	granted chan struct{}
}

// weight is the number of slots that the task's write takes.
func (t *task) weight() int { return min(max(1, t.object.Desired.Size/slotBytes), maxSlots) }

// giveHeadStart lets a CNI that has to be written go before the CRDs, which would slow each of the few writes
// that lead up to it. The server can then work on the CRDs while the CNI's pods start.
func (s *slots) giveHeadStart(tasks []*task) {
	if i := slices.IndexFunc(tasks, func(t *task) bool { return t.node.IsCNI && t.isPending() }); i >= 0 {
		s.cni = tasks[i]
		s.headStart, s.endHeadStart = context.WithTimeout(context.Background(), maxHeadStart)
	}
}

// take waits until the task has its slots. After a success the caller must free them.
func (s *slots) take(ctx context.Context, t *task) error {
	if t == s.cni {
		defer s.endHeadStart()
	} else if s.cni != nil && t.is(manifest.CRD) && t.rank.chain < s.cni.rank.chain {
		<-s.headStart.Done()
	}
	return s.acquire(ctx, t)
}

// acquire is take for a request that is no write, and so has no part in the head start.
func (s *slots) acquire(ctx context.Context, t *task) error {
	request := &slotRequest{t, make(chan struct{})}
	s.update(func() {
		i, _ := slices.BinarySearchFunc(s.waiting, t, func(r *slotRequest, t *task) int { return compareUrgency(r.task, t) })
		s.waiting = slices.Insert(s.waiting, i, request)
	})
	select {
	case <-request.granted:
		return nil
	case <-ctx.Done():
	}
	s.update(func() {
		if i := slices.Index(s.waiting, request); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
		} else {
			s.taken -= t.weight() // The request was granted just as ctx ended.
		}
	})
	return ctx.Err()
}

func (s *slots) free(t *task) { s.update(func() { s.taken -= t.weight() }) }

// update runs edit under the lock, and grants the requests that then fit. No task overtakes a more urgent one.
func (s *slots) update(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	for len(s.waiting) > 0 {
		next := s.waiting[len(s.waiting)-1]
		if s.taken+next.task.weight() > parallel.Limit {
			return
		}
		s.taken, s.waiting = s.taken+next.task.weight(), s.waiting[:len(s.waiting)-1]
		close(next.granted)
	}
}
