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
	return manifest.IsBuiltIn(d.GroupVersionKind().GroupKind()) && !d.Implied && !d.Is(manifest.Node)
}

// createUnread creates an object with no read before it. It never touches an object that exists.
func (w writer) createUnread(ctx context.Context) (*unstructured.Unstructured, error) {
	body, err := w.body(ctx, nil)
	if err != nil {
		return nil, err
	}
	body.SetResourceVersion(noObjectsVersion)
	written, err := w.create(ctx, body)
	// The API doesn't promise to take a version on a new object, and old servers refused a Service with one.
	if apierrors.IsConflict(err) || (err != nil && strings.Contains(err.Error(), "resourceVersion")) {
		return nil, ErrReadFirst
	}
	// Mutating webhooks come before the conflict, so a refusal may be about the update of an object that exists.
	if kube.IsPermanent(err) {
		if live, _ := w.resource.GetMetadata(ctx, body.GetNamespace(), body.GetName()); live != nil {
			return nil, ErrReadFirst
		}
	}
	return written, err
}

// create writes an object that doesn't exist. Of a CRD it gives only the metadata.
func (w writer) create(ctx context.Context, body *unstructured.Unstructured) (written *unstructured.Unstructured, err error) {
	switch {
	case w.desired.Implied:
		// Created, not applied: an apply would take away the labels of a manifest that declares it.
		written, err = w.resource.Objects("").Create(ctx, body, metav1.CreateOptions{FieldManager: w.manager})
		if apierrors.IsAlreadyExists(err) {
			return w.resource.Objects("").Get(ctx, body.GetName(), metav1.GetOptions{})
		}
		return written, err
	case w.desired.Is(manifest.CRD):
		written, err = w.mending(body, func(body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return w.sendForMetadata(ctx, body)
		})
	default:
		if written, err = w.send(ctx, body, forced()); err == nil {
			w.checkAnswer(body, written)
		}
	}
	if err != nil {
		return nil, err
	}
	return w.mergeOwnUpdate(ctx, written)
}

// sendForMetadata spares both ends a reply that repeats a large manifest.
func (w writer) sendForMetadata(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	data, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	reply, err := w.resource.Metadata(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, data, w.patchOptions(forced()))
	if err != nil {
		return nil, err
	}
	written := &unstructured.Unstructured{}
	if written.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(reply); err != nil {
		return nil, err
	}
	written.SetGroupVersionKind(w.resource.Kind)
	return written, nil
}
