package edit

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Changes reports whether the server's answer to a write of Desired differs from the live object.
func (d *Decision) Changes(answer *unstructured.Unstructured) bool {
	return !reflect.DeepEqual(contentOf(answer), d.live)
}

// Intent gives the journal to save before the write. answer is that of a dry run. Whether the write
// then happens or not, the journal leads back to the earlier values.
func (d *Decision) Intent(answer *unstructured.Unstructured) *record.Journal {
	journal := d.journalOf(answer)
	for _, c := range d.held {
		if !slices.ContainsFunc(journal.Changes, c.Same) {
			journal.Changes = append(journal.Changes, c)
		}
	}
	journal.Texts = d.textsOf(journal.Changes)
	return journal
}

// Confirmed gives the journal to save once the object is as the server has answered. It is nil if no edit is left.
// unmet are the paths that Unmet gave.
func (d *Decision) Confirmed(answer *unstructured.Unstructured, unmet []string) *record.Journal {
	if len(d.Applied) == 0 {
		return nil
	}
	journal := d.journalOf(answer)
	journal.Texts = d.textsOf(journal.Changes)
	in := d.in
	in.Live, in.Journals = answer, map[string]*record.Journal{}
	maps.Copy(in.Journals, d.in.Journals)
	in.Journals[in.Addon] = journal
	// With any other hash the next run asks the server again, and so warns again.
	journal.Asked = "unmet"
	if next, err := newDecision(in); err == nil && len(unmet) == 0 {
		journal.Asked = hashOfChanges(next.asked)
	}
	return journal
}

// Unchanged is Confirmed for an object that needs no write.
func (d *Decision) Unchanged() *record.Journal {
	if len(d.Applied) == 0 || d.own.Asked != hashOfChanges(d.asked) {
		return d.Confirmed(d.in.Live, nil)
	}
	journal := *d.own
	journal.Patches, journal.Restart, journal.RestartAt = hashOfPatches(d.Applied), nil, ""
	return &journal
}

// Concerns reports whether a path, as `plan` prints it, lies at or within a value that the edits ask for, or around one.
func (d *Decision) Concerns(path string) bool {
	return slices.ContainsFunc(d.asked, func(c change) bool {
		own := format(c.Change)
		return !c.Parent && (strings.HasPrefix(own, path) || strings.HasPrefix(path, own))
	})
}

// journalOf lists how the server's answer differs from the base because of this addon.
func (d *Decision) journalOf(answer *unstructured.Unstructured) *record.Journal {
	journal := &record.Journal{Object: manifest.IDOf(answer), Version: answer.GroupVersionKind().Version, UID: answer.GetUID(), Patches: hashOfPatches(d.Applied), Owners: d.own.Owners}
	isRepair := d.own.Patches == journal.Patches
	for _, found := range d.base.changesTo(contentOf(answer), d.keys) {
		c := found.Change
		c.Derived = !d.asksAbout(c)
		wasChanged := slices.ContainsFunc(d.own.Changes, func(former record.Change) bool { return touches(former, c) })
		switch {
		case d.isShared(c) && !d.asksFor(c):
		case isRepair && !wasChanged && !d.isShared(c) && !c.IsItem() && !d.isSetByOwner(c):
			// The object had this value before it was first edited, and the write only repairs drift.
		default:
			journal.Changes = append(journal.Changes, c)
		}
	}
	return journal
}

func (d *Decision) textsOf(changes []record.Change) map[string]string {
	var texts map[string]string
	for _, c := range changes {
		if earlier, err := d.base.document(c.In); c.In != "" && err == nil {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[c.In] = earlier.text
		}
	}
	return texts
}
