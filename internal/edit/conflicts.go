package edit

import (
	"cmp"
	"maps"
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// checkConflicts refuses edits that something else would undo on every run: the config's own manifest of the object,
// another addon's edits, or another config's.
func (d *Decision) checkConflicts() error {
	if len(d.Applied) == 0 {
		return nil
	}
	problem := d.checkDeclared()
	for _, addon := range slices.Sorted(maps.Keys(d.in.Edits)) {
		if addon != d.in.Addon {
			problem = cmp.Or(problem, d.checkAddon(addon))
		}
	}
	for _, whose := range slices.Sorted(maps.Keys(d.in.Foreign)) {
		problem = cmp.Or(problem, d.checkJournal(whose, d.in.Foreign[whose]))
	}
	for _, addon := range d.in.Unknown {
		problem = cmp.Or(problem, d.checkJournal("addon "+addon, d.in.Journals[addon]))
	}
	return problem
}

func (d *Decision) checkDeclared() error {
	for _, c := range d.asked {
		if d.isDeclared(c.Change) {
			return d.positionOf(c).Errorf("this edit changes %s, which the config sets at %s; change it there, or with `patches`", format(c.Change), d.in.Declared.Position)
		}
	}
	return nil
}

// CheckManifest refuses edits that contradict a manifest of the config, before its object exists.
func CheckManifest(declared *manifest.Object, edits []manifest.Edit) error {
	d, err := newDecision(Input{Live: declared.Unstructured, Edits: map[string][]manifest.Edit{"": edits}, Declared: declared})
	if err != nil {
		return nil // The patch may rest on what the server or a controller adds.
	}
	return d.checkDeclared()
}

func (d *Decision) checkAddon(addon string) error {
	result, applied, err := patched(d.base, d.live, d.in.Edits[addon])
	if err != nil {
		return nil // That addon reports it.
	}
	disagreement := func(own, theirs manifest.Position, c change) error {
		return own.Errorf("this edit and one of addon %s (%s) give %s different values", addon, theirs, format(c.Change))
	}
	theirs := d.base.changesTo(result, d.keys)
	for _, their := range theirs {
		if c, found := d.contradicting(their.Change); found {
			return disagreement(d.positionOf(c), d.lastToChange(applied, their), c)
		}
		// A patch that asks for what the object had anyway changes nothing, but contradicts the other all the same.
		if own, found := overwriting(result, their.Change, d.Applied); found {
			return disagreement(own, d.lastToChange(applied, their), their)
		}
	}
	for _, c := range d.asked {
		if their, found := overwriting(d.result, c.Change, applied); found {
			return disagreement(d.positionOf(c), their, c)
		}
	}
	return nil
}

// checkJournal is checkAddon for edits of which there is only the journal.
func (d *Decision) checkJournal(whose string, journal *record.Journal) error {
	if journal == nil || journal.UID != d.in.Live.GetUID() {
		return nil
	}
	held, _ := sortOut(d.live, journal)
	for _, their := range held {
		position, found := overwriting(d.live, their, d.Applied)
		if c, contradicts := d.contradicting(their); contradicts {
			position, found = d.positionOf(c), true
		}
		if found && !their.Derived {
			return position.Errorf("this edit and one of %s give %s different values", whose, format(their))
		}
	}
	return nil
}

// overwriting finds the edit by which a state of the object loses one of its changes.
// A JSON patch is not asked about a list's items, since it names them by their places, which may differ in that state.
func overwriting(state content, c record.Change, edits []manifest.Edit) (position manifest.Position, found bool) {
	isInList := slices.ContainsFunc(c.Path, func(step record.Step) bool { return step.Item || step.Name != "" })
	if _, isHeld := state.undo(c, false); c.Parent || !isHeld {
		return position, false
	}
	for _, e := range edits {
		next, err := patch(state, e)
		if _, isJSONPatch := e.Body.([]any); err != nil || (isJSONPatch && isInList) {
			continue
		}
		_, isHeld := next.undo(c, false)
		if !isHeld && !found {
			position = e.Position
		}
		state, found = next, !isHeld
	}
	return position, found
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
