package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/bootstrap/internal/manifest"
)

const (
	// A large object takes a slot for each slotBytes. Two of the largest leave room for a few urgent writes.
	// The server establishes CRDs one by one, so it does best to get the first early, not all at once.
	slotBytes = 12 << 10
	mostSlots = parallelism/2 - 2

	// What follows a write, counted in writes.
	establishingCost = 3 // for each slot of the CRD
	podStartCost     = 100

	// mostHeadStart keeps a CNI that is stuck at a gate from holding others up.
	mostHeadStart = 500 * time.Millisecond
)

// slots bound the writes under way, and go first to the task with the longest chain behind it.
type slots struct {
	mu      sync.Mutex
	taken   int
	waiting []*slotRequest // the most urgent last

	// Until headStart ends, CRDs with a shorter chain than the leader's get no slot.
	leader       *task
	headStart    context.Context
	endHeadStart context.CancelFunc
}

// giveHeadStart lets a CNI go before the CRDs, which would slow each of the few writes that lead up to it.
// The server then has the time that its pods take to start for those.
func (s *slots) giveHeadStart(tasks []*task) {
	if i := slices.IndexFunc(tasks, func(t *task) bool { return t.IsCNI && !t.isDone() }); i >= 0 {
		s.leader = tasks[i]
		s.headStart, s.endHeadStart = context.WithTimeout(context.Background(), mostHeadStart)
	}
}

type slotRequest struct {
	*task
	granted chan struct{}
}

func (t *task) weight() int { return min(max(1, t.desired.Size/slotBytes), mostSlots) }

func compareUrgency(a, b *task) int { return cmp.Or(a.chain-b.chain, b.place-a.place) }

func (s *slots) take(ctx context.Context, t *task) error {
	if t == s.leader {
		defer s.endHeadStart()
	} else if s.leader != nil && t.is(manifest.CRD) && t.chain < s.leader.chain {
		<-s.headStart.Done()
	}
	request := &slotRequest{t, make(chan struct{})}
	s.change(func() {
		i, _ := slices.BinarySearchFunc(s.waiting, t, func(r *slotRequest, t *task) int { return compareUrgency(r.task, t) })
		s.waiting = slices.Insert(s.waiting, i, request)
	})
	select {
	case <-request.granted:
		return nil
	case <-ctx.Done():
	}
	s.change(func() {
		if i := slices.Index(s.waiting, request); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
		} else {
			s.taken -= t.weight()
		}
	})
	return ctx.Err()
}

func (s *slots) free(t *task) { s.change(func() { s.taken -= t.weight() }) }

// change runs edit under the lock, and grants what then fits. No task overtakes a more urgent one.
func (s *slots) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	for len(s.waiting) > 0 {
		next := s.waiting[len(s.waiting)-1]
		if s.taken+next.weight() > parallelism {
			return
		}
		s.taken, s.waiting = s.taken+next.weight(), s.waiting[:len(s.waiting)-1]
		close(next.granted)
	}
}

// measureChains gives each task the cost of the longest chain that starts with it.
func (r *run) measureChains() {
	var lengthen func(t *task, behind int)
	lengthen = func(t *task, behind int) {
		chain := behind + 1
		if t.is(manifest.CRD) {
			chain += establishingCost * t.weight()
		} else if manifest.MakesPods(t.ID.GroupKind()) {
			chain += podStartCost
		}
		if t.isAwaited = t.isAwaited || behind > 0; chain <= t.chain {
			return
		}
		t.chain = chain
		for _, edge := range t.Edges {
			lengthen(r.taskOf[edge.To], chain)
		}
	}
	for i, t := range r.allTasks() {
		t.place = i
		lengthen(t, 0)
	}
}
