package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// Resource is the client for one served kind. Its methods ignore the namespace of a cluster-scoped one.
type Resource struct {
	Kind       schema.GroupVersionKind
	Namespaced bool

	client *Client
	name   schema.GroupVersionResource
}

// Scope gives the namespace if the kind has one, and else "".
func (r *Resource) Scope(namespace string) string {
	if r.Namespaced {
		return namespace
	}
	return ""
}

// Objects reads and writes whole objects.
func (r *Resource) Objects(namespace string) dynamic.ResourceInterface {
	return r.client.dynamic.Resource(r.name).Namespace(r.Scope(namespace))
}

// Metadata reads and writes objects by their metadata alone.
func (r *Resource) Metadata(namespace string) metadata.ResourceInterface {
	return r.client.metadata.Resource(r.name).Namespace(r.Scope(namespace))
}

// Get reads an object. It gives nil only when the server says that this very object is absent.
func (r *Resource) Get(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return NilIfGone(r.Objects(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// GetMetadata is Get for the metadata alone.
func (r *Resource) GetMetadata(ctx context.Context, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	return NilIfGone(r.Metadata(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// NilIfGone turns the answer that an object is absent into nil.
func NilIfGone[T any](object *T, err error) (*T, error) {
	switch {
	case IsGone(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return object, nil
}
