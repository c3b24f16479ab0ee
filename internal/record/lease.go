package record

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"example.com/bootstrap/internal/kube"
)

const (
	leaseDuration = 15 * time.Second
	// writeWindow ends well before the Lease does, to leave time for the writes under way.
	writeWindow  = 10 * time.Second
	renewEvery   = 2 * time.Second
	retryEvery   = 200 * time.Millisecond
	peekLimit    = time.Second
	releaseLimit = 3 * time.Second
)

// Lease keeps two runs of one config apart.
type Lease struct {
	store *Store
	lock  *resourcelock.LeaseLock

	// seenFree is how to take the Lease as a peek saw it, and nil once that is tried.
	seenFree func(context.Context) error
	isNew    bool

	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	renewed time.Time
	lost    error
	changed chan struct{}
}

// PeekAtLease spares the next Lease its first read. However old the peek, the write that takes the Lease checks it.
func (s *Store) PeekAtLease(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, peekLimit)
	defer cancel()
	l := s.NewLease()
	l.isNew = false
	l.seenFree, _, _ = l.look(ctx) // TryAcquire reads again, and tells of a holder or an error.
	s.peeked = l
}

// SeemsNew reports whether the peek found no Lease at all, as before a config's first run.
func (s *Store) SeemsNew() bool { return s.peeked != nil && s.peeked.isNew }

// IsNew reports whether the Lease was created on the word of the peek, in a namespace that was there.
// No other run has then written since the peek.
func (l *Lease) IsNew() bool { return l.isNew }

// NewLease prepares the config's Lease, not yet held.
func (s *Store) NewLease() *Lease {
	if l := s.peeked; l != nil {
		s.peeked = nil
		return l
	}
	host, _ := os.Hostname()
	identity := fmt.Sprintf("%s pid %d (%s)", host, os.Getpid(), rand.Text()[:6])
	return &Lease{store: s, changed: make(chan struct{}), lock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: s.Namespace, Name: "bootstrap." + s.Name},
		Client:     s.Client.Typed.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}
}

// TryAcquire takes the Lease and keeps renewing it, or names its holder. onLost is called if another run takes it.
//
// meanwhile runs beside the write that takes it. That write fails if another run has held the Lease
// since we saw it free, so after a success what meanwhile has read is as good as read under the Lease.
func (l *Lease) TryAcquire(ctx context.Context, onLost func(error), meanwhile func()) (holder string, err error) {
	take := l.seenFree
	if l.seenFree = nil; take == nil {
		take, holder, err = l.look(ctx)
		if l.isNew = false; take == nil {
			return holder, err
		}
	}
	var reading sync.WaitGroup
	reading.Go(meanwhile)
	defer reading.Wait()
	if err := take(ctx); err != nil {
		return "", l.store.explain(err)
	}
	// It outlives an interrupt, so that the record can still be saved.
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop, l.stopped = stop, make(chan struct{})
	go l.keep(keeping, onLost)
	return "", nil
}

// look reads the Lease. It gives the write that takes it, or else its holder.
func (l *Lease) look(ctx context.Context) (take func(context.Context) error, holder string, _ error) {
	switch current, _, err := l.lock.Get(ctx); {
	case kube.IsGone(err):
		l.isNew = true
		return l.create, "", nil
	case err != nil:
		return nil, "", l.store.explain(err)
	case l.isHeldByOther(current):
		return nil, current.HolderIdentity, nil
	}
	return func(ctx context.Context) error { return l.write(ctx, l.lock.Update) }, "", nil
}

// isHeldByOther goes by the server's clock, as every holder does, so machines need not agree on the time.
func (l *Lease) isHeldByOther(current *resourcelock.LeaderElectionRecord) bool {
	expires := current.RenewTime.Add(time.Duration(current.LeaseDurationSeconds) * time.Second)
	return current.HolderIdentity != "" && current.HolderIdentity != l.lock.Identity() && l.store.Client.ServerTime().Before(expires)
}

func (l *Lease) create(ctx context.Context) error {
	err := l.write(ctx, l.lock.Create)
	if !apierrors.IsNotFound(err) {
		return err
	}
	l.isNew = false
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.store.Namespace}}
	if _, err := l.store.Client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return l.write(ctx, l.lock.Create)
}

func (l *Lease) write(ctx context.Context, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	started, now := time.Now(), metav1.NewTime(l.store.Client.ServerTime())
	err := send(ctx, resourcelock.LeaderElectionRecord{
		HolderIdentity: l.lock.Identity(), LeaseDurationSeconds: int(leaseDuration / time.Second), AcquireTime: now, RenewTime: now,
	})
	if err == nil {
		l.update(func() { l.renewed = started })
	}
	return err
}

func (l *Lease) update(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Lease) keep(ctx context.Context, onLost func(error)) {
	defer close(l.stopped)
	for delay := renewEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		attempt, cancel := context.WithTimeout(ctx, writeWindow)
		err := l.whileHolding(attempt, func() error { return l.write(attempt, l.lock.Update) })
		cancel()
		if kube.IsPermanent(err) {
			l.update(func() { l.lost = err })
			onLost(err)
			return
		}
		if delay = renewEvery; err != nil {
			delay = retryEvery
		}
	}
}

// whileHolding runs a write that goes through only if nobody has touched the Lease since we held it.
func (l *Lease) whileHolding(ctx context.Context, write func() error) error {
	current, _, err := l.lock.Get(ctx)
	lost := &kube.PermanentError{Message: "this run lost its Lease " + l.lock.Describe(), Advice: "run again"}
	switch {
	case kube.IsGone(err):
		lost.Message += ", which was deleted"
		return lost
	case err != nil:
		return err
	case current.HolderIdentity == l.lock.Identity():
		return write()
	case current.HolderIdentity != "":
		lost.Message += " to " + current.HolderIdentity
	}
	return lost
}

// Guard returns once a write is safe. While renewal fails it waits, and if the Lease is lost it says so.
func (l *Lease) Guard(ctx context.Context) error {
	for {
		changed, err := l.Check()
		if !errors.Is(err, ErrLapsed) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

// ErrLapsed says that another run may be about to take the Lease.
var ErrLapsed = errors.New("writes are paused until the Lease is renewed")

// Check says whether a write is safe now, and gives a signal for when that may have changed.
func (l *Lease) Check() (<-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Round(0) reads the wall clock too, as the monotonic one stands still while a machine is suspended.
	if l.lost == nil && max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) > writeWindow {
		return l.changed, ErrLapsed
	}
	return l.changed, l.lost
}

// Release frees the Lease. If it can't do so soon, the Lease runs out by itself.
func (l *Lease) Release(ctx context.Context) {
	if l.stop != nil {
		l.stop()
		<-l.stopped
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
	defer cancel()
	free := func() error { return l.lock.Update(ctx, resourcelock.LeaderElectionRecord{LeaseDurationSeconds: 1}) }
	// The lock writes over the version that it last saw, which is ours unless the Lease is lost. That spares a read.
	if _, err := l.Check(); l.stop != nil && err == nil && free() == nil {
		return
	}
	for backoff := (kube.Backoff{Start: 10 * time.Millisecond, Cap: retryEvery}); ; {
		err := l.whileHolding(ctx, free)
		if err == nil || kube.IsPermanent(err) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Next(nil)):
		}
	}
}
