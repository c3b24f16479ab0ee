package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/avast/retry-go/v4"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// writeAll runs attempts until every object is confirmed. Only the deadline limits their number.
func (a *addonRun) writeAll(ctx context.Context) error {
	// A permanent failure ends the pause between attempts, but not the writes under way.
	pauses, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.doomed, cancel)()

	backoff := kube.Backoff{Start: 100 * time.Millisecond, Cap: 2 * time.Second}
	return retry.Do(
		func() error {
			progressed, err := a.attempt(ctx)
			if progressed {
				backoff.StartOver()
			}
			return err
		},
		retry.Context(pauses), retry.UntilSucceeded(),
		retry.RetryIf(func(error) bool { return ctx.Err() == nil && a.doomed.Err() == nil }),
		retry.DelayType(func(_ uint, err error, _ *retry.Config) time.Duration { return backoff.Next(err) }),
		retry.OnRetry(func(_ uint, err error) {
			a.Client.Reset()
			a.tell(event.TypeRetry, a.Name, nil, "%v", err)
		}),
	)
}

// attempt is one try at the objects that are not confirmed yet.
type attempt struct {
	*addonRun
	// giveUp closes at the first error. Writes whose gates are open go on; the waits end.
	giveUp <-chan struct{}
	// tried closes when a task has had its turn in this attempt.
	tried map[*task]chan struct{}
}

// retryError is the transient error that an attempt ended on.
type retryError struct {
	message string
	cause   error
}

func (e *retryError) Error() string { return e.message }
func (e *retryError) Unwrap() error { return e.cause }

func (a *addonRun) attempt(ctx context.Context) (progressed bool, _ error) {
	patience, giveUp := context.WithCancel(a.doomed)
	defer giveUp()
	try := &attempt{addonRun: a, giveUp: patience.Done(), tried: map[*task]chan struct{}{}}
	open := slices.DeleteFunc(slices.Clone(a.tasks), (*task).isDone)
	slices.SortFunc(open, func(a, b *task) int { return compareUrgency(b, a) }) // The first to start find slots free.
	for _, t := range open {
		try.tried[t] = make(chan struct{})
	}
	errs := make([]error, len(open))
	var tasks sync.WaitGroup
	for i, t := range open {
		tasks.Go(func() {
			defer close(try.tried[t])
			if errs[i] = try.take(ctx, t); errs[i] != nil {
				a.fail(t.Node, errs[i])
				giveUp()
			}
		})
	}
	tasks.Wait()

	var worst *retryError
	for i, t := range open {
		err := errs[i]
		accepted := gate{what: "the server to accept " + t.ID.String(), node: t.Node, crowded: true}
		if err == nil {
			progressed = true
			a.waiter.resolve(accepted.what)
		}
		if err == nil || errors.Is(err, errGaveUp) || isPermanent(err) || ctx.Err() != nil {
			continue
		}
		cause := causeOf(err)
		cause.Reason = t.desired.Redact(cause.Reason)
		a.waiter.note(accepted, cause)
		// The backoff honours the longest Retry-After.
		if worst == nil || kube.RetryAfter(err) > kube.RetryAfter(worst.cause) {
			worst = &retryError{fmt.Sprintf("%s: %s", t.ID, cause.Reason), err}
		}
	}
	if worst != nil {
		return progressed, worst
	}
	return progressed, cmp.Or(errs...)
}

// take takes one object through its gates, and writes it.
func (try *attempt) take(ctx context.Context, t *task) error {
	resource, err := try.passGates(ctx, t)
	if err != nil {
		return err
	}
	return try.write(ctx, t, resource)
}

func (try *attempt) await(ctx context.Context, g gate) error {
	return try.waiter.awaitUntil(ctx, try.giveUp, g)
}

func (try *attempt) passGates(ctx context.Context, t *task) (resource *kube.Resource, err error) {
	for _, edge := range t.Edges {
		if err := try.awaitWritten(ctx, t, try.taskOf[edge.To]); err != nil {
			return nil, err
		}
	}
	// One answer of discovery can then open the gates of all an operator's CRDs.
	for _, edge := range t.Edges {
		if crd := try.taskOf[edge.To]; edge.Until == graph.Ready && crd.is(manifest.CRD) {
			if err := try.await(ctx, try.healthGate(crd, try.doctor().Judge, nil)); err != nil {
				return nil, err
			}
		}
	}
	for _, edge := range t.Edges {
		if edge.Until != graph.Written {
			if err := try.await(ctx, try.stageGate(t, edge)); err != nil {
				return nil, err
			}
		}
	}
	if err := try.await(ctx, try.kindGate(t.Node, t.GroupVersionKind(), &resource)); err != nil {
		return nil, err
	}
	if resource.Namespaced && t.ID.Namespace == "" {
		return nil, &kube.PermanentError{Message: "its kind became namespaced during the run", Advice: "run again"}
	}
	if resource.Namespaced && t.OutsideNamespace != "" {
		if err := try.await(ctx, try.namespaceGate(t.Node)); err != nil {
			return nil, err
		}
	}
	if t.OutsideServiceAccount != "" {
		return resource, try.await(ctx, try.serviceAccountGate(t.Node))
	}
	return resource, nil
}

// awaitWritten waits for this run's write of another object. Within the addon it waits out that
// object's turn, which is bounded, so that what an attempt writes doesn't hang on timing.
func (try *attempt) awaitWritten(ctx context.Context, t, first *task) error {
	if first.addon == try.addonRun && first.Phase == "" && t.Phase == "" {
		if turn := try.tried[first]; turn != nil {
			<-turn
		}
		if first.result == "" {
			return errGaveUp
		}
		return nil
	}
	what, reason := first.ID.String()+" of addon "+first.addon.Name, "it is not written yet"
	if first.Phase != "" {
		what, reason = "the "+string(first.Phase)+" hooks", "they have not ended"
	}
	return try.await(ctx, gate{what: what, node: t.Node, look: func(ctx context.Context) (sight, error) {
		switch {
		case !first.isDone():
			return sight{changed: first.done, cause: event.Cause{Reason: reason}}, nil
		case first.result == "":
			return sight{}, cmp.Or(ctx.Err(), blocked(first.ID.String(), first.addon.Name))
		}
		return opened, nil
	}})
}

// stageGate waits for a written object to come as far as an edge asks.
func (try *attempt) stageGate(t *task, edge graph.Edge) gate {
	first := try.taskOf[edge.To]
	switch {
	case edge.Until == graph.Observed:
		return try.observedGate(first)
	case edge.Until == graph.Serving && first.is(manifest.Service):
		return try.endpointGate(t.Node, first.Node)
	case edge.Until == graph.Serving:
		g := try.healthGate(first, judgeServing, nil)
		g.what, g.node = "the pod network ("+first.ID.String()+")", t.Node
		return g
	case edge.Until == graph.Established:
		return try.healthGate(first, try.doctor().Judge, nil) // The gate on the kind comes next.
	}
	return try.readyGate(first, nil)
}
