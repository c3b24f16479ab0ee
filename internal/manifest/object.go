// Package manifest parses YAML and JSON into Kubernetes objects that know their file and line, and selects and
// patches those objects.
package manifest

import (
	"cmp"
	"maps"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/event"
)

// ID identifies an object. It has no API version, because every version of a kind serves the same object.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// NewID returns the ID of the object with that kind, namespace and name.
func NewID(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// IDOf returns the ID of an object.
func IDOf(u *unstructured.Unstructured) ID {
	return NewID(u.GroupVersionKind().GroupKind(), u.GetNamespace(), u.GetName())
}

// GroupKind returns the object's API group and kind.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

func (id ID) String() string { return event.Object(id).String() }

// Ref returns the ID in the form that events and failures carry.
func (id ID) Ref() *event.Object { return new(event.Object(id)) }

// Compare orders IDs by kind, group, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Group, other.Group),
		cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name))
}

// Origin is the part of an addon that an object comes from.
type Origin int

// The origins that change how an object is treated. Objects from any other source have the zero value.
const (
	Inline        Origin = iota + 1 // `objects` in cluster.yml
	ChartCRD                        // a chart's crds/ folder
	ChartTemplate                   // a chart's templates
)

// Object is a Kubernetes object read from a manifest. Objects may share their content, so modify only a copy.
type Object struct {
	*unstructured.Unstructured
	Position Position
	Origin   Origin
	// Generated marks a Secret whose values can't be made again from the files, because a template drew them at
	// random or took them from a Secret in the cluster.
	Generated bool
	// LookedUp lists the keys of such a Secret that its chart takes from the same Secret in the cluster, once that exists.
	LookedUp []string

	// source returns the YAML node that the object came from, and the function that turns the node's lines into
	// positions. The node is parsed on demand, because only error messages need the lines of single
	// fields.
	source func() (*yaml.Node, func(line int) Position)
}

// ID returns the object's ID.
func (o *Object) ID() ID { return IDOf(o.Unstructured) }

// GroupKind returns the object's API group and kind.
func (o *Object) GroupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// Copy returns a deep copy of the object.
func (o *Object) Copy() *Object {
	copied := *o
	copied.Unstructured = o.DeepCopy()
	return &copied
}

// CopyMetadata returns a copy whose metadata and top-level keys may be modified. The rest of the content stays
// shared, because a deep copy of a large object such as a CRD is slow.
func (o *Object) CopyMetadata() *Object {
	content := maps.Clone(o.Object)
	content["metadata"] = runtime.DeepCopyJSONValue(content["metadata"])
	copied := *o
	copied.Unstructured = &unstructured.Unstructured{Object: content}
	return &copied
}

// InNamespace returns the object with its namespace set, or removed if namespace is "". It does not modify o.
func (o *Object) InNamespace(namespace string) *Object {
	if o.GetNamespace() == namespace {
		return o
	}
	moved := o.CopyMetadata()
	moved.SetNamespace(namespace)
	return moved
}

// NewNamespace returns a Namespace that has only a name. Errors about it are reported at the given position.
func NewNamespace(name string, at Position) *Object {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(Namespace.WithVersion("v1"))
	u.SetName(name)
	return &Object{Unstructured: u, Position: at}
}
