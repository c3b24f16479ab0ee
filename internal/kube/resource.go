package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// Resource is the client for one served kind. Its methods ignore their namespace argument if the kind is cluster-scoped.
type Resource struct {
	Kind       schema.GroupVersionKind
	Namespaced bool

	client *Client
	gvr    schema.GroupVersionResource
}

// Scope returns namespace if the kind is namespaced, and "" otherwise.
func (r *Resource) Scope(namespace string) string {
	if r.Namespaced {
		return namespace
	}
	return ""
}

// Objects returns a client that reads and writes whole objects.
func (r *Resource) Objects(namespace string) dynamic.ResourceInterface {
	return r.client.dynamic.Resource(r.gvr).Namespace(r.Scope(namespace))
}

// Metadata returns a client whose replies hold only the metadata of objects.
func (r *Resource) Metadata(namespace string) metadata.ResourceInterface {
	return r.client.metadata.Resource(r.gvr).Namespace(r.Scope(namespace))
}

// Get reads an object. It returns nil and no error only if the server says that the object does not exist: see IsObjectNotFound.
func (r *Resource) Get(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return NilIfGone(r.Objects(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// GetMetadata is Get for the metadata alone.
func (r *Resource) GetMetadata(ctx context.Context, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	return NilIfGone(r.Metadata(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// NilIfGone passes on the result of a read, but returns nil and no error if the object does not exist.
func NilIfGone[T any](object *T, err error) (*T, error) {
	switch {
	case IsObjectNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return object, nil
}
