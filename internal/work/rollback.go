package work

import (
	"fmt"
	"maps"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// RollbackNotes names the objects that a rollback of the addon leaves other than its revision has them, and says why.
func RollbackNotes(a *engine.Addon) (notes []event.Note) {
	if a.Graph.Stored == nil {
		return nil
	}
	for _, o := range a.Objects {
		if o.Node.Held != "" && !o.Node.Implied && !o.Snapshot.Absent() && o.Recorded.Hash != o.Desired.Hash {
			notes = append(notes, event.Note{Object: o.Node.ID.Ref(), Message: o.Node.Held})
		}
	}
	for _, o := range a.Objects {
		for _, reader := range o.Readers {
			if reader.Addon != a.Graph.Name {
				notes = append(notes, event.Note{Object: o.Node.ID.Ref(), Message: fmt.Sprintf("%s of addon %s uses it, and keeps the newer values until that addon is rolled back or restarted", reader.ID, reader.Addon)})
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(a.Graph.Stored.Notes), manifest.ID.Compare) {
		notes = append(notes, event.Note{Object: id.Ref(), Message: a.Graph.Stored.Notes[id]})
	}
	return notes
}

// hasHeldCRD reports whether a node's kind is defined by a CRD that exists, and that a rollback leaves as it is.
func (w *Set) hasHeldCRD(n *graph.Node) bool {
	return n.Addon.Stored != nil && slices.ContainsFunc(w.Objects(), func(o *apply.Object) bool {
		return o.Node.Held != "" && o.Snapshot.Metadata != nil && o.Desired.Is(manifest.CRD) && manifest.DefinedKind(o.Desired.Object) == n.ID.GroupKind()
	})
}
