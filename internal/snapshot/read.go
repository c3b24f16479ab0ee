package snapshot

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// query is an object to read, and the entry to fill in.
type query struct {
	id    manifest.ID
	entry *Entry
}

// listKey is what one list request covers.
type listKey struct {
	resource  *kube.Resource
	namespace string
}

// read fills in the queries' entries, by a list where many share a kind and namespace, and else one by one.
func read(ctx context.Context, client *kube.Client, queries []query) {
	var api *kube.API
	if kube.RetryBestEffort(ctx, func(ctx context.Context) (err error) { api, err = client.API(ctx); return err }) != nil {
		return
	}
	groups := map[listKey][]query{}
	for _, q := range queries {
		// Any version will do, and the manifest's may be one that this run adds.
		if resource, err := api.Resource(q.id.GroupKind().WithVersion("")); err == nil {
			key := listKey{resource, resource.Scope(q.id.Namespace)}
			groups[key] = append(groups[key], q)
		}
	}

	var reads errgroup.Group
	reads.SetLimit(maxParallelReads)
	start := func(read func(context.Context) error) {
		reads.Go(func() error { return kube.RetryBestEffort(ctx, read) })
	}
	getUnknown := func(key listKey) {
		for _, q := range groups[key] {
			if !q.entry.Known {
				start(func(ctx context.Context) error { return get(ctx, key.resource, q) })
			}
		}
	}
	var listed []listKey
	for key, group := range groups {
		if len(group) < listFrom {
			getUnknown(key)
			continue
		}
		listed = append(listed, key)
		start(func(ctx context.Context) error { return list(ctx, key, group) })
	}
	_ = reads.Wait() // What fails stays unknown.
	for _, key := range listed {
		getUnknown(key) // The list was forbidden, or had more than one page.
	}
	_ = reads.Wait()
}

func get(ctx context.Context, resource *kube.Resource, q query) (err error) {
	q.entry.Metadata, err = resource.GetMetadata(ctx, q.id.Namespace, q.id.Name)
	q.entry.Known = err == nil
	return err
}

func list(ctx context.Context, key listKey, queries []query) error {
	// One page only: among many more objects of others, single reads are cheaper.
	page, err := key.resource.Metadata(key.namespace).List(ctx, metav1.ListOptions{Limit: int64(500 + 4*len(queries))})
	if err != nil {
		return err
	}
	byName := map[string]*metav1.PartialObjectMetadata{}
	for _, item := range page.Items {
		byName[item.Name] = &item
	}
	for _, q := range queries {
		q.entry.Metadata = byName[q.id.Name]
		q.entry.Known = q.entry.Metadata != nil || page.Continue == ""
	}
	return nil
}
