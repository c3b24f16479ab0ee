package wait

import (
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
)

// surveyPageSize bounds the objects that a survey holds at a time for one kind and namespace.
const surveyPageSize = 500

// survey reads the nodes' objects once, and keeps only judge's verdict on each. It starts no watch.
// An object that is absent, or can't be read, has no verdict.
func survey(ctx context.Context, client *kube.Client, nodes []*graph.Node, judge func(*graph.Node, *unstructured.Unstructured) health.Verdict) map[*graph.Node]health.Verdict {
	type scope struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	groups := map[scope][]*graph.Node{}
	for _, n := range nodes {
		key := scope{n.GroupVersionKind(), n.ID.Namespace}
		groups[key] = append(groups[key], n)
	}

	var mu sync.Mutex
	var unlisted []*graph.Node
	verdicts := map[*graph.Node]health.Verdict{}
	see := func(n *graph.Node, live *unstructured.Unstructured) {
		verdict := judge(n, live)
		mu.Lock()
		defer mu.Unlock()
		verdicts[n] = verdict
	}
	_ = parallel.Each(slices.Collect(maps.Values(groups)), func(group []*graph.Node) error { // It can't fail.
		if len(group) == 1 {
			readEach(ctx, client, group, see)
			return nil
		}
		rest := readByList(ctx, client, group, see)
		mu.Lock()
		defer mu.Unlock()
		unlisted = append(unlisted, rest...)
		return nil
	})
	readEach(ctx, client, unlisted, see)
	return verdicts
}

// readByList passes the objects of one kind and namespace to see. It returns the nodes that are better read one by
// one, because the user may not list them or they are few among many.
func readByList(ctx context.Context, client *kube.Client, nodes []*graph.Node, see func(*graph.Node, *unstructured.Unstructured)) []*graph.Node {
	unseen := map[string][]*graph.Node{} // Two addons may have the same object.
	for _, n := range nodes {
		unseen[n.ID.Name] = append(unseen[n.ID.Name], n)
	}
	options := metav1.ListOptions{Limit: surveyPageSize}
	for range 1 + 4*len(nodes)/surveyPageSize {
		var page *unstructured.UnstructuredList
		err := kube.RetryBestEffort(ctx, func(ctx context.Context) error {
			resource, err := servedResource(ctx, client, nodes[0])
			if resource != nil {
				page, err = resource.Objects(nodes[0].ID.Namespace).List(ctx, options)
			}
			return err
		})
		if apierrors.IsForbidden(err) {
			break
		}
		if err != nil || page == nil {
			return nil
		}
		for _, live := range page.Items {
			for _, n := range unseen[live.GetName()] {
				see(n, &live)
			}
			delete(unseen, live.GetName())
		}
		if options.Continue = page.GetContinue(); options.Continue == "" || len(unseen) == 0 {
			return nil
		}
	}
	return slices.Concat(slices.Collect(maps.Values(unseen))...)
}

func readEach(ctx context.Context, client *kube.Client, nodes []*graph.Node, see func(*graph.Node, *unstructured.Unstructured)) {
	_ = parallel.Each(nodes, func(n *graph.Node) error { // What fails has no verdict.
		return kube.RetryBestEffort(ctx, func(ctx context.Context) error {
			resource, err := servedResource(ctx, client, n)
			if resource == nil {
				return err
			}
			live, err := resource.Get(ctx, n.ID.Namespace, n.ID.Name)
			if live != nil {
				see(n, live)
			}
			return err
		})
	})
}

// servedResource returns the client for a node's kind, in the manifest's version if that is served. It returns nil
// and no error if no version is.
func servedResource(ctx context.Context, client *kube.Client, n *graph.Node) (*kube.Resource, error) {
	resource, err := client.Resource(ctx, n.GroupVersionKind())
	if kube.IsNotServed(err) {
		resource, err = client.Resource(ctx, n.ID.GroupKind().WithVersion(""))
	}
	if kube.IsNotServed(err) {
		return nil, nil
	}
	return resource, err
}
