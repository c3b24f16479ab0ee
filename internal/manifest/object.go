// Package manifest turns bytes into Kubernetes objects that know their file and line.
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

// ID identifies an object. It has no API version, as all versions show the same object.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// NewID identifies the object of that kind, namespace and name.
func NewID(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// IDOf identifies an object.
func IDOf(u *unstructured.Unstructured) ID {
	return NewID(u.GroupVersionKind().GroupKind(), u.GetNamespace(), u.GetName())
}

// GroupKind is the kind of the object.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

func (id ID) String() string { return event.Object(id).String() }

// Ref gives the identity in the form that events and failures carry.
func (id ID) Ref() *event.Object { return new(event.Object(id)) }

// Compare orders identities by kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Group, other.Group),
		cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name))
}

// Origin is the part of an addon that an object comes from, where that matters.
type Origin int

// The origins. The zero value stands for any other.
const (
	Inline        Origin = iota + 1 // `objects` in cluster.yml
	ChartCRD                        // a chart's crds/ folder
	ChartTemplate                   // a chart's templates
)

// Object is one manifest. Objects share their content, so change only a copy.
type Object struct {
	*unstructured.Unstructured
	Position Position
	Origin   Origin

	// source gives the YAML that the object came from, and the file line before its first.
	// It is parsed on demand, as only an error needs the lines of single fields.
	source func() (*yaml.Node, int)
}

// ID identifies the object.
func (o *Object) ID() ID { return IDOf(o.Unstructured) }

// GroupKind is the kind of the object.
func (o *Object) GroupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// Copy returns an object that shares nothing with this one.
func (o *Object) Copy() *Object {
	return &Object{Unstructured: o.DeepCopy(), Position: o.Position, Origin: o.Origin, source: o.source}
}

// CopyMetadata returns an object whose metadata and top-level keys may be changed.
// The rest stays shared, since a CRD is large.
func (o *Object) CopyMetadata() *Object {
	content := maps.Clone(o.Object)
	content["metadata"] = runtime.DeepCopyJSONValue(content["metadata"])
	return &Object{Unstructured: &unstructured.Unstructured{Object: content}, Position: o.Position, Origin: o.Origin, source: o.source}
}

// InNamespace returns the object with that namespace, or with none for "".
func (o *Object) InNamespace(namespace string) *Object {
	if o.GetNamespace() == namespace {
		return o
	}
	moved := o.CopyMetadata()
	moved.SetNamespace(namespace)
	return moved
}

// NewNamespace makes a bare Namespace.
func NewNamespace(name string, at Position) *Object {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(Namespace.WithVersion("v1"))
	u.SetName(name)
	return &Object{Unstructured: u, Position: at}
}

// Text returns the string at path, or "".
func Text(content map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(content, path...)
	return text
}

// Map returns the map at path, uncopied, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	found, _ := value.(map[string]any)
	return found
}

// Maps returns the maps in the list at path, uncopied.
func Maps(content map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := value.([]any)
	var found []map[string]any
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			found = append(found, m)
		}
	}
	return found
}

// As reads content as an API type. Malformed content gives the zero value:
// it is for the server to reject, with a better message than ours.
func As[T any](content map[string]any) *T {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed); err != nil {
		return new(T)
	}
	return typed
}
