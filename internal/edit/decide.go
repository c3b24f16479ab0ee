// Package edit decides what an addon's edits do to an object that someone else owns, and how they are undone.
// It does no I/O: package editor carries its decisions out.
//
// All patches are applied to the object's base, which is the object as it would be had nothing edited it. So an edit
// means the same on every run, and the edits of several addons don't depend on their order.
package edit

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Input is all that the decision on one object depends on.
type Input struct {
	Live *unstructured.Unstructured
	// Addon is the addon whose turn it is. If Edits has none of its edits for the object, they are withdrawn.
	Addon string
	// Edits are those of the whole config, and Journals the config's journals of the object, both by addon.
	Edits    map[string][]manifest.Edit
	Journals map[string]*record.Journal
	// Unknown are the addons that stay as they are, but whose edits are not in Edits. Their journals speak for them.
	Unknown []string
	// Foreign are other configs' journals of the object, by words that say whose they are.
	Foreign map[string]*record.Journal
	// Declared is the config's own manifest of the object, or nil.
	Declared *manifest.Object
}

// Decision is what one addon is to do to one object.
type Decision struct {
	// Desired is what to write, or nil if the object needs no write. The server may still find that it changes nothing.
	Desired *unstructured.Unstructured
	// Applied are the addon's edits that select the object.
	Applied []manifest.Edit
	// Drift says that the cluster calls for the write, and not a change of the config.
	Drift bool
	// Left has the paths of the withdrawn values that someone has changed since, and that therefore stay.
	Left []string
	// Spared says which values stay because data could be lost with the earlier ones.
	Spared []string

	in       Input
	live     content
	own      *record.Journal   // never nil
	others   []*record.Journal // the other journals of this very object
	siblings []*record.Journal // those of them that are this config's
	keys     []string          // under which some edit or journal sees a document
	held     []record.Change   // the own changes that the object still has
	stale    []record.Change   // and those that it has not
	base     content
	result   content // base with the addon's edits
	asked    []change
}

// Decide fails for a patch that can't be applied, and for one that contradicts another part of the config.
func Decide(in Input) (*Decision, error) {
	d, err := newDecision(in)
	if err == nil {
		err = d.checkConflicts()
	}
	if err != nil {
		return nil, err
	}
	isSettled := d.own.Asked != ""
	for _, c := range d.stale {
		isTakenOver := d.isDeclared(c) || slices.ContainsFunc(d.others, func(journal *record.Journal) bool {
			return slices.ContainsFunc(journal.Changes, func(theirs record.Change) bool { return overlaps(theirs, c) && !theirs.Same(c) })
		})
		if isSettled && !c.Derived && !d.asksAbout(c) && !isTakenOver {
			d.Left = append(d.Left, format(c))
		}
	}
	for _, c := range d.held {
		if risk := d.riskOfUndoing(c); risk != "" && !c.Parent && !d.asksAbout(c) && !d.isShared(c) {
			d.Spared = append(d.Spared, format(c)+" is not put back, as "+risk)
		}
	}
	if d.own.Asked == hashOfChanges(d.asked) && !slices.ContainsFunc(d.stale, func(c record.Change) bool { return !c.Derived }) {
		return d, nil
	}
	if desired := d.desired(); !reflect.DeepEqual(desired, d.live) {
		d.Desired, d.Drift = desired.object(), isSettled && d.own.Patches == hashOfPatches(d.Applied)
	}
	return d, nil
}

