package lockfile

import (
	"maps"
	"slices"

	"example.com/bootstrap/internal/event"
)

// Changes lists how entries differ from those in the file.
func (l *Lock) Changes(entries Entries) []event.PinChange {
	changes := []event.PinChange{}
	addons := slices.AppendSeq(slices.Collect(maps.Keys(entries)), maps.Keys(l.entries))
	for _, addon := range slices.Compact(slices.Sorted(slices.Values(addons))) {
		gone := missingFrom(entries[addon], l.entries[addon])
		for _, e := range missingFrom(l.entries[addon], entries[addon]) {
			change := event.PinChange{Addon: addon, Action: event.PinAdded, Source: e.String(), Version: e.Version, SHA256: e.Sums}
			if i := slices.IndexFunc(gone, func(old Entry) bool { return old.String() == e.String() }); i >= 0 {
				change.Action, change.Previous = event.PinUpdated, gone[i].Version
				gone = slices.Delete(gone, i, i+1)
			}
			changes = append(changes, change)
		}
		for _, e := range gone {
			changes = append(changes, event.PinChange{Addon: addon, Action: event.PinDropped, Source: e.String(), Previous: e.Version})
		}
	}
	return changes
}

// missingFrom returns those of the entries that others lacks.
func missingFrom(others, entries []Entry) []Entry {
	return where(entries, func(e Entry) bool {
		return !slices.ContainsFunc(others, func(other Entry) bool { return compare(e, other) == 0 && slices.Equal(e.Sums, other.Sums) })
	})
}
