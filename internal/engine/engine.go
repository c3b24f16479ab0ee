// Package engine runs a graph against a cluster: gates, attempts, retry, readiness and removal. It emits events.
package engine

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
)

// parallelism bounds the objects that are read or written at once.
const parallelism = 32

// Engine works on one cluster.
type Engine struct {
	Client *kube.Client
	// Emit is called from many goroutines.
	Emit func(event.Event)
	// Timeout limits each addon that has no timeout of its own, and each step around them.
	Timeout time.Duration
}

// step runs work under the time limit, and tells of its long waits.
func (e *Engine) step(ctx context.Context, addon string, work func(context.Context, *waiter) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	w := e.newWaiter(ctx, addon)
	defer w.close()
	err := work(ctx, w)
	if err == nil || isPermanent(err) || ctx.Err() == nil {
		return err
	}
	if !timedOut(ctx) {
		return context.Cause(ctx)
	}
	return &w.timeouts(ctx)[0]
}

// insist is a step that repeats work until it succeeds or fails for good.
func (e *Engine) insist(ctx context.Context, what string, work func(context.Context) error) error {
	return e.step(ctx, "", func(ctx context.Context, w *waiter) error { return w.insist(ctx, what, work) })
}

func (e *Engine) doctor() health.Diagnoser { return health.Diagnoser{Client: e.Client.Typed} }

func (e *Engine) tell(kind event.Type, addon string, object *event.Object, format string, args ...any) {
	e.Emit(event.Event{Type: kind, Addon: addon, Object: object, Message: fmt.Sprintf(format, args...)})
}

// mapping finds a kind's client, and asks discovery again only while the kind is missing.
type mapping func(context.Context) (*kube.Resource, error)

func (e *Engine) mappingOf(kind schema.GroupVersionKind) mapping {
	return e.mappingBy(func(api *kube.API) (*kube.Resource, error) { return api.Resource(kind) })
}

func (e *Engine) mappingBy(find func(*kube.API) (*kube.Resource, error)) mapping {
	// Any answer since the last miss will do, so that many waiters share one request.
	lastMiss := time.Now()
	return func(ctx context.Context) (*kube.Resource, error) {
		api, err := e.Client.APIWith(ctx, lastMiss, func(api *kube.API) bool {
			_, err := find(api)
			return err == nil
		})
		if err != nil {
			return nil, err
		}
		resource, err := find(api)
		if err != nil {
			lastMiss = time.Now()
		}
		return resource, err
	}
}

// inParallel calls work for every item, and returns the first error once all have ended.
func inParallel[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
