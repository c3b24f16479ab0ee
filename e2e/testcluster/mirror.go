package testcluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = time.Second
)

type watchFunc func(context.Context, metav1.ListOptions) (watch.Interface, error)

// mirror holds the live objects of one resource. It is not an informer because
// an informer backs off for a second and more, and logs to the test's stderr,
// each time a CRD is new or changed.
type mirror[T metav1.Object] struct {
	watch     watchFunc
	listeners []func(T)

	mu      sync.Mutex
	objects map[cache.ObjectName]T
}

func newMirror[T metav1.Object](watch watchFunc) *mirror[T] {
	return &mirror[T]{watch: watch, objects: map[cache.ObjectName]T{}}
}

// onChange must be called before run. The listener hears of removals too.
func (m *mirror[T]) onChange(listener func(T)) {
	m.listeners = append(m.listeners, listener)
}

func (m *mirror[T]) get(name cache.ObjectName) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	object, ok := m.objects[name]
	return object, ok
}

func (m *mirror[T]) list() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.objects))
}

func (m *mirror[T]) run(ctx context.Context) {
	for delay := firstRetry; ctx.Err() == nil; delay = min(2*delay, lastRetry) {
		if m.follow(ctx) {
			delay = firstRetry
		}
		pause(ctx, delay)
	}
}

// follow reads one watch to its end, and reports whether it brought any object.
func (m *mirror[T]) follow(ctx context.Context) (progressed bool) {
	// With no resource version, a watch begins with every object that exists.
	watcher, err := m.watch(ctx, metav1.ListOptions{})
	if err != nil {
		return false
	}
	defer watcher.Stop()
	for _, object := range m.list() {
		m.record(watch.Deleted, object)
	}
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(T)
		if !ok || event.Type == watch.Error {
			break
		}
		m.record(event.Type, object)
		progressed = true
	}
	return progressed
}

func (m *mirror[T]) record(change watch.EventType, object T) {
	m.mu.Lock()
	if change == watch.Deleted {
		delete(m.objects, cache.MetaObjectToName(object))
	} else {
		m.objects[cache.MetaObjectToName(object)] = object
	}
	m.mu.Unlock()
	for _, listener := range m.listeners {
		listener(object)
	}
}

// reconciler calls a function for each object of a mirror that changes, and
// again after an error.
type reconciler[T metav1.Object] struct {
	objects *mirror[T]
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]
}

func newReconciler[T metav1.Object](objects *mirror[T]) *reconciler[T] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](firstRetry, lastRetry)
	r := &reconciler[T]{objects: objects, queue: workqueue.NewTypedRateLimitingQueue(backoff)}
	objects.onChange(func(object T) { r.revisit(object, 0) })
	return r
}

func (r *reconciler[T]) revisit(object T, after time.Duration) {
	r.queue.AddAfter(cache.MetaObjectToName(object), after)
}

func (r *reconciler[T]) revisitAll() {
	for _, object := range r.objects.list() {
		r.revisit(object, 0)
	}
}

func (r *reconciler[T]) start(ctx context.Context, s *simulation, workers int, reconcile func(context.Context, T) error) {
	context.AfterFunc(ctx, r.queue.ShutDown)
	for range workers {
		s.routines.Go(func() {
			for {
				name, closed := r.queue.Get()
				if closed {
					return
				}
				var err error
				if object, ok := r.objects.get(name); ok {
					err = reconcile(ctx, object)
				}
				if err == nil || apierrors.IsNotFound(err) {
					r.queue.Forget(name)
				} else {
					s.log.Printf("%s: %v", name, err)
					r.queue.AddRateLimited(name)
				}
				r.queue.Done(name)
			}
		})
	}
}
