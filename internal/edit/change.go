package edit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// slot is what lies at a path. A null is a value too, so absence needs a mark of its own.
type slot struct {
	value   any
	present bool
}

func holding(value any) slot { return slot{value, true} }

func (s slot) encode() json.RawMessage {
	if !s.present {
		return nil
	}
	encoded, _ := json.Marshal(s.value) // It was read from JSON.
	return encoded
}

// hash is "" for an absent value.
func (s slot) hash() string {
	if !s.present {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(s.encode()))
}

// earlier gives the value that a change has replaced.
func earlier(c record.Change) slot {
	var value any
	if c.Before == nil || utiljson.Unmarshal(c.Before, &value) != nil {
		return slot{}
	}
	return holding(value)
}

// change is a record.Change that has just been worked out, and so still knows its new value.
type change struct {
	record.Change
	after slot
}

// lookup gives what lies at a path. reachable is false if the mapping or list that would hold it is missing.
// isItem picks the item that the step record.Step.Item means.
func lookup(content any, path []record.Step, isItem func(any) bool) (_ slot, reachable bool) {
	found := holding(content)
	for _, step := range path {
		mapping, isMapping := found.value.(map[string]any)
		list, isList := found.value.([]any)
		switch intoList := step.Name != "" || step.Item; {
		case intoList && isList:
			if found = (slot{}); indexOf(list, step, isItem) >= 0 {
				found = holding(list[indexOf(list, step, isItem)])
			}
		case !intoList && isMapping:
			found.value, found.present = mapping[step.Key]
		default:
			return slot{}, false
		}
	}
	return found, true
}

func indexOf(list []any, step record.Step, isItem func(any) bool) int {
	if step.Item {
		return slices.IndexFunc(list, isItem)
	}
	return slices.IndexFunc(list, func(item any) bool { return nameOf(item) == step.Name })
}

// nameOf gives what tells an item from the others of its list, or "". A volume may be mounted more than once,
// and a taint is known by its key and effect.
func nameOf(item any) string {
	mapping, _ := item.(map[string]any)
	if key, effect := manifest.Text(mapping, "key"), manifest.Text(mapping, "effect"); key != "" && effect != "" {
		return key + ":" + effect
	}
	return cmp.Or(manifest.Text(mapping, "mountPath"), manifest.Text(mapping, "name"))
}

// hashing picks the items that have a hash.
func hashing(hash string) func(any) bool {
	return func(item any) bool { return holding(item).hash() == hash }
}

// put returns content with a value set or removed at a path that is reachable. It copies what it changes.
// An item that its list lacks is inserted at index.
func put(content any, path []record.Step, isItem func(any) bool, index int, to slot) any {
	if len(path) == 0 {
		return to.value
	}
	child, _ := lookup(content, path[:1], isItem)
	if len(path) > 1 {
		to = holding(put(child.value, path[1:], isItem, index, to))
	}
	if mapping, isMapping := content.(map[string]any); isMapping {
		mapping = maps.Clone(mapping)
		if mapping[path[0].Key] = to.value; !to.present {
			delete(mapping, path[0].Key)
		}
		return mapping
	}
	list := slices.Clone(content.([]any))
	if child.present {
		index = indexOf(list, path[0], isItem)
		list = slices.Delete(list, index, index+1)
	}
	if to.present {
		list = slices.Insert(list, min(index, len(list)), to.value)
	}
	return list
}

// move replaces the value at a change's path, which is expected to have the hash from.
// Unless forced, it does nothing and returns false where it finds another value.
func move(content any, c record.Change, from string, to slot, force bool) (_ any, moved bool) {
	found, reachable := lookup(content, c.Path, hashing(from))
	if !reachable {
		return content, false
	}
	if c.IsItem() {
		// An item is known only by its value, so a list never gets a second one that is equal.
		if twin, _ := lookup(content, c.Path, hashing(to.hash())); twin.present {
			return put(content, c.Path, hashing(from), 0, slot{}), found.present
		}
	}
	// A parent is removed only once it is empty, and never replaced by an empty one. An item that was changed can't be found.
	if found.hash() != from && (!force || c.Parent || c.IsItem()) {
		return content, false
	}
	return put(content, c.Path, hashing(from), c.Index, to), true
}

// undo puts a change's earlier value back, and reports whether the new one was still there.
func undo(content any, c record.Change, force bool) (any, bool) {
	return move(content, c, c.After, earlier(c), force)
}

// redo makes a change, whatever value it finds.
func redo(content any, c change) any {
	content, _ = move(content, c.Change, earlier(c.Change).hash(), c.after, true)
	return content
}

// wholePath gives the path of a change from the top of the object.
func wholePath(c record.Change) []record.Step {
	if c.In == "" {
		return c.Path
	}
	return append([]record.Step{{Key: "data"}, {Key: c.In}}, c.Path...)
}

// overlaps reports whether two changes are to one value, or one lies within the other. Two items of a list are two values.
func overlaps(a, b record.Change) bool {
	if a.IsItem() && b.IsItem() {
		return slices.Equal(wholePath(a), wholePath(b)) && (a.Same(b) || (a.Before != nil && slices.Equal(a.Before, b.Before)))
	}
	if len(wholePath(a)) > len(wholePath(b)) {
		a, b = b, a
	}
	outer, inner := wholePath(a), wholePath(b)
	return slices.Equal(outer, inner[:len(outer)]) && (!a.Parent || len(outer) == len(inner))
}

// format writes the path of a change as `plan` prints it.
func format(c record.Change) (path string) {
	for _, step := range wholePath(c) {
		if step.Name != "" {
			path += "[name=" + step.Name + "]"
		} else if !step.Item {
			path = managed.Child(path, step.Key)
		}
	}
	return path
}
