package edit

import (
	"maps"
	"reflect"
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Amendments gives, by addon, the journals of the config's other addons that must be saved before this addon writes.
// With them the result doesn't depend on whose turn comes first. The object is then to be decided on again.
func (d *Decision) Amendments() map[string]*record.Journal {
	amended := map[string]*record.Journal{}
	if d.Desired == nil {
		return amended
	}
	addons := slices.AppendSeq(slices.Collect(maps.Keys(d.in.Edits)), maps.Keys(d.in.Journals))
	for _, addon := range slices.Compact(slices.Sorted(slices.Values(addons))) {
		if addon == d.in.Addon {
			continue
		}
		stored := d.in.Journals[addon]
		if stored == nil || stored.UID != d.own.UID {
			stored = &record.Journal{Object: manifest.IDOf(d.in.Live), Version: d.own.Version, UID: d.own.UID, Owners: d.own.Owners, Restart: d.own.Restart}
		}
		journal := *stored
		journal.Changes = slices.Clone(journal.Changes)
		d.passOnOwnersValues(&journal)
		d.handOver(addon, &journal)
		if !reflect.DeepEqual(journal.Changes, stored.Changes) {
			amended[addon] = &journal
		}
	}
	return amended
}

// passOnOwnersValues gives a journal the values that the object's owner has set in the place of its changes.
// Once this addon has overwritten them, the journal's addon can't tell that its earlier values are out of date.
func (d *Decision) passOnOwnersValues(journal *record.Journal) {
	_, stale := sortOut(d.live, journal)
	for i, c := range journal.Changes {
		if c.Parent || c.Derived || c.IsItem() || !slices.ContainsFunc(stale, c.Same) || !d.asksAbout(c) || !d.isSetByOwner(c) {
			continue
		}
		d.live.within(c.In, func(value any) any {
			if found, reachable := lookup(value, c.Path, nil); reachable {
				journal.Changes[i].Before = found.encode()
			}
			return value
		})
	}
}

// handOver gives another addon's journal the changes that this addon lets go of and that one asks for.
// Otherwise an edit that moves would be undone and made again, with a restart each time.
func (d *Decision) handOver(addon string, journal *record.Journal) {
	isLeaving := func(c record.Change) bool { return !d.asksFor(c) && !d.isShared(c) }
	if !slices.ContainsFunc(d.held, isLeaving) || len(d.in.Edits[addon]) == 0 {
		return
	}
	in := d.in
	in.Addon = addon
	theirs, err := newDecision(in)
	if err != nil {
		return // That addon reports it.
	}
	// It gets all that it asks for and lacks, since a value must come with its parents.
	lacking := slices.DeleteFunc(slices.Clone(d.held), func(c record.Change) bool {
		return !theirs.asksFor(c) || slices.ContainsFunc(journal.Changes, c.Same)
	})
	if slices.ContainsFunc(lacking, isLeaving) {
		journal.Changes = append(journal.Changes, lacking...)
		journal.Texts = theirs.textsOf(journal.Changes)
	}
}
