package kube

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// ConfirmKindIsGone looks for a CRD or APIService that would serve a kind which discovery doesn't list, since
// discovery can lag or fail. For as long as one exists it returns an error, which wraps notServed.
func (c *Client) ConfirmKindIsGone(ctx context.Context, kind schema.GroupKind, notServed error) error {
	for _, definer := range []schema.GroupKind{manifest.CRD, manifest.APIService} {
		resource, err := c.Finder(definer.WithVersion("v1"))(ctx)
		if err != nil {
			return err
		}
		list, err := resource.Metadata("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			// Both are named PLURAL.GROUP or VERSION.GROUP.
			if _, group, _ := strings.Cut(item.Name, "."); group != kind.Group {
				continue
			}
			live, err := resource.Get(ctx, "", item.Name)
			if err != nil {
				return err
			}
			if live != nil && mayServe(live, kind) {
				return fmt.Errorf("%s %s exists, but %w", definer.Kind, item.Name, notServed)
			}
		}
	}
	return nil
}

// mayServe reports whether a CRD or APIService of the kind's group may serve the kind. An APIService doesn't say which kinds it has.
func mayServe(definer *unstructured.Unstructured, kind schema.GroupKind) bool {
	if definer.GetKind() == manifest.APIService.Kind {
		return manifest.Map(definer.Object, "spec", "service") != nil
	}
	return manifest.DefinedKind(definer.Object) == kind && len(manifest.ServedVersions(definer.Object)) > 0
}
