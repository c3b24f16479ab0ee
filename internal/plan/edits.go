package plan

import (
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// leftoverEdits lists the objects that an addon has edited, and that none of its edits covers any more. addons are those of the whole config.
// An edit has only moved if the journal of an addon that still edits the object has all of its changes.
func leftoverEdits(rec *record.Record, records record.Set, addons map[string]*graph.Addon) (withdrawn, moved []manifest.ID) {
	covers := func(addon string, id manifest.ID) bool { return addons[addon] != nil && addons[addon].Covers(id) }
	for _, id := range rec.Edited() {
		if covers(rec.Addon, id) {
			continue
		}
		journal := rec.Journals[id]
		hasTakenOver := func(other *record.Record) bool {
			theirs := other.Journals[id]
			return theirs != nil && covers(other.Addon, id) && journal.RestartAt == "" &&
				!slices.ContainsFunc(journal.Changes, func(c record.Change) bool { return !slices.ContainsFunc(theirs.Changes, c.Same) })
		}
		if slices.ContainsFunc(records.Sorted(), hasTakenOver) {
			moved = append(moved, id)
		} else {
			withdrawn = append(withdrawn, id)
		}
	}
	return withdrawn, moved
}
