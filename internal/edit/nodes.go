package edit

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"gopkg.in/yaml.v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The limits on what a document's aliases expand to.
const (
	maxNodes = 1_000_000
	maxDepth = 500
)

// dropMergeTags removes the tag that the parser gives each `<<`, which the encoder would print.
func dropMergeTags(node *yaml.Node) {
	if node.Tag == "!!merge" {
		node.Tag = ""
	}
	for _, child := range node.Content {
		dropMergeTags(child)
	}
}

func isMergeKey(key *yaml.Node) bool { return key.Value == "<<" && key.Style == 0 }

// expand copies a node with its aliases and merge keys written out. It gives nil once budget is used up.
func expand(node *yaml.Node, depth int, budget *int) *yaml.Node {
	if *budget--; *budget < 0 || depth > maxDepth {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, depth+1, budget)
	}
	copied := *node
	copied.Anchor, copied.Content = "", nil
	for _, child := range node.Content {
		if child = expand(child, depth+1, budget); child == nil {
			return nil
		}
		copied.Content = append(copied.Content, child)
	}
	if copied.Kind != yaml.MappingNode {
		return &copied
	}
	pairs := copied.Content
	copied.Content = nil
	var merged []*yaml.Node
	for pair := range slices.Chunk(pairs, 2) {
		switch {
		case !isMergeKey(pair[0]):
			copied.Content = append(copied.Content, pair...)
		case pair[1].Kind == yaml.SequenceNode:
			merged = append(merged, pair[1].Content...)
		default:
			merged = append(merged, pair[1])
		}
	}
	for _, mapping := range merged {
		for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
			if memberOf(&copied, mapping.Content[i].Value) == nil {
				copied.Content = append(copied.Content, mapping.Content[i:i+2]...)
			}
		}
	}
	return &copied
}

// memberOf gives the value of a mapping's key, or nil.
func memberOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// valueOf decodes a node that has no aliases, into the types that JSON gives. A key is always its text, as in a patch.
func valueOf(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		mapping := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			mapping[pair[0].Value] = valueOf(pair[1])
		}
		return mapping
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			list = append(list, valueOf(item))
		}
		return list
	}
	var value any
	if slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, node.ShortTag()) && node.Decode(&value) == nil {
		if encoded, err := json.Marshal(value); err == nil && utiljson.Unmarshal(encoded, &value) == nil {
			return value
		}
	}
	return node.Value
}

// update returns a node for the value after, which shares with node, whose value is before, all that is the same.
// earlier is what an earlier text had in the same place, or nil. A value that comes back is written as it was there.
func update(node *yaml.Node, before, after any, earlier *yaml.Node) *yaml.Node {
	if node != nil && reflect.DeepEqual(before, after) {
		return node
	}
	beforeMap, _ := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	beforeList, _ := before.([]any)
	afterList, isList := after.([]any)
	switch {
	case isMap && len(beforeMap) > 0 && node.Kind == yaml.MappingNode:
		return updateMapping(node, beforeMap, afterMap, earlier)
	case isList && len(beforeList) > 0 && node.Kind == yaml.SequenceNode:
		return updateList(node, beforeList, afterList, earlier)
	}
	written := &yaml.Node{}
	if earlier != nil && reflect.DeepEqual(valueOf(earlier), after) {
		*written = *earlier
	} else {
		_ = written.Encode(after) // It was read from JSON.
	}
	if node != nil {
		written.HeadComment, written.LineComment, written.FootComment = node.HeadComment, node.LineComment, node.FootComment
	}
	return written
}

func updateMapping(node *yaml.Node, before, after map[string]any, earlier *yaml.Node) *yaml.Node {
	updated, written := *node, sets.New[string]()
	updated.Content = nil
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		if isMergeKey(pair[0]) {
			updated.Content = append(updated.Content, pair...)
		} else if _, isThere := after[key]; isThere {
			updated.Content = append(updated.Content, pair[0], update(pair[1], before[key], after[key], memberOf(earlier, key)))
			written.Insert(key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		// A key that is only merged in needs an entry of its own once its value differs.
		if was, wasThere := before[key]; !written.Has(key) && (!wasThere || !reflect.DeepEqual(was, after[key])) {
			updated.Content = append(updated.Content, update(nil, nil, key, nil), update(nil, nil, after[key], memberOf(earlier, key)))
		}
	}
	return &updated
}

func updateList(node *yaml.Node, before, after []any, earlier *yaml.Node) *yaml.Node {
	updated := *node
	updated.Content = nil
	for i, item := range after {
		var earlierItem *yaml.Node
		if earlier != nil && earlier.Kind == yaml.SequenceNode && i < len(earlier.Content) {
			earlierItem = earlier.Content[i]
		}
		// An item is paired with one that is equal, or has its name, or else its place.
		same := slices.IndexFunc(before, func(was any) bool {
			return reflect.DeepEqual(was, item) || (nameOf(item) != "" && nameOf(was) == nameOf(item))
		})
		if i < len(before) && (reflect.DeepEqual(before[i], item) || (same < 0 && len(before) == len(after))) {
			same = i
		}
		if same >= 0 {
			updated.Content = append(updated.Content, update(node.Content[same], before[same], item, earlierItem))
		} else {
			updated.Content = append(updated.Content, update(nil, nil, item, earlierItem))
		}
	}
	return &updated
}
