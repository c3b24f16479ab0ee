package apply

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// noObjectsVersion is the revision of an empty etcd. An apply that names it conflicts
// with any object that exists, and the server doesn't look at it where there is none.
const noObjectsVersion = "1"

// ErrReadFirst says that a creation with no read before it has changed nothing, and that the object may exist.
var ErrReadFirst = errors.New("the object has to be read before it is written")

// canCreateUnread reports whether createUnread may be used on the object. Custom kinds are left out:
// their webhooks may take a resourceVersion for the sign of an update.
func canCreateUnread(d *plan.Desired) bool {
	return manifest.IsBuiltIn(d.GroupVersionKind().GroupKind()) && !d.Implied
}

// createUnread creates an object with no read before it. It never touches an object that exists.
func (a *Applier) createUnread(ctx context.Context, resource *kube.Resource, d *plan.Desired) (*unstructured.Unstructured, error) {
	body, err := a.body(ctx, resource, d, nil)
	if err != nil {
		return nil, err
	}
	body.SetResourceVersion(noObjectsVersion)
	written, err := a.create(ctx, resource, d, body)
	// The API doesn't promise to take a version on a new object, and old servers refused a Service with one.
	if apierrors.IsConflict(err) || (err != nil && strings.Contains(err.Error(), "resourceVersion")) {
		return nil, ErrReadFirst
	}
	// Mutating webhooks come before the conflict, so a refusal may be about the update of an object that exists.
	if kube.IsPermanent(err) {
		if live, _ := resource.GetMetadata(ctx, body.GetNamespace(), body.GetName()); live != nil {
			return nil, ErrReadFirst
		}
	}
	return written, err
}

// create writes an object that doesn't exist. Of one whose status doesn't matter, it gives only the metadata.
func (a *Applier) create(ctx context.Context, resource *kube.Resource, d *plan.Desired, body *unstructured.Unstructured) (written *unstructured.Unstructured, err error) {
	switch {
	case d.Implied:
		// Created, not applied: an apply would take away the labels of a manifest that declares it.
		written, err = resource.Objects("").Create(ctx, body, metav1.CreateOptions{FieldManager: a.Owner.Manager()})
		if apierrors.IsAlreadyExists(err) {
			return resource.Objects("").Get(ctx, body.GetName(), metav1.GetOptions{})
		}
		return written, err
	case health.HasReadiness(body) && resource.Kind.GroupKind() != manifest.CRD: // A new CRD has no status to read.
		written, err = a.send(ctx, resource, body, forced())
	default:
		written, err = a.sendForMetadata(ctx, resource, body)
	}
	if err != nil {
		return nil, err
	}
	return a.mergeOwnUpdate(ctx, resource, written)
}

// sendForMetadata spares both ends a reply that repeats the manifest.
func (a *Applier) sendForMetadata(ctx context.Context, resource *kube.Resource, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	data, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	reply, err := resource.Metadata(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, data, a.patchOptions(forced()))
	if err != nil {
		return nil, err
	}
	written := &unstructured.Unstructured{}
	if written.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(reply); err != nil {
		return nil, err
	}
	written.SetGroupVersionKind(resource.Kind)
	return written, nil
}
