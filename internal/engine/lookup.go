package engine

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// Lookup answers a chart's `lookup`. What is absent gives an empty mapping, and so does a kind that is not served yet.
func (e *Engine) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	found := map[string]any{}
	find := e.mappingOf(schema.FromAPIVersionAndKind(apiVersion, kind))
	err := e.insist(ctx, "a chart's lookup of "+kind+" "+name, func(ctx context.Context) error {
		resource, err := find(ctx)
		switch {
		case isNotServed(err):
			return nil
		case err != nil:
			return err
		case name == "":
			list, err := resource.Objects(namespace).List(ctx, metav1.ListOptions{})
			if err == nil {
				found = list.UnstructuredContent()
			}
			return err
		case resource.Namespaced && namespace == "":
			return nil
		}
		live, err := resource.Get(ctx, namespace, name)
		if live != nil {
			found = live.Object
		}
		return err
	})
	return found, err
}

// HelmHas reports whether Helm keeps a release of that name.
func (e *Engine) HelmHas(ctx context.Context, namespace, release string) (has bool, _ error) {
	find := e.mappingOf(manifest.Secret.WithVersion("v1"))
	err := e.insist(ctx, "a look at Helm's releases", func(ctx context.Context) error {
		secrets, err := find(ctx)
		if err != nil {
			return err
		}
		list, err := secrets.Metadata(namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,status notin (uninstalled,superseded),name=" + release})
		has = err == nil && len(list.Items) > 0
		return unlessOffLimits(err)
	})
	return has, err
}
