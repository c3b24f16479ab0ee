package variables

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/yamltree"
)

// Inline gives a deep copy of node in which each value that is exactly one variable is replaced, if that variable is
// a list or mapping. It comes before layers are merged, so that such a value merges as if it were written in place.
func (e *Expander) Inline(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	if name := e.nameIn(node); name != "" {
		// If there is no such value, that is reported when this one is expanded as text, unless a layer overrides it.
		if value := e.follow(name, node, e.problems.Fresh()); value.node != nil && value.node.Kind != yaml.ScalarNode {
			return e.inlineVariable(value, node)
		}
	}
	copied, from := *node, e.origins[node]
	if len(e.active) > 0 {
		e.bytes += nodeBytes + len(node.Value)
		from.variable = e.active[len(e.active)-1].name
	}
	if from != (origin{}) {
		e.origins[&copied] = from
	}
	copied.Content = nil
	for i, child := range node.Content {
		if isValue := node.Kind != yaml.MappingNode || i%2 == 1; isValue {
			child = e.Inline(child)
		} else if len(e.active) > 0 {
			e.bytes += len(child.Value)
		}
		copied.Content = append(copied.Content, child)
	}
	return &copied
}

// inlineVariable gives a deep copy of the list or mapping that node stands for, with the overrides of its keys.
func (e *Expander) inlineVariable(value found, node *yaml.Node) *yaml.Node {
	name := value.names[len(value.names)-1]
	if e.isCycle(e.active, name) || e.IsOverLimit() {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: node.Line}
	}
	if sops.HasStray(value.node) {
		e.reportEncrypted(e.problems, name, value.node)
	}
	defer e.active.enter(name, value.node)()
	copied := e.Inline(value.node)
	for _, alias := range slices.Backward(value.names) {
		for _, overridden := range slices.Sorted(maps.Keys(e.in.Overrides)) {
			if path, isWithin := strings.CutPrefix(overridden, alias+"."); isWithin {
				leaf := e.literal(e.in.Overrides[overridden], node)
				e.origins[leaf] = origin{isLiteral: true, variable: overridden}
				e.note(leaf, e.sourceOf(found{names: []string{overridden}, isOverride: true}))
				e.bytes += nodeBytes + len(leaf.Value)
				copied = withKey(copied, strings.Split(path, "."), leaf)
			}
		}
	}
	return copied
}

// withKey merges a value into a tree at a path of keys, as a layer would.
func withKey(tree *yaml.Node, path []string, value *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		return value
	}
	upper := yamltree.EmptyLike(value)
	if tree != nil {
		upper.Line = tree.Line
	}
	key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0], Line: value.Line}
	upper.Content = []*yaml.Node{key, withKey(yamltree.ValueOf(tree, path[0]), path[1:], value)}
	return yamltree.Merge(tree, upper, func(_ string, _, upper *yaml.Node) *yaml.Node { return upper })
}
