package yamltree

import (
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// maxAliasNodes limits how many nodes a file's aliases may expand to, so that an alias bomb cannot exhaust memory.
const maxAliasNodes = 200_000

// maxDepth limits nesting. It also stops the expansion of an alias that contains itself.
const maxDepth = 500

// resolver expands the aliases and merge keys of one document.
type resolver struct {
	reader     *Reader
	aliasNodes int  // how many nodes have been copied through aliases
	aliasBytes int  // how much text those nodes hold
	overLimit  bool // maxAliasNodes, manifest.MaxAliasBytes or maxDepth has been exceeded
}

// resolve returns a copy of node with its aliases and merge keys expanded. inAlias is true for a node that was
// reached through an alias. The copy is incomplete if overLimit is set.
func (r *resolver) resolve(node *yaml.Node, depth int, inAlias bool) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node, inAlias = node.Alias, true
	}
	if inAlias {
		r.aliasNodes++
		r.aliasBytes += len(node.Value)
	}
	out := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, Column: node.Column}
	if r.overLimit = r.overLimit || r.aliasNodes > maxAliasNodes || r.aliasBytes > manifest.MaxAliasBytes || depth > maxDepth; r.overLimit {
		return out
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, r.resolve(child, depth+1, inAlias))
	}
	if out.Kind == yaml.MappingNode {
		r.mergeKeys(out, inAlias)
	}
	return out
}

// mergeKeys replaces a mapping's `<<` entries with the keys that they merge, and reports duplicate keys. The
// mapping's own keys win over merged ones, and an earlier merge wins over a later one. Nothing is reported inside
// an alias, because the same problems were reported at its anchor.
func (r *resolver) mergeKeys(mapping *yaml.Node, inAlias bool) {
	var content, sources []*yaml.Node
	keyLines := map[string]int{}
	for key, value := range Pairs(mapping) {
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case keyLines[key.Value] == 0:
			keyLines[key.Value], content = key.Line, append(content, key, value)
		case !inAlias:
			r.reader.Errorf(key, "%q is already set on line %d", key.Value, keyLines[key.Value])
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode && !inAlias {
			r.reader.Errorf(source, "only a mapping can be merged with <<")
		}
		for key, value := range Pairs(source) {
			if keyLines[key.Value] == 0 {
				keyLines[key.Value], content = key.Line, append(content, key, value)
			}
		}
	}
	mapping.Content = content
}
