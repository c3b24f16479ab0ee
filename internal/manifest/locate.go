package manifest

import (
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Locate finds a field that is named as the API server names it, such as spec.ports[0].name
// or .spec.containers[name="web"].image. For a field that is absent it gives the nearest parent.
func (o *Object) Locate(field string) Position {
	if o.source == nil {
		return o.Position
	}
	root, offset := o.source()
	if _, line := walk(root, field); line > 0 {
		return Position{o.Position.File, offset + line}
	}
	return o.Position
}

// walk follows path as far as it leads, and returns that node and the line that introduces it.
func walk(node *yaml.Node, path string) (_ *yaml.Node, line int) {
	for node != nil {
		if path = strings.TrimPrefix(path, "."); path == "" {
			break
		}
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		var head, next *yaml.Node
		if index, rest, ok := strings.Cut(path, "]"); ok && path[0] == '[' {
			head, next = indexed(node, index[1:])
			path = rest
		} else {
			head, next, path = keyed(node, path)
		}
		if next == nil {
			break
		}
		node, line = next, head.Line
	}
	return node, line
}

// keyed takes the longest key that starts the path, because keys may hold dots.
func keyed(mapping *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		candidate := mapping.Content[i]
		after, ok := strings.CutPrefix(path, candidate.Value)
		if ok && (after == "" || after[0] == '.' || after[0] == '[') && (key == nil || len(after) < len(rest)) {
			key, value, rest = candidate, mapping.Content[i+1], after
		}
	}
	return key, value, rest
}

// indexed resolves what stands in brackets: a map key, a position, or key="value" pairs.
func indexed(node *yaml.Node, index string) (head, value *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		head, value, _ = keyed(node, index)
		return head, value
	}
	for i, item := range node.Content {
		if index == strconv.Itoa(i) || hasKeys(item, index) {
			return item, item
		}
	}
	return nil, nil
}

func hasKeys(item *yaml.Node, pairs string) bool {
	matched := false
	for pair := range strings.SplitSeq(pairs, ",") {
		key, want, _ := strings.Cut(pair, "=")
		// A key that the manifest leaves out has a default, such as a port's protocol.
		if _, value, _ := keyed(item, key); value != nil {
			if value.Value != strings.Trim(want, `"`) {
				return false
			}
			matched = true
		}
	}
	return matched
}
