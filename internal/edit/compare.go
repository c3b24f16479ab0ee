package edit

import (
	"maps"
	"reflect"
	"slices"

	"example.com/bootstrap/internal/record"
)

// compare lists the changes that lead from one value to another, in the order in which they are made. They are as
// small as they can be, so that each can be undone whatever others do beside it.
func compare(path []record.Step, before, after slot) []change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch {
	case !before.present && emptied(after).present:
		parent := newChange(path, before, emptied(after), 0)
		parent.Parent = true
		return append([]change{parent}, compare(path, emptied(after), after)...)
	case !after.present && emptied(before).present && isCollection(before.value):
		parent := newChange(path, emptied(before), after, 0)
		parent.Parent = true
		return append(compare(path, before, emptied(before)), parent)
	}
	beforeMap, wasMap := before.value.(map[string]any)
	afterMap, isMap := after.value.(map[string]any)
	beforeList, wasList := before.value.([]any)
	afterList, isList := after.value.([]any)
	switch {
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(beforeMap)), maps.Keys(afterMap))
		slices.Sort(keys)
		var changes []change
		for _, key := range slices.Compact(keys) {
			step := []record.Step{{Key: key}}
			was, _ := lookup(beforeMap, step, nil)
			is, _ := lookup(afterMap, step, nil)
			changes = append(changes, compare(slices.Concat(path, step), was, is)...)
		}
		return changes
	case wasList && isList:
		// Changes to single items can't say that a list was reordered, or that a value is repeated.
		if changes := compareItems(beforeList, afterList); leadBothWays(changes, beforeList, afterList) {
			for i := range changes {
				changes[i].Path = slices.Concat(path, changes[i].Path)
			}
			return changes
		}
	}
	return []change{newChange(path, before, after, 0)}
}

func newChange(path []record.Step, before, after slot, index int) change {
	return change{record.Change{Path: path, Index: index, Before: before.encode(), After: after.hash()}, after}
}

// emptied gives an empty mapping or list for one that has something in it, and nothing for any other value.
func emptied(s slot) slot {
	if mapping, _ := s.value.(map[string]any); len(mapping) > 0 {
		return holding(map[string]any{})
	}
	if list, _ := s.value.([]any); len(list) > 0 {
		return holding([]any{})
	}
	return slot{}
}

// isCollection is true for a list and for a mapping of texts, such as labels, whose members each stand alone.
// It is false for a structure such as a probe, of which a part could not be put back into another.
func isCollection(value any) bool {
	mapping, _ := value.(map[string]any)
	for _, member := range mapping {
		if _, isText := member.(string); !isText {
			return false
		}
	}
	return true
}

// compareItems compares two lists by their items' names or, where they have none, by their values.
func compareItems(before, after []any) []change {
	named := hasNames(before) && hasNames(after)
	stepTo := func(item any) []record.Step {
		if named {
			return []record.Step{{Name: nameOf(item)}}
		}
		return []record.Step{{Item: true}}
	}
	find := func(list []any, item any) slot {
		found, _ := lookup(list, stepTo(item), func(other any) bool { return reflect.DeepEqual(item, other) })
		return found
	}
	isReplaced := func(i int) bool {
		return !named && i < min(len(before), len(after)) && !find(after, before[i]).present && !find(before, after[i]).present
	}
	var changes []change
	for i, item := range slices.Backward(before) {
		switch now := find(after, item); {
		case now.present:
			changes = append(changes, compare(stepTo(item), holding(item), now)...)
		case isReplaced(i):
			changes = append(changes, newChange(stepTo(item), holding(item), holding(after[i]), i))
		default:
			changes = append(changes, newChange(stepTo(item), holding(item), slot{}, i))
		}
	}
	for i, item := range after {
		if !find(before, item).present && !isReplaced(i) {
			changes = append(changes, newChange(stepTo(item), slot{}, holding(item), i))
		}
	}
	return changes
}

// hasNames reports whether each item of a list has a name of its own.
func hasNames(list []any) bool {
	names := map[string]bool{"": true}
	for _, item := range list {
		names[nameOf(item)] = true
	}
	return len(names) == len(list)+1
}

// leadBothWays reports whether the changes turn before into after, and undoing them turns after into before.
func leadBothWays(changes []change, before, after any) bool {
	forward, back := before, after
	for i, c := range changes {
		forward = redo(forward, c)
		back, _ = undo(back, changes[len(changes)-1-i].Change, false)
	}
	return reflect.DeepEqual(forward, after) && reflect.DeepEqual(back, before)
}
