package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
)

const (
	// longWait is when a wait starts to say what it waits for.
	longWait     = 2 * time.Second
	repeatEvery  = 30 * time.Second
	explainLimit = 5 * time.Second
	// mostWaitsTold keeps a thousand objects with one cause from burying it.
	mostWaitsTold = 8
)

// gate is something to wait for.
type gate struct {
	what string      // completes "waiting for ...". Gates with the same words are one wait to the user.
	node *graph.Node // where in the user's files the wait comes from, if anywhere
	look func(context.Context) (sight, error)
	// explain digs for a deeper cause than a look gives. It is optional, and runs only for long waits.
	explain func(context.Context) event.Cause
	// crowded marks waits that come many at a time. Of those with one cause, the first speaks for all.
	crowded bool
}

// sight is the result of one look at a gate.
type sight struct {
	open    bool
	cause   event.Cause
	changed <-chan struct{} // nil when there is nothing to watch, and the gate must be probed
}

var opened = sight{open: true}

// errGaveUp ends a wait that its attempt has no more patience for.
var errGaveUp = errors.New("gave up waiting")

// waiter waits at one addon's gates, and tells of those that stay shut.
type waiter struct {
	engine *Engine
	addon  string
	close  func()

	mu sync.Mutex
	// A wait stays here until its gate opens, across attempts, so that its time adds up.
	shut map[string]*wait
	// The longest of the waits that are over.
	longestWhat string
	longest     time.Duration

	// The narrator's own.
	toldOfCause map[string]time.Time // for crowded waits
	toldOf      []*wait
}

type wait struct {
	gate
	since time.Time
	cause event.Cause // from the last look
	found event.Cause // from the last explanation

	// The narrator's own.
	explained, told time.Time
	said            string
}

func (e *Engine) newWaiter(ctx context.Context, addon string) *waiter {
	w := &waiter{engine: e, addon: addon, shut: map[string]*wait{}, toldOfCause: map[string]time.Time{}}
	ctx, cancel := context.WithCancel(ctx)
	var narrator sync.WaitGroup
	narrator.Go(func() { w.narrate(ctx) })
	w.close = func() {
		cancel()
		narrator.Wait()
		w.tellOfEnded(func(*wait) bool { return false })
	}
	return w
}

func (w *waiter) await(ctx context.Context, g gate) error { return w.awaitUntil(ctx, nil, g) }

// awaitUntil waits for a gate to open. It takes one whole look even when giveUp is
// closed already: otherwise an object that always fails fast would starve the others.
func (w *waiter) awaitUntil(ctx context.Context, giveUp <-chan struct{}, g gate) error {
	probe := kube.Backoff{Start: 20 * time.Millisecond, Cap: 500 * time.Millisecond}
	for {
		seen, err := g.look(ctx)
		switch {
		case err == nil && seen.open, isPermanent(err):
			w.resolve(g.what)
			return err
		case ctx.Err() != nil:
			w.note(g, event.Cause{})
			return ctx.Err()
		case err != nil:
			seen.cause = causeOf(err)
			if apierrors.IsNotFound(err) {
				w.engine.Client.Reset() // The address came from a stale mapping.
			}
		}
		w.note(g, seen.cause)
		// Even a watched gate is looked at now and then: its verdict may rest on a second object.
		delay := longWait
		if seen.changed == nil || err != nil {
			delay = probe.Next(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return errGaveUp
		case <-seen.changed:
		case <-time.After(delay):
		}
	}
}

// insist repeats work until it succeeds or fails for good.
func (w *waiter) insist(ctx context.Context, what string, work func(context.Context) error) error {
	return w.await(ctx, gate{what: what, look: func(ctx context.Context) (sight, error) { return opened, work(ctx) }})
}

func causeOf(err error) event.Cause {
	return event.Cause{Reason: kube.Describe(err), Advice: kube.Advice(err)}
}

func (w *waiter) note(g gate, cause event.Cause) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shut[g.what] == nil {
		w.shut[g.what] = &wait{gate: g, since: time.Now()}
	}
	if cause.Reason != "" {
		w.shut[g.what].cause = cause
	}
}

func (w *waiter) resolve(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.measure(w.shut[what])
	delete(w.shut, what)
}

