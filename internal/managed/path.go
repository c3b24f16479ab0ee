package managed

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Path makes a path of mapping keys.
func Path(keys ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(keys))
	for i := range keys {
		path[i].FieldName = &keys[i]
	}
	return path
}

// Lookup gives what lies at a path in an object, a manifest or a part of one.
func Lookup(content any, path fieldpath.Path) (_ any, found bool) {
	content, depth := descend(content, path)
	if depth < len(path) {
		return nil, false
	}
	return content, true
}

// Depth counts the steps of a path that content has.
func Depth(content any, path fieldpath.Path) int {
	_, depth := descend(content, path)
	return depth
}

func descend(content any, path fieldpath.Path) (_ any, depth int) {
	for depth, step := range path {
		var next any
		found := false
		switch container := content.(type) {
		case map[string]any:
			if step.FieldName != nil {
				next, found = container[*step.FieldName]
			}
		case []any:
			if i := indexOf(container, step); i >= 0 {
				next, found = container[i], true
			}
		}
		if !found {
			return content, depth
		}
		content = next
	}
	return content, len(path)
}

// Remove deletes what lies at a path, and returns the container, which for a list is a new one.
func Remove(container any, path fieldpath.Path) any {
	switch step, rest := path[0], path[1:]; container := container.(type) {
	case map[string]any:
		if step.FieldName != nil && len(rest) == 0 {
			delete(container, *step.FieldName)
		} else if step.FieldName != nil && container[*step.FieldName] != nil {
			container[*step.FieldName] = Remove(container[*step.FieldName], rest)
		}
	case []any:
		if i := indexOf(container, step); i >= 0 && len(rest) == 0 {
			return slices.Delete(container, i, i+1)
		} else if i >= 0 {
			container[i] = Remove(container[i], rest)
		}
	}
	return container
}

// Set puts a value at a path, and returns the container, which may be a new one. It adds the mappings on the way, and an item that a list lacks.
func Set(container any, path fieldpath.Path, content any) any {
	if len(path) == 0 {
		return content
	}
	if name := path[0].FieldName; name != nil {
		mapping, isMap := container.(map[string]any)
		if !isMap {
			mapping = map[string]any{}
		}
		mapping[*name] = Set(mapping[*name], path[1:], content)
		return mapping
	}
	list, _ := container.([]any)
	if i := indexOf(list, path[0]); i >= 0 {
		list[i] = Set(list[i], path[1:], content)
		return list
	}
	return append(list, Set(nil, path[1:], content))
}

// HaveSameOrder reports whether the list items of a set come in the same order in two states of an object. managedFields holds
// no order, though it has meaning for variables and init containers.
func HaveSameOrder(a, b any, set *fieldpath.Set) bool {
	positions := map[string][][2]int{}
	for _, path := range Paths(set) {
		if parent, item := path[:len(path)-1], path[len(path)-1]; item.Key != nil {
			indexIn := func(content any) int {
				found, _ := Lookup(content, parent)
				list, _ := found.([]any)
				return indexOf(list, item)
			}
			positions[parent.String()] = append(positions[parent.String()], [2]int{indexIn(a), indexIn(b)})
		}
	}
	for _, items := range positions {
		slices.SortFunc(items, func(x, y [2]int) int { return x[0] - y[0] })
		if !slices.IsSortedFunc(items, func(x, y [2]int) int { return x[1] - y[1] }) {
			return false
		}
	}
	return true
}

// indexOf finds the item of a list that a step picks, or gives -1.
func indexOf(list []any, step fieldpath.PathElement) int {
	if step.Value != nil {
		return slices.IndexFunc(list, func(item any) bool { return value.Equals(*step.Value, value.NewValueInterface(item)) })
	}
	if step.Key == nil {
		return -1
	}
	// A manifest may leave a part of the key to its default, as a port does its protocol. An item that spells the key out comes first.
	partial := -1
	for i, item := range list {
		fields, _ := item.(map[string]any)
		equal, defaulted := 0, 0
		for _, key := range *step.Key {
			if fields[key.Name] == nil && (key.Name != "protocol" || key.Value.Unstructured() == "TCP") {
				defaulted++
			} else if value.Equals(key.Value, value.NewValueInterface(fields[key.Name])) {
				equal++
			}
		}
		if equal == len(*step.Key) {
			return i
		}
		if partial < 0 && equal > 0 && equal+defaulted == len(*step.Key) {
			partial = i
		}
	}
	return partial
}

// LacksItem reports whether the list live lacks an item of wanted. sibling is the step to any item of it, and shows how its items are told apart.
func LacksItem(live, wanted any, sibling fieldpath.PathElement) bool {
	wantedItems, _ := wanted.([]any)
	liveItems, _ := live.([]any)
	matched := map[int]bool{}
	for _, item := range liveItems {
		step := fieldpath.PathElement{Value: new(value.NewValueInterface(item))}
		if fields, _ := item.(map[string]any); sibling.Key != nil {
			step = fieldpath.PathElement{Key: new(sibling.Key.Copy())}
			for i, key := range *step.Key {
				(*step.Key)[i].Value = value.NewValueInterface(fields[key.Name])
			}
		}
		matched[indexOf(wantedItems, step)] = true
	}
	delete(matched, -1)
	return len(matched) < len(wantedItems)
}

// IsSameAt reports whether two states of an object have the same value at a path. A zero value is the same as none.
func IsSameAt(a, b any, path fieldpath.Path) bool {
	first, _ := Lookup(a, path)
	second, _ := Lookup(b, path)
	return reflect.DeepEqual(first, second) || (first == nil && IsZero(second)) || (second == nil && IsZero(first))
}

// IsEmpty reports whether a value is null, or an empty text, list or mapping.
func IsEmpty(content any) bool {
	switch content := content.(type) {
	case map[string]any:
		return len(content) == 0
	case []any:
		return len(content) == 0
	}
	return content == nil || content == ""
}

// IsZero reports whether a value is one that the server may leave out when it stores an object.
func IsZero(content any) bool {
	return IsEmpty(content) || content == false || content == int64(0) || content == float64(0)
}

// HasPrefix reports whether path is prefix, or leads through it.
func HasPrefix(path, prefix fieldpath.Path) bool {
	return len(path) >= len(prefix) && path[:len(prefix)].Equals(prefix)
}

// Keys lists the mapping keys on a path, without its steps into lists.
func Keys(path fieldpath.Path) []string {
	var keys []string
	for _, step := range path {
		if step.FieldName != nil {
			keys = append(keys, *step.FieldName)
		}
	}
	return keys
}

// Format writes a path as `plan` prints it, such as spec.ports[port=80,protocol=TCP].name.
func Format(path fieldpath.Path) string {
	text := ""
	for _, step := range path {
		switch {
		case step.FieldName != nil:
			text = Child(text, *step.FieldName)
		case step.Key != nil:
			var keys []string
			for _, key := range *step.Key {
				keys = append(keys, fmt.Sprint(key.Name, "=", key.Value.Unstructured()))
			}
			text += "[" + strings.Join(keys, ",") + "]"
		default:
			text += step.String()
		}
	}
	return text
}

// Child adds a mapping's key to a formatted path.
func Child(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
