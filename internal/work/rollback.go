package work

import (
	"maps"
	"slices"

	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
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
	for _, id := range slices.SortedFunc(maps.Keys(a.Graph.Stored.Notes), manifest.ID.Compare) {
		notes = append(notes, event.Note{Object: id.Ref(), Message: a.Graph.Stored.Notes[id]})
	}
	return notes
}