func (w *waiter) measure(x *wait) {
	if x != nil && time.Since(x.since) > w.longest {
		w.longestWhat, w.longest = x.what, time.Since(x.since)
	}
}

// longestWait also counts the waits that never ended.
func (w *waiter) longestWait() (string, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, x := range w.shut {
		w.measure(x)
	}
	return w.longestWhat, w.longest
}

func (w *waiter) isShut(x *wait) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.shut[x.what] == x
}

// pending lists the waits, oldest first, but those that can name a root cause before all others.
func (w *waiter) pending() []*wait {
	w.mu.Lock()
	defer w.mu.Unlock()
	rank := func(x *wait) int {
		if x.explain != nil {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(w.shut), func(a, b *wait) int {
		return cmp.Or(rank(a)-rank(b), a.since.Compare(b.since), cmp.Compare(a.what, b.what))
	})
}

// explain falls back on its last finding where the server is too slow for a new one.
func (w *waiter) explain(ctx context.Context, x *wait) event.Cause {
	var found event.Cause
	if x.explain != nil {
		found = x.explain(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil || x.found.Reason == "" {
		x.found = found
	}
	if x.found.Reason != "" {
		return x.found
	}
	return x.cause
}

func (w *waiter) narrate(ctx context.Context) {
	ticker := time.NewTicker(longWait / 8)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		w.tellOfEnded(w.isShut)
		waits := slices.DeleteFunc(w.pending(), func(x *wait) bool { return time.Since(x.since) < longWait })
		for _, x := range waits[:min(len(waits), mostWaitsTold)] {
			// Explaining takes requests, so it grows rarer as the wait goes on.
			if time.Since(x.explained) > min(max(time.Since(x.since)/10, time.Second), 5*time.Second) {
				w.tellOf(ctx, x)
			}
		}
	}
}

func (w *waiter) tellOf(ctx context.Context, x *wait) {
	limited, cancel := context.WithTimeout(ctx, explainLimit)
	defer cancel()
	cause := w.explain(limited, x)
	x.explained = time.Now()
	said := fmt.Sprint(cause.Reason, len(cause.Log) > 0)
	if !w.isShut(x) || ctx.Err() != nil || (said == x.said && time.Since(x.told) < repeatEvery) {
		return
	}
	if x.crowded {
		if time.Since(w.toldOfCause[said]) < repeatEvery {
			return
		}
		w.toldOfCause[said] = time.Now()
	}
	if said == x.said {
		cause.Log, cause.Advice = nil, "" // Only a sign of life.
	}
	if x.told.IsZero() {
		w.toldOf = append(w.toldOf, x)
	}
	x.said, x.told = said, time.Now()
	w.engine.Emit(event.Event{Type: event.TypeWaiting, Addon: w.addon, Wait: x.what, Message: "waiting for " + x.what, Cause: cause})
}

// tellOfEnded is the narrator's job, so that the end of a wait is never told before its start.
func (w *waiter) tellOfEnded(goesOn func(*wait) bool) {
	w.toldOf = slices.DeleteFunc(w.toldOf, func(x *wait) bool {
		if goesOn(x) {
			return false
		}
		delete(w.toldOfCause, x.said) // The next of its crowd may speak.
		w.engine.Emit(event.Event{Type: event.TypeWaited, Addon: w.addon, Wait: x.what})
		return true
	})
}

func timedOut(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// timeouts turns the waits that a deadline has ended into failures, at least one, with fresh causes.
func (w *waiter) timeouts(ctx context.Context) []event.Failure {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainLimit)
	defer cancel()
	waits := w.pending()
	if len(waits) == 0 {
		return []event.Failure{{Message: "timed out with requests still under way", Cause: event.Cause{Advice: "raise the timeout"}}}
	}
	var failures []event.Failure
	for _, x := range waits[:min(len(waits), mostWaitsTold)] {
		failures = append(failures, about(x.node, event.Failure{Message: "timed out waiting for " + x.what, Cause: w.explain(ctx, x)}))
	}
	if more := len(waits) - len(failures); more > 0 {
		failures = append(failures, event.Failure{Message: fmt.Sprintf("and %d more waits", more)})
	}
	return failures
}
