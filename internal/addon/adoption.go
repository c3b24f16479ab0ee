package addon

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
)

// objectsAreInHelm reports whether one of the chart's objects exists as part of a Helm release with the addon's
// release name and namespace. That finds a release whose record lies elsewhere: Flux keeps it in the namespace of
// the HelmRelease, and Helm can keep it in a ConfigMap or a database.
func (b *stackBuilder) objectsAreInHelm(ctx context.Context, cluster ClusterReader, options chart.RenderOptions) (bool, error) {
	var found atomic.Bool
	err := parallel.Each(b.ordinaryChartObjects(ctx, options), func(o *manifest.Object) error {
		if found.Load() {
			return nil
		}
		if o.GetNamespace() == "" {
			o = o.InNamespace(b.namespace())
		}
		live, err := cluster.Lookup(ctx, o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
		if err == nil && b.isInRelease(&unstructured.Unstructured{Object: live}) {
			found.Store(true)
		}
		if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) { // Writing the object reports what is wrong.
			return nil
		}
		return err
	})
	if found.Load() {
		return true, nil
	}
	return false, err
}

// ordinaryChartObjects returns the objects that the chart would have in a release, apart from its hooks. It
// returns none for a chart that can't be rendered, whose error comes again in the real rendering.
func (b *stackBuilder) ordinaryChartObjects(ctx context.Context, options chart.RenderOptions) []*manifest.Object {
	// A chart may need a password only for an install, or its old Secret only for an upgrade.
	for _, options.IsInstall = range []bool{false, true} {
		if objects, err := b.configured.Preview(ctx, options); err == nil {
			objects, _ = b.filter(objects)
			return slices.DeleteFunc(objects, func(o *manifest.Object) bool { return o.Hook() != nil })
		}
	}
	return nil
}

// isInRelease reports whether a live object shows that the addon's release is installed. What
// `helm uninstall` keeps or is still deleting doesn't show that. Nor does an object that an unfinished install
// with `handover` has left, though it has Helm's annotations too.
func (b *stackBuilder) isInRelease(live metav1.Object) bool {
	return installer.ReleaseOf(live) == b.helmRelease() && live.GetAnnotations()[plan.OwnerAnnotation] == "" &&
		live.GetDeletionTimestamp() == nil && !plan.IsMarkedToKeep(live)
}

// isUninstalled reports whether `helm uninstall` has removed the addon's release, so that this run is an install.
// A release that has only lost its record is not: install hooks could replace the passwords of its objects.
func (b *stackBuilder) isUninstalled(ctx context.Context, cluster ClusterReader, options chart.RenderOptions) bool {
	if !cluster.LacksRelease(ctx, b.namespace(), b.chart.release) {
		return false
	}
	anyIsGone := false
	for _, o := range b.ordinaryChartObjects(ctx, options) {
		content, err := cluster.Lookup(ctx, o.GetAPIVersion(), o.GetKind(), cmp.Or(o.GetNamespace(), b.namespace()), o.GetName())
		switch live := (&unstructured.Unstructured{Object: content}); {
		case err != nil:
			return false
		case len(content) == 0 || live.GetDeletionTimestamp() != nil:
			anyIsGone = true
		case plan.IsMarkedToKeep(live):
		case live.GetAnnotations()[plan.OwnerAnnotation] != "", installer.ReleaseOf(live) == b.helmRelease(): // Any other is shared.
			return false
		}
	}
	return anyIsGone
}
