package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/record"
)

// addonRun is one addon's part of a run.
type addonRun struct {
	*run
	*graph.Addon
	tasks  []*task
	hash   string // of all its manifests
	record *record.Record

	before, after []*task // its chart's hooks
	hasRound      bool    // they are to run

	waiter *waiter

	outcome *event.Outcome // readable once ended closes
	ended   chan struct{}

	writesEnded chan struct{}
	written     time.Time // when they did

	// doomed ends at the first permanent failure, which ends every wait of the addon.
	doomed context.Context
	doom   context.CancelFunc

	mu        sync.Mutex
	failures  []event.Failure
	blockedBy []event.Failure
	completed []*task // Jobs
}

// blockedError says that another addon's failure is in the way.
type blockedError struct{ *event.Failure }

func (e blockedError) Unwrap() error { return e.Failure }

func blocked(what, addon string) error {
	return blockedError{&event.Failure{Message: fmt.Sprintf("it waits for %s, but addon %s has failed", what, addon)}}
}

// fail records a permanent error about a node, which may be nil. Any other error is left to the deadline to explain.
func (a *addonRun) fail(n *graph.Node, err error) {
	if !isPermanent(err) {
		return
	}
	failure := about(n, asFailure(err))
	if t := a.taskOf[n]; t != nil {
		failure.Message = t.desired.Redact(failure.Message)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isBlocked := errors.AsType[blockedError](err); isBlocked {
		a.blockedBy = append(a.blockedBy, failure)
	} else {
		a.failures = append(a.failures, failure)
	}
	a.doom()
}

func (a *addonRun) install(ctx context.Context) {
	start := time.Now()
	a.waiter = a.newWaiter(ctx, a.Name)
	a.doomed, a.doom = context.WithCancel(context.Background())
	defer a.doom()

	// Its own time starts once the addons that it needs are ready.
	err := a.awaitNeeds(ctx)
	a.fail(nil, err)
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, cmp.Or(a.Stack.Timeout, a.Engine.Timeout))
	defer cancel()
	finished := false
	if err == nil {
		finished = a.converge(limited)
	}
	for _, t := range a.tasks {
		if !t.isDone() {
			close(t.done)
		}
	}
	a.waiter.close()
	a.conclude(limited, finished)
	a.clock(start, began)
	a.Emit(event.Event{Type: event.TypeAddon, Addon: a.Name, State: a.outcome.State, Failures: a.outcome.Failures})
	close(a.ended)
}

func (a *addonRun) clock(start, began time.Time) {
	end := time.Now()
	written := cmp.Or(a.written, end)
	what, longest := a.waiter.longestWait()
	a.outcome.Seconds = event.Seconds(end.Sub(start))
	a.outcome.Timings = event.Timings{Needs: event.Seconds(began.Sub(start)), Writing: event.Seconds(written.Sub(began)), Readiness: event.Seconds(end.Sub(written)), LongestWait: what, LongestWaitSeconds: event.Seconds(longest)}
}

func (a *addonRun) awaitNeeds(ctx context.Context) error {
	for _, needed := range a.addons {
		if !slices.Contains(a.Requires, needed.Addon) {
			continue
		}
		what := "addon " + needed.Name + " to be ready"
		err := a.waiter.await(ctx, gate{what: what, look: func(ctx context.Context) (sight, error) {
			select {
			case <-needed.ended:
			default:
				return sight{changed: needed.ended, cause: event.Cause{Reason: "`needs` names it"}}, nil
			}
			if !needed.outcome.Succeeded() {
				return sight{}, cmp.Or(ctx.Err(), blocked(what, needed.Name))
			}
			return opened, nil
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitsReadiness holds even under --no-wait for an addon that another one needs.
func (a *addonRun) awaitsReadiness() bool {
	return a.wait || slices.ContainsFunc(a.addons, func(other *addonRun) bool { return slices.Contains(other.Requires, a.Addon) })
}

// converge writes the addon and waits for it, and reports whether it got to the end.
func (a *addonRun) converge(ctx context.Context) bool {
	if err := a.recordIntent(ctx); err != nil {
		a.fail(nil, err)
		return false
	}
	// Each object is followed from its write on, so that a failed Job ends the waits that depend on it.
	var readiness errgroup.Group
	for _, t := range a.tasks {
		if a.awaitsReadiness() && health.HasReadiness(t.desired.Unstructured) {
			readiness.Go(func() error {
				err := a.awaitReady(ctx, t)
				a.fail(t.Node, err)
				return err
			})
		}
	}
	if a.hasRound {
		readiness.Go(func() error {
			if err := a.runHooks(ctx, a.before); err != nil {
				return err
			}
			return a.runHooks(ctx, a.after)
		})
	}
	err := a.writeAll(ctx)
	a.written = time.Now()
	close(a.writesEnded)
	if err == nil {
		a.record.Version = a.Version
		err = a.recordResults(ctx)
		a.fail(nil, err)
	}
	if err == nil && a.awaitsReadiness() {
		err = a.awaitConditions(ctx, a.waiter, a.doomed.Done(), a.WaitFor, a.Namespace, "")
		a.fail(nil, err)
	}
	err = errors.Join(err, readiness.Wait())

	// Even a failed run keeps what it has confirmed, or the next would send it all again.
	if err != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWordsLimit)
		defer cancel()
		_ = a.recordResults(ctx) // The intent that is already recorded is safe to rerun from.
		return false
	}
	a.concludeRound()
	err = a.recordResults(ctx)
	a.fail(nil, err)
	return err == nil
}

const lastWordsLimit = 2 * time.Second

func (a *addonRun) conclude(ctx context.Context, finished bool) {
	o := a.outcome
	o.Version = a.Version
	for _, t := range a.tasks {
		if t.result != "" {
			o.Counts[t.result]++
		}
	}
	slices.SortStableFunc(a.failures, compareFailures)
	slices.SortStableFunc(a.blockedBy, compareFailures)
	switch {
	case finished && a.awaitsReadiness():
		o.State, o.Message = event.Ready, a.Message
	case finished:
		o.State, o.Message = event.Applied, a.Message
	case len(a.failures) > 0:
		o.State, o.Failures = event.Failed, a.failures
	case len(a.blockedBy) > 0:
		o.State, o.Failures = event.Blocked, a.blockedBy[:1]
	case timedOut(ctx):
		o.State, o.Failures = event.Failed, a.waiter.timeouts(ctx)
	case isPermanent(context.Cause(ctx)): // The Lease is lost.
		o.State, o.Failures = event.Failed, []event.Failure{asFailure(context.Cause(ctx))}
	default:
		o.State = event.Interrupted
	}
	for _, t := range slices.Concat(a.tasks, a.hooks()) {
		if a.Release != nil {
			o.Message = t.desired.Redact(o.Message) // A chart's notes may print a password.
		}
	}
	for i, failure := range o.Failures {
		if failure.Position == nil && a.Position.File != "" {
			o.Failures[i].Position = new(event.Position(a.Position))
		}
	}
}

func compareFailures(a, b event.Failure) int {
	if a.Position == nil || b.Position == nil {
		return 0
	}
	return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line)
}