// newDecision works out the object's base, and the changes to it that the addon's edits ask for.
func newDecision(in Input) (*Decision, error) {
	d := &Decision{in: in, live: contentOf(in.Live), own: &record.Journal{UID: in.Live.GetUID(), Owners: ownersOf(in.Live)}}
	journals := map[string]*record.Journal{}
	maps.Copy(journals, in.Foreign)
	maps.Copy(journals, in.Journals)
	// A journal with another UID is about an object that has been replaced since.
	maps.DeleteFunc(journals, func(_ string, journal *record.Journal) bool { return journal.UID != in.Live.GetUID() })
	for _, whose := range slices.Sorted(maps.Keys(journals)) {
		journal := *journals[whose]
		journal.Changes = slices.DeleteFunc(slices.Clone(journal.Changes), func(c record.Change) bool { return isReplacedInstead(c, d.live, journals) })
		if d.keys = slices.AppendSeq(d.keys, maps.Keys(journal.Texts)); whose == in.Addon {
			d.own = &journal
		} else {
			d.others = append(d.others, &journal)
		}
		if whose != in.Addon && in.Journals[whose] != nil {
			d.siblings = append(d.siblings, &journal)
		}
	}
	for _, edits := range in.Edits {
		for _, e := range edits {
			if e.In != "" && e.Covers(manifest.IDOf(in.Live)) {
				d.keys = append(d.keys, e.In)
			}
		}
	}
	slices.Sort(d.keys)
	d.keys = slices.Compact(d.keys)
	d.held, d.stale = sortOut(d.live, d.own)
	if err := d.ask(nil); err != nil {
		return nil, err
	}
	// Drift that is about to be repaired doesn't become the earlier value, unless the object's owner has set it.
	repaired := slices.DeleteFunc(slices.Clone(d.stale), func(c record.Change) bool { return !d.asksAbout(c) || d.isSetByOwner(c) })
	if len(repaired) == 0 {
		return d, nil
	}
	return d, d.ask(repaired)
}

// isReplacedInstead reports whether a change is the removal of an item that a later edit has replaced instead.
// The item is still absent, so the removal would seem to hold.
func isReplacedInstead(removal record.Change, live content, journals map[string]*record.Journal) bool {
	if !removal.IsItem() || removal.After != "" {
		return false
	}
	for _, journal := range journals {
		for _, c := range journal.Changes {
			if c.IsItem() && c.After != "" && overlaps(c, removal) {
				if _, isHeld := live.undo(c, false); isHeld {
					return true
				}
			}
		}
	}
	return false
}

// sortOut tells the changes of a journal that an object still has from those that it has not. A parent counts as held.
func sortOut(live content, journal *record.Journal) (held, stale []record.Change) {
	for _, c := range slices.Backward(journal.Changes) {
		var isHeld bool
		if live, isHeld = live.undo(c, false); isHeld || c.Parent {
			held = slices.Insert(held, 0, c)
		} else {
			stale = slices.Insert(stale, 0, c)
		}
	}
	return held, stale
}

// ask sets base, asked and Applied. The repaired changes are undone though someone has overwritten them.
func (d *Decision) ask(repaired []record.Change) error {
	undone := func(c content, journals []*record.Journal) content {
		for _, journal := range journals {
			for _, change := range slices.Backward(journal.Changes) {
				c, _ = c.undo(change, journal == d.own && slices.ContainsFunc(repaired, change.Same))
			}
		}
		return c
	}
	withoutOwn := undone(d.live, []*record.Journal{d.own})
	d.base = d.withEarlierTexts(undone(withoutOwn, d.others), d.keys)
	seen := undone(withoutOwn, d.siblings)
	// A selector may ask for a label that another addon sets. It goes by the config, as that addon's turn may be yet to come.
	for _, addon := range slices.Sorted(maps.Keys(d.in.Edits)) {
		if addon == d.in.Addon || !slices.ContainsFunc(d.in.Edits[d.in.Addon], hasSelector) {
			continue
		}
		if withTheirs, _, err := patched(seen, seen, d.in.Edits[addon]); err == nil {
			seen = withTheirs
		}
	}
	result, applied, err := patched(d.base, seen, d.in.Edits[d.in.Addon])
	if err == nil {
		d.result, d.asked, d.Applied = result, d.base.changesTo(result, d.keys), applied
	}
	return err
}

func hasSelector(e manifest.Edit) bool { return e.Target.Labels != nil || e.Target.Annotations != nil }

