package manifest

import (
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Locate returns the position of a field, given its path as the API server writes it, such as spec.ports[0].name
// or .spec.containers[name="web"].image. For an absent field it returns the position of the nearest parent.
func (o *Object) Locate(field string) Position {
	if o.source == nil {
		return o.Position
	}
	root, place := o.source()
	if _, line := followPath(root, field); line > 0 {
		return place(line)
	}
	return o.Position
}

// followPath follows a field path from node as far as the path exists. It returns the last node reached and the
// line of that node's key or list item. The line is 0 if not even the first step exists.
func followPath(node *yaml.Node, path string) (_ *yaml.Node, line int) {
	for node != nil {
		if path = strings.TrimPrefix(path, "."); path == "" {
			break
		}
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		var label, next *yaml.Node
		if index, rest, ok := strings.Cut(path, "]"); ok && path[0] == '[' {
			label, next = lookupIndex(node, index[1:])
			path = rest
		} else {
			label, next, path = lookupKey(node, path)
		}
		if next == nil {
			break
		}
		node, line = next, label.Line
	}
	return node, line
}

// lookupKey finds the entry of a mapping whose key starts the path, and returns the rest of the path. The longest
// such key wins, because keys may contain dots.
func lookupKey(mapping *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		candidate := mapping.Content[i]
		remainder, ok := strings.CutPrefix(path, candidate.Value)
		if ok && (remainder == "" || remainder[0] == '.' || remainder[0] == '[') && (key == nil || len(remainder) < len(rest)) {
			key, value, rest = candidate, mapping.Content[i+1], remainder
		}
	}
	return key, value, rest
}

// lookupIndex resolves the text between a path's brackets: a map key, a list index, or key="value" pairs. label is
// the node whose line to report, which is the key in a mapping and the item itself in a list.
func lookupIndex(node *yaml.Node, index string) (label, value *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		label, value, _ = lookupKey(node, index)
		return label, value
	}
	for i, item := range node.Content {
		if index == strconv.Itoa(i) || matchesListKeys(item, index) {
			return item, item
		}
	}
	return nil, nil
}

// matchesListKeys reports whether a list item is the one that comma-separated key="value" pairs identify.
func matchesListKeys(item *yaml.Node, pairs string) bool {
	matched := false
	for pair := range strings.SplitSeq(pairs, ",") {
		key, want, _ := strings.Cut(pair, "=")
		// A key that the manifest omits is skipped, because the server has defaulted it, as it does a port's
		// protocol.
		if _, value, _ := lookupKey(item, key); value != nil {
			if value.Value != strings.Trim(want, `"`) {
				return false
			}
			matched = true
		}
	}
	return matched
}
