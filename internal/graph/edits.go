package graph

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
)

// ScopedEdits gives the stack's edits with their default namespace. As in `wait_for`, a plain name is looked up in the
// addon's namespace, and any other target in all namespaces.
func (s *Stack) ScopedEdits() []manifest.Edit {
	edits := slices.Clone(s.Edits)
	for i := range edits {
		edits[i].Target = edits[i].Target.NamedIn(s.Namespace)
	}
	return edits
}

// Covers reports whether one of the stack's edits may be to an object.
func (s *Stack) Covers(id manifest.ID) bool {
	return slices.ContainsFunc(s.ScopedEdits(), func(e manifest.Edit) bool { return e.Covers(id) })
}

// ComesAfter reports whether the node is written only once an addon is ready.
func (n *Node) ComesAfter(a *Addon) bool { return transitiveDeps(n)[a.readyNode] }
