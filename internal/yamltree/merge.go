package yamltree

import (
	"slices"

	"gopkg.in/yaml.v3"
)

// A MergeRule gives the value of a key that two layers have, or nil to remove the key. It changes neither value.
type MergeRule func(key string, lower, upper *yaml.Node) *yaml.Node

// Merge merges two mappings, with rule for the keys that both have. If one is no mapping, upper wins.
// The result has the position of upper, as the latest layer is the likeliest cause of a problem with the whole.
func Merge(lower, upper *yaml.Node, rule MergeRule) *yaml.Node {
	if lower == nil || lower.Kind != yaml.MappingNode || upper.Kind != yaml.MappingNode {
		return upper
	}
	added := map[string][]*yaml.Node{}
	for key, value := range Pairs(upper) {
		added[key.Value] = []*yaml.Node{key, value}
	}
	merged := EmptyLike(upper)
	for key, value := range Pairs(lower) {
		if entry := added[key.Value]; entry != nil {
			delete(added, key.Value)
			key, value = entry[0], rule(key.Value, value, entry[1])
		}
		if value != nil {
			merged.Content = append(merged.Content, key, value)
		}
	}
	for key := range Pairs(upper) {
		merged.Content = append(merged.Content, added[key.Value]...)
	}
	return merged
}

// Items gives the items of a list, none for null, and any other value as a lone item.
func Items(node *yaml.Node) []*yaml.Node {
	switch {
	case IsNull(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}

// EmptyLike gives an empty mapping at the position of another.
func EmptyLike(mapping *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: mapping.Line}
}

// ValueOf gives the value of a key, or nil if it is absent or null.
func ValueOf(mapping *yaml.Node, key string) *yaml.Node {
	if _, value := Entry(mapping, key); !IsNull(value) {
		return value
	}
	return nil
}

// Without gives a mapping less some keys, and any other value as it is.
func Without(mapping *yaml.Node, keys ...string) *yaml.Node {
	if mapping.Kind != yaml.MappingNode {
		return mapping
	}
	rest := EmptyLike(mapping)
	for key, value := range Pairs(mapping) {
		if !slices.Contains(keys, key.Value) {
			rest.Content = append(rest.Content, key, value)
		}
	}
	return rest
}

// Copy gives a deep copy of a tree that Parse has made, and that so has no aliases.
func Copy(node *yaml.Node) *yaml.Node {
	copied := *node
	copied.Content = slices.Clone(node.Content)
	for i, child := range node.Content {
		copied.Content[i] = Copy(child)
	}
	return &copied
}
