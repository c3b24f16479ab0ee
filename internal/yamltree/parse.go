// Package yamltree reads our own YAML files strictly, with a line for every problem.
package yamltree

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// maxAliasNodes bounds what aliases may expand to, against an alias bomb.
const maxAliasNodes = 200_000

// maxDepth also ends an alias that contains itself.
const maxDepth = 500

// Reader reads values from the nodes of one file, and gathers every problem that it meets.
type Reader struct {
	File     string
	problems []error
}

// At is the position of a node.
func (r *Reader) At(node *yaml.Node) manifest.Position {
	return manifest.Position{File: r.File, Line: node.Line}
}

// Errorf records a problem at a node.
func (r *Reader) Errorf(node *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, r.At(node).Errorf(format, args...))
}

// Err joins the problems so far.
func (r *Reader) Err() error { return errors.Join(r.problems...) }

var variableInBraces = regexp.MustCompile(`[{\[][^"'\n]*\$\{`)

// Parse reads the file's one document into a tree with no aliases or merge keys.
// An empty file gives a null node, and one that can't be read gives nil.
func (r *Reader) Parse(data []byte) *yaml.Node {
	text, err := manifest.ToUTF8(r.File, data)
	if err != nil {
		r.problems = append(r.problems, err)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			if variableInBraces.Match(text) {
				err = errors.New(err.Error() + ` (inside {...} or [...] a variable needs quotes: "${NAME}")`)
			}
			r.problems = append(r.problems, manifest.SyntaxError(manifest.Position{File: r.File, Line: 1}, err))
			return nil
		}
		switch content := document.Content[0]; {
		case IsNull(content):
		case root != nil:
			r.Errorf(content, "a second YAML document starts here; this file takes one")
		default:
			root = content
		}
	}
	if root == nil {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}
	}
	resolver := resolver{reader: r}
	resolved := resolver.resolve(root, 0, false)
	if resolver.exhausted {
		r.Errorf(root, "the file nests deeper than %d levels, or its aliases expand to more than %d values", maxDepth, maxAliasNodes)
		return nil
	}
	return resolved
}

type resolver struct {
	reader    *Reader
	aliased   int
	exhausted bool
}

func (r *resolver) resolve(node *yaml.Node, depth int, inAlias bool) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node, inAlias = node.Alias, true
	}
	if inAlias {
		r.aliased++
	}
	out := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, Column: node.Column}
	if r.exhausted = r.exhausted || r.aliased > maxAliasNodes || depth > maxDepth; r.exhausted {
		return out
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, r.resolve(child, depth+1, inAlias))
	}
	if out.Kind == yaml.MappingNode {
		r.merge(out, inAlias)
	}
	return out
}

// merge folds `<<` into a mapping, whose own keys win, and reports keys that stand twice.
func (r *resolver) merge(mapping *yaml.Node, reported bool) {
	var content, merged []*yaml.Node
	seen := map[string]int{}
	for key, value := range Pairs(mapping) {
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case seen[key.Value] == 0:
			seen[key.Value], content = key.Line, append(content, key, value)
		case !reported:
			r.reader.Errorf(key, "%q is already set on line %d", key.Value, seen[key.Value])
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode && !reported {
			r.reader.Errorf(source, "only a mapping can be merged with <<")
		}
		for key, value := range Pairs(source) {
			if seen[key.Value] == 0 {
				seen[key.Value], content = key.Line, append(content, key, value)
			}
		}
	}
	mapping.Content = content
}

// Pairs yields the keys and values of a mapping, and nothing for any other node.
func Pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// IsNull reports whether a node holds no value.
func IsNull(node *yaml.Node) bool {
	return node == nil || (node.Kind == yaml.ScalarNode && node.Tag == "!!null")
}
