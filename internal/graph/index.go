package graph

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

type kindInNamespace struct {
	kind      schema.GroupKind
	namespace string
}

// index fills b.nodes and the builder's lookup tables from the selected addons.
func (b *builder) index() {
	b.nodes = b.graph.Nodes()
	for _, n := range b.nodes {
		kind, content := n.ID.GroupKind(), n.Unstructured.Object
		b.byID[n.ID] = append(b.byID[n.ID], n)
		b.byKind[kindInNamespace{kind, n.ID.Namespace}] = append(b.byKind[kindInNamespace{kind, n.ID.Namespace}], n)
		switch {
		case kind == manifest.CRD:
			b.crds[manifest.DefinedKind(content)] = n.ID
		case kind == manifest.APIService && manifest.Map(content, "spec", "service") != nil:
			b.apiServices[schema.GroupVersion{Group: manifest.Text(content, "spec", "group"), Version: manifest.Text(content, "spec", "version")}] = n.ID
		case kind == manifest.RoleBinding || kind == manifest.ClusterRoleBinding:
			for _, subject := range subjects(n) {
				b.bindingsBySubject[subject] = append(b.bindingsBySubject[subject], n)
			}
		}
	}
	// Hooks get edges like any node. They stay out of the lookup tables, because a hook's object may be deleted
	// once it has run, so no reference to it can be relied on.
	for _, a := range b.graph.Addons {
		b.nodes = append(append(b.nodes, a.PreHooks...), a.PostHooks...)
	}
}

// find returns the node that from should wait for when it refers to the object id, and prefers the copy in from's
// own addon. It returns nil if the run has no such object, or if from is a pre hook that runs before the object is
// written.
func (b *builder) find(from *Node, id manifest.ID) *Node {
	copies := b.byID[id]
	for _, n := range copies {
		if from.isPreHookFor(n) {
			return nil
		}
		if n.Addon == from.Addon {
			return n
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return copies[0]
}

// findAll returns the objects of a kind in a namespace that matches accepts, each as the one node that find picks.
// A nil matches accepts every object.
func (b *builder) findAll(from *Node, kind schema.GroupKind, namespace string, matches func(*Node) bool) []*Node {
	var found []*Node
	for _, n := range b.byKind[kindInNamespace{kind, namespace}] {
		if (matches == nil || matches(n)) && b.find(from, n.ID) == n {
			found = append(found, n)
		}
	}
	return found
}