// desired gives the live object without the addon's former changes, and with those that it asks for now.
func (d *Decision) desired() content {
	desired := d.live
	for _, c := range slices.Backward(d.held) {
		// A value that the config's own manifest has come to set is no longer the edit's to take back.
		if !d.asksFor(c) && !d.isShared(c) && !d.isDeclared(c) && (d.riskOfUndoing(c) == "" || d.asksAbout(c)) {
			desired, _ = desired.undo(c, false)
		}
	}
	// Another addon has let go of these values, or there would be a conflict.
	for _, journal := range d.others {
		for _, c := range slices.Backward(journal.Changes) {
			inTheWay := c
			inTheWay.Parent = c.Parent && c.After != "" // A parent that was removed is in the way of all within it.
			if !d.asksFor(c) && slices.ContainsFunc(d.asked, func(asked change) bool { return overlaps(asked.Change, inTheWay) }) {
				desired, _ = desired.undo(c, false)
			}
		}
	}
	for _, c := range d.asked {
		desired = desired.redo(c)
	}
	// Each text is made from the live one in one step, so that a value that went and came back keeps its place.
	var changed []string
	for _, key := range d.keys {
		was, wasErr := d.live.document(key)
		if is, err := desired.document(key); err == nil && wasErr == nil {
			if desired = desired.withText(key, was.with(is.value, d.earlierDocument(key))); !reflect.DeepEqual(was.value, is.value) {
				changed = append(changed, key)
			}
		}
	}
	return d.withEarlierTexts(desired, changed)
}

// earlierDocument gives what a journal has of the text under a key, or the zero value.
func (d *Decision) earlierDocument(key string) document {
	for _, journal := range append(slices.Clip(d.others), d.own) {
		if text, found := journal.Texts[key]; found {
			earlier, _ := parseDocument(text)
			return earlier
		}
	}
	return document{}
}

// riskOfUndoing says what could be lost if a change were undone, or gives "".
func (d *Decision) riskOfUndoing(c record.Change) string {
	switch path := format(c); {
	case strings.HasPrefix(path, "metadata.ownerReferences") && c.Before != nil:
		return "the object would be deleted if that owner is gone"
	case path == "spec.persistentVolumeReclaimPolicy" && string(c.Before) != `"Retain"` &&
		slices.Contains([]string{"Released", "Failed"}, manifest.Text(d.in.Live.Object, "status", "phase")):
		return "the volume has lost its claim, and its data would be deleted"
	}
	return ""
}

// withEarlierTexts puts back, to the byte, each text that says just what it said before it was edited.
func (d *Decision) withEarlierTexts(c content, keys []string) content {
	for _, key := range keys {
		for _, journal := range append(slices.Clip(d.others), d.own) {
			if text, found := journal.Texts[key]; found {
				if now, err := c.document(key); err == nil && !now.adds(text) {
					c = c.withText(key, text)
				}
			}
		}
	}
	return c
}

// asksFor reports whether the addon's edits ask for this very change.
func (d *Decision) asksFor(c record.Change) bool {
	return slices.ContainsFunc(d.asked, func(asked change) bool { return asked.Same(c) })
}

// asksAbout reports whether the addon's edits ask for any change in the place of this one.
func (d *Decision) asksAbout(c record.Change) bool {
	return slices.ContainsFunc(d.asked, func(asked change) bool { return touches(asked.Change, c) })
}

// touches is overlaps, but takes all the unnamed items of a list for one place, since an item that was changed can't be recognized.
func touches(a, b record.Change) bool {
	return overlaps(a, b) || slices.Equal(wholePath(a), wholePath(b))
}

// isShared reports whether another addon's journal has the same change.
func (d *Decision) isShared(c record.Change) bool {
	return slices.ContainsFunc(d.others, func(journal *record.Journal) bool { return slices.ContainsFunc(journal.Changes, c.Same) })
}

// Opened gives a state of the object with the documents that are edited in place of their texts, for a diff.
func (d *Decision) Opened(object *unstructured.Unstructured) *unstructured.Unstructured {
	return contentOf(object).opened(d.keys)
}

// Patch gives the JSON merge patch that turns a state of the object into Desired. It fails once that state is stale.
func (d *Decision) Patch(from *unstructured.Unstructured) ([]byte, error) {
	desired := contentOf(d.Desired).object()
	desired.SetResourceVersion(from.GetResourceVersion())
	return manifest.MergePatchBetween(contentOf(from), desired.Object)
}

func hashOfChanges(changes []change) string {
	var essence []any
	for _, c := range changes {
		var item json.RawMessage
		if c.IsItem() {
			item = c.Before
		}
		essence = append(essence, wholePath(c.Change), c.After, item)
	}
	return holding(essence).hash()
}

func hashOfPatches(edits []manifest.Edit) string {
	var essence []any
	for _, e := range edits {
		essence = append(essence, e.In, e.Body)
	}
	return holding(essence).hash()
}
