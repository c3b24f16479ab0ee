package state

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

var leaseRef = ct.InNamespace(ct.Leases, "bootstrap.demo")

func expectHolder(e *runtest.Env, want string) {
	e.T.Helper()
	if got := manifest.Text(e.Get(leaseRef).Object, "spec", "holderIdentity"); got != want {
		e.T.Fatalf("the Lease is held by %q, want %q", got, want)
	}
}

func identityOf(lock *Lock) string { return lock.lease.lock.Identity() }

func TestTwoLocksTakeTurnsAndTheSecondSeesTheFirstsRecord(t *testing.T) {
	e := runtest.New(t)
	other := runtest.On(e.Env)
	first, second := storeOf(e).NewLock(), storeOf(other).NewLock()
	second.Peek(t.Context()) // The peek is stale by the time that it is used.
	ctx, _ := acquire(e, first)

	var waiting sync.WaitGroup
	defer waiting.Wait()
	waiting.Go(func() {
		_, records, err := second.Acquire(t.Context(), other.Runner)
		if err != nil || records["app"] == nil || second.IsFirstRun() {
			t.Errorf("the second Lock gives %v, %v; first run: %t", records, err, second.IsFirstRun())
		}
		second.Release(t.Context())
	})
	e.Eventually("the report of the wait", func() bool { return len(other.Events.Of(event.TypeWaiting)) > 0 })
	if got := other.Events.Of(event.TypeWaiting)[0]; got.Wait != "the Lease" || got.Reason != "another run holds it: "+identityOf(first) {
		t.Errorf("got %+v", got)
	}
	if err := first.Save(ctx, e.Waiter("app"), recordOf("demo", 1)); err != nil {
		t.Error(err)
	}
	first.Release(ctx)
}

func TestExpiredLeaseIsTaken(t *testing.T) {
	e := runtest.New(t)
	renewed := time.Now().Add(-time.Minute).UTC().Format(metav1.RFC3339Micro)
	e.Create(ct.Object("coordination.k8s.io/v1", "Lease", leaseRef.Name, `spec: {holderIdentity: killed, leaseDurationSeconds: 15, renewTime: "`+renewed+`"}`))
	lock := storeOf(e).NewLock()
	acquire(e, lock)
	expectHolder(e, identityOf(lock))
}

func TestLostLeaseEndsTheContextAndEveryWrite(t *testing.T) {
	for want, lose := range map[string]func(*runtest.Env){
		"to another run":    func(e *runtest.Env) { e.Patch("someone", leaseRef, "spec: {holderIdentity: another run}") },
		"which was deleted": func(e *runtest.Env) { e.Delete(leaseRef) },
	} {
		t.Run(want, func(t *testing.T) {
			e := runtest.New(t)
			lock := storeOf(e).NewLock()
			ctx, _ := acquire(e, lock)
			lose(e)
			e.Eventually("the end of the context", func() bool { return ctx.Err() != nil })
			w := e.Waiter("app")
			for _, err := range []error{context.Cause(ctx), lock.CheckLease(), lock.AwaitLease(t.Context(), w), lock.Save(t.Context(), w, recordOf("demo", 1))} {
				if err == nil || !strings.HasPrefix(err.Error(), "this run lost its Lease") || !strings.HasSuffix(err.Error(), want) {
					t.Errorf("got %v", err)
				}
			}
			e.ExpectLines("the writes", secretWrites(e))
		})
	}
}

func TestReleaseSparesALeaseThatAnotherRunHasJustTaken(t *testing.T) {
	e := runtest.New(t)
	lock := storeOf(e).NewLock()
	ctx, _ := acquire(e, lock)
	e.Patch("someone", leaseRef, "spec: {holderIdentity: another run}")
	lock.Release(ctx)
	expectHolder(e, "another run")
}

func TestLapsedLeasePausesWritesUntilItIsRenewed(t *testing.T) {
	e := runtest.New(t)
	lock := storeOf(e).NewLock()
	ctx, _ := acquire(e, lock)
	isLease := func(r testcluster.Request) bool { return r.Resource == "leases" }
	resume := e.Hold(isLease)
	lock.lease.update(func() { lock.lease.renewed = time.Now().Add(-2 * writeWindow) })
	if err := lock.CheckLease(); !errors.Is(err, ErrLapsed) {
		t.Errorf("got %v", err)
	}

	w, results := e.Waiter("app"), make(chan error, 2)
	go func() { results <- lock.Save(ctx, w, recordOf("demo", 1)) }()
	go func() { results <- lock.AwaitLease(ctx, w) }()
	e.Eventually("the report of the wait", func() bool { return len(e.Events.Of(event.TypeWaiting)) > 0 })
	e.ExpectLines("the writes", secretWrites(e))
	resume()
	ct.Must(t, errors.Join(<-results, <-results))
	e.ExpectLines("the writes", secretWrites(e), "patch bootstrap.demo.app.0")
}

func TestRecordIsSavedAndTheLeaseFreedAfterCancellation(t *testing.T) {
	e := runtest.New(t)
	parent, cancel := context.WithCancel(t.Context())
	defer cancel()
	lock := storeOf(e).NewLock()
	ctx, _, err := lock.Acquire(parent, e.Runner)
	ct.Must(t, err)
	cancel()

	flush, stop := FlushContext(ctx)
	defer stop()
	ct.Must(t, lock.Save(flush, e.Waiter("app"), recordOf("demo", 1)))
	expectHolder(e, identityOf(lock))
	lock.Release(ctx)
	expectHolder(e, "")
}

func TestLeaseIsFreedIfAcquireIsCancelledBeforeTheReply(t *testing.T) {
	e := runtest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "create" {
			next.ServeHTTP(httptest.NewRecorder(), req)
			cancel()
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, req)
	})
	if _, _, err := storeOf(e).NewLock().Acquire(ctx, e.Runner); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	expectHolder(e, "")
}

func TestFirstRunIsKnownOnlyIfNothingHappenedSinceThePeek(t *testing.T) {
	anotherRun := func(e *runtest.Env) {
		lock := storeOf(e).NewLock()
		ctx, _ := acquire(e, lock)
		lock.Release(ctx)
	}
	for name, c := range map[string]struct {
		beforePeek, afterPeek func(*runtest.Env)
		namespace             string
		seems, is             bool
	}{
		"a first run":      {namespace: "$N", seems: true, is: true},
		"a later run":      {namespace: "$N", beforePeek: anotherRun},
		"a run in between": {namespace: "$N", afterPeek: anotherRun, seems: true},
		"a new namespace":  {namespace: "$N-new", seems: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := runtest.New(t)
			store := storeOf(e)
			store.Namespace = e.Expand(c.namespace)
			lock := store.NewLock()
			if c.beforePeek != nil {
				c.beforePeek(e)
			}
			e.Eventually("a peek within its time limit", func() bool { lock.Peek(t.Context()); return lock.lease.peeked != nil })
			seems := lock.SeemsFirstRun()
			if c.afterPeek != nil {
				c.afterPeek(e)
			}
			acquire(e, lock)
			if seems != c.seems || lock.IsFirstRun() != c.is {
				t.Fatalf("it seems a first run: %t; it is one: %t", seems, lock.IsFirstRun())
			}
			e.ExpectField(ct.Ref{Resource: ct.Leases, Namespace: c.namespace, Name: leaseRef.Name}, identityOf(lock), "spec", "holderIdentity")
		})
	}
}
