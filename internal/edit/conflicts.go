package edit

import (
	"maps"
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// checkConflicts refuses edits that something else would undo on every run: the config's own manifest of the object,
// another addon's edits, or another config's.
func (d *Decision) checkConflicts() error {
	if len(d.asked) == 0 {
		return nil
	}
	for _, c := range d.asked {
		if d.isDeclared(c.Change) {
			return d.positionOf(c).Errorf("this edit changes %s, which the config sets at %s; change it there, or with `patches`", format(c.Change), d.in.Declared.Position)
		}
	}
	for _, addon := range slices.Sorted(maps.Keys(d.in.Edits)) {
		if addon == d.in.Addon {
			continue
		}
		result, applied, err := patched(d.base, d.live, d.in.Edits[addon])
		if err != nil {
			continue // That addon reports it.
		}
		for _, theirs := range d.base.changesTo(result, d.keys) {
			if c, found := d.contradicting(theirs.Change); found {
				return d.positionOf(c).Errorf("this edit and one of addon %s (%s) give %s different values",
					addon, d.lastToChange(applied, theirs), format(c.Change))
			}
		}
	}
	for _, whose := range slices.Sorted(maps.Keys(d.in.Foreign)) {
		if d.in.Foreign[whose].UID != d.in.Live.GetUID() {
			continue
		}
		held, _ := sortOut(d.live, d.in.Foreign[whose])
		for _, theirs := range held {
			if c, found := d.contradicting(theirs); found && !theirs.Derived {
				return d.positionOf(c).Errorf("this edit and one of %s give %s different values", whose, format(c.Change))
			}
		}
	}
	return nil
}

// contradicting finds the change that is asked for in the place of another, and has a different value.
func (d *Decision) contradicting(other record.Change) (change, bool) {
	for _, c := range d.asked {
		if overlaps(c.Change, other) && !c.Same(other) {
			return c, true
		}
	}
	return change{}, false
}

// isDeclared reports whether the config's manifest of the object sets the value that a change is to.
func (d *Decision) isDeclared(c record.Change) bool {
	if d.in.Declared == nil || c.Parent {
		return false
	}
	path := wholePath(c)
	if c.In != "" {
		path = path[:2]
	}
	declared := d.in.Declared.Object
	if len(path) == 2 && path[0].Key == "data" && manifest.Map(declared, "stringData")[path[1].Key] != nil {
		return true
	}
	// A list whose items have no names is written whole.
	found, _ := lookup(declared, path, func(any) bool { return true })
	return found.present && found.value != nil && found.value != ""
}

func (d *Decision) positionOf(c change) manifest.Position { return d.lastToChange(d.Applied, c) }

// lastToChange gives the position of the last of some edits that bears on a change.
func (d *Decision) lastToChange(edits []manifest.Edit, c change) manifest.Position {
	for _, e := range slices.Backward(edits) {
		result, err := patch(d.base, e)
		if err == nil && slices.ContainsFunc(d.base.changesTo(result, d.keys), func(own change) bool { return touches(own.Change, c.Change) }) {
			return e.Position
		}
	}
	return edits[0].Position
}
