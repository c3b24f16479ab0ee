package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"example.com/bootstrap/internal/manifest"
)

// View is what a watch shows now. Its objects are shared, so don't change them. A CRD has no schemas.
type View struct {
	Objects []*unstructured.Unstructured
	// Last is the final state of the named object, if the watch saw it deleted.
	Last *unstructured.Unstructured
	// Changed closes at the next change. It is nil where the user may not watch, and must poll.
	Changed <-chan struct{}
}

// Object gives the named object, or nil.
func (v View) Object() *unstructured.Unstructured {
	if len(v.Objects) == 0 {
		return nil
	}
	return v.Objects[0]
}

func (r *Resource) watchKey(namespace, name string) watchKey {
	key := watchKey{resource: r.name, namespace: r.Scope(namespace)}
	// These kinds are too large, or too many, to list for the sake of one.
	if kind := r.Kind.GroupKind(); kind == manifest.CRD || kind == manifest.Secret || kind == manifest.ConfigMap {
		key.fields = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return key
}

// WatchFrom starts the watch of a CRD at the reply to its write, which spares both ends a list of the whole schema.
func (r *Resource) WatchFrom(reply *unstructured.Unstructured) {
	first := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*reply.DeepCopy()}}
	first.SetResourceVersion(reply.GetResourceVersion())
	r.client.watcher(r.watchKey("", reply.GetName()), first)
}

// Watch follows one object, by a watch that its whole kind shares within the namespace.
func (r *Resource) Watch(ctx context.Context, namespace, name string) (View, error) {
	key := r.watchKey(namespace, name)
	view, err := r.client.watcher(key, nil).view(ctx, types.NamespacedName{Namespace: key.namespace, Name: name})
	if !apierrors.IsForbidden(err) {
		return view, err
	}
	object, err := r.Get(ctx, namespace, name)
	if object == nil {
		return View{}, err
	}
	return View{Objects: []*unstructured.Unstructured{object}}, nil
}

// WatchAll follows the objects that match a label selector. An empty namespace means all.
func (r *Resource) WatchAll(ctx context.Context, namespace, selector string) (View, error) {
	return r.client.watcher(watchKey{resource: r.name, namespace: r.Scope(namespace), labels: selector}, nil).view(ctx, everything)
}

type watchKey struct {
	resource                  schema.GroupVersionResource
	namespace, labels, fields string
}

var everything types.NamespacedName

// watcher is the store of one reflector.
type watcher struct {
	answered chan struct{} // closed once the first list has ended, well or badly
	once     sync.Once

	mu      sync.Mutex
	err     error // of the latest list
	objects map[types.NamespacedName]*unstructured.Unstructured
	deleted map[types.NamespacedName]*unstructured.Unstructured
	// Each name has its own signal, or every event would wake every waiter.
	signals map[types.NamespacedName]chan struct{}
}

// watcher starts one if there is none yet. first, unless nil, stands in for its first list.
func (c *Client) watcher(key watchKey, first runtime.Object) *watcher {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches[key] == nil {
		w := &watcher{
			answered: make(chan struct{}),
			deleted:  map[types.NamespacedName]*unstructured.Unstructured{},
			signals:  map[types.NamespacedName]chan struct{}{},
		}
		c.watches[key] = w
		c.running.Go(func() { c.reflect(key, w, first) })
	}
	return c.watches[key]
}

// plainLists turns streaming lists off: a reflector retries those in silence, and we need the error.
type plainLists struct{}

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

func (c *Client) reflect(key watchKey, w *watcher, first runtime.Object) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if list := first; list != nil {
				first = nil
				return list, nil
			}
			// With no resourceVersion the list is at least as new as our own writes.
			options.ResourceVersion, options.LabelSelector, options.FieldSelector = "", key.labels, key.fields
			list, err := c.list(ctx, key, options)
			if err != nil {
				w.fail(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = key.labels, key.fields
			return c.watch(ctx, key, options)
		},
	}
	// client-go's own backoff grows to 30 s, which a run would lose after each fault.
	backoff := &wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Jitter: 0.3, Steps: 100, Cap: time.Second}
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, plainLists{}),
		nil, w, cache.ReflectorOptions{Backoff: backoff}).RunWithContext(c.life)
}

func (w *watcher) view(ctx context.Context, name types.NamespacedName) (View, error) {
	select {
	case <-w.answered:
	case <-ctx.Done():
		return View{}, ctx.Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.signals[name] == nil {
		w.signals[name] = make(chan struct{})
	}
	view := View{Changed: w.signals[name], Last: w.deleted[name]}
	if w.err != nil {
		return view, w.err
	}
	if name == everything {
		view.Objects = slices.SortedFunc(maps.Values(w.objects), func(a, b *unstructured.Unstructured) int {
			return manifest.IDOf(a).Compare(manifest.IDOf(b))
		})
	} else if object := w.objects[name]; object != nil {
		view.Objects = append(view.Objects, object)
	}
	return view, nil
}

// change runs edit under the lock, and wakes those who wait on the names, or all for none.
func (w *watcher) change(edit func(), names ...types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(w.signals))
	}
	for _, name := range append(names, everything) {
		if signal := w.signals[name]; signal != nil {
			close(signal)
			delete(w.signals, name)
		}
	}
	w.once.Do(func() { close(w.answered) })
}

func (w *watcher) fail(err error) { w.change(func() { w.err = err }) }

func stored(item any) (types.NamespacedName, *unstructured.Unstructured) {
	if crd, ok := item.(*apiextensionsv1.CustomResourceDefinition); ok {
		item = withoutSchemas(crd)
	}
	object := item.(*unstructured.Unstructured)
	object.SetManagedFields(nil) // Half of an object's size, and no wait reads it.
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, object
}

func (w *watcher) Add(item any) error {
	name, object := stored(item)
	w.change(func() { w.objects[name] = object }, name)
	return nil
}

func (w *watcher) Update(item any) error { return w.Add(item) }

func (w *watcher) Delete(item any) error {
	name, object := stored(item)
	w.change(func() {
		delete(w.objects, name)
		w.deleted[name] = object
	}, name)
	return nil
}

func (w *watcher) Replace(items []any, _ string) error {
	objects := make(map[types.NamespacedName]*unstructured.Unstructured, len(items))
	for _, item := range items {
		name, object := stored(item)
		objects[name] = object
	}
	w.change(func() { w.objects, w.err = objects, nil })
	return nil
}

func (w *watcher) Resync() error { return nil }
