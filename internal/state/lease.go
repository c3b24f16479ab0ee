package state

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
	// writeWindow is how long after a renewal a write may start. It ends well before the Lease does,
	// to leave time for the writes under way.
	writeWindow    = 10 * time.Second
	renewEvery     = 2 * time.Second
	retryEvery     = 200 * time.Millisecond
	peekTimeout    = time.Second
	releaseTimeout = 3 * time.Second
)

// ErrLapsed says that the Lease has not been renewed in time, so another run may be about to take it.
var ErrLapsed = errors.New("writes are paused until the Lease is renewed")

// lease is one run's handle on the config's Lease object.
type lease struct {
	store *Store
	lock  *resourcelock.LeaseLock

	// peeked is what peek saw, until tryAcquire has used it.
	peeked *leaseView
	// isFirst says that peek found no Lease, and that this run then created it at its first try, in a namespace that existed.
	isFirst bool

	// stopRenewing is nil until the Lease is held. renewalEnded closes once it has had its effect.
	stopRenewing context.CancelFunc
	renewalEnded chan struct{}

	mu      sync.Mutex
	renewed time.Time
	lost    error
	changed chan struct{} // closed and replaced whenever renewed or lost changes
}

// leaseView is the Lease as one read saw it.
type leaseView struct {
	absent bool
	holder string // another run that holds it, or ""
}

func newLease(s *Store) *lease {
	host, _ := os.Hostname()
	identity := fmt.Sprintf("%s pid %d (%s)", host, os.Getpid(), rand.Text()[:6])
	return &lease{store: s, changed: make(chan struct{}), lock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: s.Namespace, Name: "bootstrap." + s.Name},
		Client:     s.Client.Typed.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}
}

// peek reads the Lease ahead of tryAcquire. A holder or an error is left for tryAcquire to find again and report.
func (l *lease) peek(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	l.peeked = nil
	if view, err := l.read(ctx); err == nil && view.holder == "" {
		l.peeked = &view
	}
}

// tryAcquire takes the Lease and keeps renewing it, or names its holder. onLost is called if another run takes it later.
//
// meanwhile runs beside the write that takes the Lease. That write fails if another run has held the Lease
// since it was seen free, so after a success whatever meanwhile has read is as good as read under the Lease.
func (l *lease) tryAcquire(ctx context.Context, onLost func(error), meanwhile func()) (holder string, err error) {
	var view leaseView
	wasPeeked := l.peeked != nil
	if wasPeeked {
		view, l.peeked = *l.peeked, nil
	} else if view, err = l.read(ctx); err != nil || view.holder != "" {
		return view.holder, err
	}
	var reading sync.WaitGroup
	reading.Go(meanwhile)
	defer reading.Wait()

	createdNamespace := false
	if view.absent {
		createdNamespace, err = l.create(ctx)
	} else {
		err = l.write(ctx, l.lock.Update)
	}
	if err != nil {
		return "", l.store.explainForbidden(err)
	}
	l.isFirst = wasPeeked && view.absent && !createdNamespace

	// The renewal outlives an interrupt, so that the record can still be saved.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stopRenewing, l.renewalEnded = stop, make(chan struct{})
	go l.keepRenewing(renewing, onLost)
	return "", nil
}

func (l *lease) read(ctx context.Context) (leaseView, error) {
	switch current, _, err := l.lock.Get(ctx); {
	case kube.IsObjectNotFound(err):
		return leaseView{absent: true}, nil
	case err != nil:
		return leaseView{}, l.store.explainForbidden(err)
	case l.isHeldByOther(current):
		return leaseView{holder: current.HolderIdentity}, nil
	}
	return leaseView{}, nil
}

// isHeldByOther goes by the server's clock, as every holder does, so machines need not agree on the time.
func (l *lease) isHeldByOther(current *resourcelock.LeaderElectionRecord) bool {
	expires := current.RenewTime.Add(time.Duration(current.LeaseDurationSeconds) * time.Second)
	return current.HolderIdentity != "" && current.HolderIdentity != l.lock.Identity() && l.store.Client.ServerTime().Before(expires)
}

// create makes the Lease, held by this run, and first the state namespace if that is missing.
func (l *lease) create(ctx context.Context) (createdNamespace bool, _ error) {
	if err := l.write(ctx, l.lock.Create); !apierrors.IsNotFound(err) {
		return false, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.store.Namespace}}
	if _, err := l.store.Client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return false, err
	}
	return true, l.write(ctx, l.lock.Create)
}

// write names this run as the holder from now on. send is the lock's Create or Update.
func (l *lease) write(ctx context.Context, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	started, now := time.Now(), metav1.NewTime(l.store.Client.ServerTime())
	err := send(ctx, resourcelock.LeaderElectionRecord{
		HolderIdentity: l.lock.Identity(), LeaseDurationSeconds: int(leaseDuration / time.Second), AcquireTime: now, RenewTime: now,
	})
	if err == nil {
		l.update(func() { l.renewed = started })
	}
	return err
}

// update runs edit under the mutex, and wakes whoever waits for a change.
func (l *lease) update(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *lease) keepRenewing(ctx context.Context, onLost func(error)) {
	defer close(l.renewalEnded)
	for delay := renewEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		attempt, cancel := context.WithTimeout(ctx, writeWindow)
		err := l.ifStillHeld(attempt, func() error { return l.write(attempt, l.lock.Update) })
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

// ifStillHeld reads the Lease, and calls write only if it still names this run. Otherwise the Lease is lost for good.
func (l *lease) ifStillHeld(ctx context.Context, write func() error) error {
	current, _, err := l.lock.Get(ctx)
	lost := &kube.PermanentError{Message: "this run lost its Lease " + l.lock.Describe(), Advice: "run again"}
	switch {
	case kube.IsObjectNotFound(err):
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

// check returns nil if a write is safe now, and a channel that closes when the answer may have changed.
func (l *lease) check() (<-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Round(0) reads the wall clock too, as the monotonic one stands still while a machine is suspended.
	if l.lost == nil && max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) > writeWindow {
		return l.changed, ErrLapsed
	}
	return l.changed, l.lost
}

// awaitSafe waits while the Lease has lapsed. It returns nil once a write is safe, and an error if the Lease is lost.
func (l *lease) awaitSafe(ctx context.Context) error {
	for {
		changed, err := l.check()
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

// release frees the Lease, even when ctx has ended. If it can't do so soon, the Lease runs out by itself.
func (l *lease) release(ctx context.Context) {
	wasHeld := l.stopRenewing != nil
	if wasHeld {
		l.stopRenewing()
		<-l.renewalEnded
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	free := func() error { return l.lock.Update(ctx, resourcelock.LeaderElectionRecord{LeaseDurationSeconds: 1}) }
	// The lock writes over the version that it last saw, which is ours unless the Lease is lost. That spares a read.
	if _, err := l.check(); wasHeld && err == nil && free() == nil {
		return
	}
	// Even a Lease that never seemed held may be ours, if the reply to the write that took it was lost.
	for backoff := (kube.Backoff{Start: 10 * time.Millisecond, Cap: retryEvery}); ; {
		err := l.ifStillHeld(ctx, free)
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
