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

// View is the current content of a watch. Its objects are shared with other readers, so don't modify them.
// They have no managedFields, and a CRD has no schemas.
type View struct {
	Objects []*unstructured.Unstructured
	// Last is the final state of the named object, if the watch saw it deleted.
	Last *unstructured.Unstructured
	// Changed closes at the next change. It is nil where the user may not watch, and must poll.
	Changed <-chan struct{}
}

// Object returns the object that Watch was asked for, or nil if it does not exist.
func (v View) Object() *unstructured.Unstructured {
	if len(v.Objects) == 0 {
		return nil
	}
	return v.Objects[0]
}

// watchKey returns the key of the watch that covers the named object.
func (r *Resource) watchKey(namespace, name string) watchKey {
	key := watchKey{resource: r.gvr, namespace: r.Scope(namespace)}
	// Objects of these kinds are too large, or too many, to list them all for the sake of one.
	if kind := r.Kind.GroupKind(); kind == manifest.CRD || kind == manifest.Secret || kind == manifest.ConfigMap {
		key.fields = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return key
}

// WatchFrom starts the watch of a CRD from the reply to its write. That saves the initial list, which would carry the whole schema.
func (r *Resource) WatchFrom(reply *unstructured.Unstructured) {
	firstList := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*reply.DeepCopy()}}
	firstList.SetResourceVersion(reply.GetResourceVersion())
	r.client.ensureWatcher(r.watchKey("", reply.GetName()), firstList)
}

// Watch returns the current View of one object. The first call starts a watch, which the objects of one kind and
// namespace share, and which runs until Close. For a user who may not list the kind, each call reads the object instead.
func (r *Resource) Watch(ctx context.Context, namespace, name string) (View, error) {
	key := r.watchKey(namespace, name)
	view, err := r.client.ensureWatcher(key, nil).view(ctx, types.NamespacedName{Namespace: key.namespace, Name: name})
	if !apierrors.IsForbidden(err) {
		return view, err
	}
	object, err := r.Get(ctx, namespace, name)
	if object == nil {
		return View{}, err
	}
	return View{Objects: []*unstructured.Unstructured{object}}, nil
}

// WatchAll returns the current View of the objects that match a label selector. An empty namespace means all namespaces.
func (r *Resource) WatchAll(ctx context.Context, namespace, selector string) (View, error) {
	return r.client.ensureWatcher(watchKey{resource: r.gvr, namespace: r.Scope(namespace), labels: selector}, nil).view(ctx, allObjects)
}

// watchKey identifies a watch by its resource, namespace and selectors.
type watchKey struct {
	resource                  schema.GroupVersionResource
	namespace, labels, fields string
}

// allObjects stands in for an object's name to mean every object of a watch.
var allObjects types.NamespacedName

// watcher is the store of one reflector. It keeps the objects, and wakes the readers who wait for a change.
type watcher struct {
	listed chan struct{} // closed once the first list has succeeded or failed
	once   sync.Once

	mu      sync.Mutex
	err     error // of the latest list
	objects map[types.NamespacedName]*unstructured.Unstructured
	deleted map[types.NamespacedName]*unstructured.Unstructured // the final state of each deleted object
	// signals holds the Changed channel of each name. With one channel for all, every event would wake every reader.
	signals map[types.NamespacedName]chan struct{}
}

// ensureWatcher returns the watcher for key, and starts one if there is none. firstList, unless nil, replaces its initial list request.
func (c *Client) ensureWatcher(key watchKey, firstList runtime.Object) *watcher {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers[key] == nil {
		w := &watcher{
			listed:  make(chan struct{}),
			deleted: map[types.NamespacedName]*unstructured.Unstructured{},
			signals: map[types.NamespacedName]chan struct{}{},
		}
		c.watchers[key] = w
		c.reflectors.Go(func() { c.runReflector(key, w, firstList) })
	}
	return c.watchers[key]
}

// noWatchList turns client-go's streaming lists off: a reflector retries those silently, and readers need the error.
type noWatchList struct{}

func (noWatchList) IsWatchListSemanticsUnSupported() bool { return true }

// runReflector keeps w up to date until the Client is closed.
func (c *Client) runReflector(key watchKey, w *watcher, firstList runtime.Object) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if list := firstList; list != nil {
				firstList = nil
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
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, noWatchList{}),
		nil, w, cache.ReflectorOptions{Backoff: backoff}).RunWithContext(c.watchCtx)
}

func (c *Client) list(ctx context.Context, key watchKey, options metav1.ListOptions) (runtime.Object, error) {
	if key.resource == crdResource {
		return c.crds.CustomResourceDefinitions().List(ctx, options)
	}
	return c.dynamic.Resource(key.resource).Namespace(key.namespace).List(ctx, options)
}

func (c *Client) watch(ctx context.Context, key watchKey, options metav1.ListOptions) (watch.Interface, error) {
	if key.resource == crdResource {
		return c.watchCRDs.CustomResourceDefinitions().Watch(ctx, options)
	}
	return c.watchDynamic.Resource(key.resource).Namespace(key.namespace).Watch(ctx, options)
}

// view returns the View of one name or of allObjects, once the first list has ended. The error is that of the latest list.
func (w *watcher) view(ctx context.Context, name types.NamespacedName) (View, error) {
	select {
	case <-w.listed:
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
	if name == allObjects {
		view.Objects = slices.SortedFunc(maps.Values(w.objects), func(a, b *unstructured.Unstructured) int {
			return manifest.IDOf(a).Compare(manifest.IDOf(b))
		})
	} else if object := w.objects[name]; object != nil {
		view.Objects = append(view.Objects, object)
	}
	return view, nil
}

// modify runs edit under the lock, and wakes the readers of the given names and of allObjects. With no names it wakes every reader.
func (w *watcher) modify(edit func(), names ...types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(w.signals))
	}
	for _, name := range append(names, allObjects) {
		if signal := w.signals[name]; signal != nil {
			close(signal)
			delete(w.signals, name)
		}
	}
	w.once.Do(func() { close(w.listed) })
}

func (w *watcher) fail(err error) { w.modify(func() { w.err = err }) }

// toStored converts an item from the reflector to the form in which a watcher keeps it.
func toStored(item any) (types.NamespacedName, *unstructured.Unstructured) {
	if crd, ok := item.(*apiextensionsv1.CustomResourceDefinition); ok {
		item = withoutSchemas(crd)
	}
	object := item.(*unstructured.Unstructured)
	object.SetManagedFields(nil) // They are half of an object's size, and no wait reads them.
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, object
}

// Add, Update, Delete, Replace and Resync implement the store of a cache.Reflector.
func (w *watcher) Add(item any) error {
	name, object := toStored(item)
	w.modify(func() { w.objects[name] = object }, name)
	return nil
}

func (w *watcher) Update(item any) error { return w.Add(item) }

func (w *watcher) Delete(item any) error {
	name, object := toStored(item)
	w.modify(func() {
		delete(w.objects, name)
		w.deleted[name] = object
	}, name)
	return nil
}

func (w *watcher) Replace(items []any, _ string) error {
	objects := make(map[types.NamespacedName]*unstructured.Unstructured, len(items))
	for _, item := range items {
		name, object := toStored(item)
		objects[name] = object
	}
	w.modify(func() { w.objects, w.err = objects, nil })
	return nil
}

func (w *watcher) Resync() error { return nil }
