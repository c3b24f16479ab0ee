package variables

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/yamltree"
)

// origin is what a value's node doesn't say about where the value came from.
type origin struct {
	isLiteral bool   // it is never expanded, since a file of variables or sops has supplied it
	isSecret  bool   // sops had encrypted it, or a part of it
	variable  string // the list or mapping that it is a part of, if that is a variable
}

// Origins has the scalars whose origin is not the zero value.
type Origins map[*yaml.Node]origin

// IsSecret reports whether sops had encrypted a scalar, or a part of it.
func (o Origins) IsSecret(node *yaml.Node) bool { return o[node].isSecret }

// MarkLiteral keeps all the values of a tree from being expanded.
func (o Origins) MarkLiteral(root *yaml.Node) {
	for node := range yamltree.Nodes(root) {
		o[node] = origin{isLiteral: true, isSecret: o[node].isSecret}
	}
}

// AlignWithStored gives each node of a decrypted file the line of its counterpart in the stored one, which is the file
// that the user can open, and marks the values that are encrypted there. A node with no counterpart gets fallbackLine,
// and counts as encrypted.
func (o Origins) AlignWithStored(plain, stored *yaml.Node, fallbackLine int) {
	if plain.Line = fallbackLine; stored != nil {
		plain.Line = stored.Line
	}
	switch plain.Kind {
	case yaml.MappingNode:
		for key, value := range yamltree.Pairs(plain) {
			storedKey, storedValue := yamltree.Entry(stored, key.Value)
			if key.Line = plain.Line; storedKey != nil {
				key.Line = storedKey.Line
			}
			o.AlignWithStored(value, storedValue, key.Line)
		}
	case yaml.SequenceNode:
		var items []*yaml.Node
		if stored != nil && stored.Kind == yaml.SequenceNode {
			items = slices.DeleteFunc(slices.Clone(stored.Content), isEncryptedComment)
		}
		if len(items) != len(plain.Content) {
			items = make([]*yaml.Node, len(plain.Content))
		}
		for i, item := range plain.Content {
			o.AlignWithStored(item, items[i], plain.Line)
		}
	default:
		if stored == nil || stored.Kind != yaml.ScalarNode || strings.HasPrefix(stored.Value, "ENC[") {
			o[plain] = origin{isLiteral: true, isSecret: true}
		} else if plain.Tag == "!!str" && stored.Tag == "!!str" {
			plain.Style = stored.Style // sops drops the quotes that keep a variable text.
		}
	}
}

// isEncryptedComment reports whether an item is a comment, which sops stores as an item of the list that it is in.
func isEncryptedComment(item *yaml.Node) bool {
	return strings.HasPrefix(item.Value, "ENC[") && strings.HasSuffix(item.Value, ",type:comment]")
}

// Unexpanded lists the encrypted values of a layer that seem to use a variable.
func (o Origins) Unexpanded(root *yaml.Node) []*yaml.Node {
	var found []*yaml.Node
	for node := range yamltree.Nodes(root) {
		if o[node].isSecret && slices.ContainsFunc(referencePattern.FindAllString(node.Value, -1), func(reference string) bool {
			return variablePattern.MatchString(reference) || filePattern.MatchString(reference)
		}) {
			found = append(found, node)
		}
	}
	slices.Reverse(found) // Nodes yields the last first.
	return found
}
