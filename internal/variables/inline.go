package variables

import (
	"gopkg.in/yaml.v3"
)

// Inline gives a deep copy of node in which each value that is exactly one variable is replaced, if that variable is
// a list or mapping. It comes before layers are merged, so that such a value merges as if it were written in place.
func (e *Expander) Inline(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	if name := e.collectionNamedBy(node); name != "" {
		if e.isCycle(name) || e.IsOverLimit() {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: node.Line}
		}
		defer e.enter(name)()
		node = e.defined[name]
	}
	copied, from := *node, e.origins[node]
	if len(e.active) > 0 {
		e.bytes += nodeBytes + len(node.Value)
		from.variable = e.active[len(e.active)-1]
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

// collectionNamedBy gives the name of the list or mapping that a value stands for, directly or through other variables, or "".
func (e *Expander) collectionNamedBy(node *yaml.Node) string {
	for range len(e.defined) { // Any more steps would be a cycle, which is reported when the value is expanded as text.
		if !e.hasReference(node) {
			break
		}
		parts := variablePattern.FindStringSubmatch(node.Value)
		if parts == nil {
			break
		}
		name := parts[1]
		if _, isOverridden := e.in.Overrides[name]; isOverridden || e.defined[name] == nil {
			break
		}
		if node = e.defined[name]; node.Kind != yaml.ScalarNode {
			return name
		}
	}
	return ""
}
