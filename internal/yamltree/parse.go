// Package yamltree reads cluster.yml and addon.yml strictly, and reports every problem with its line.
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

// Reader reads values from the nodes of one file, or of a FileSet. It collects problems instead of stopping at the first, and Err
// returns them.
type Reader struct {
	File     string
	Files    *FileSet // if not nil, File is only for a node that has no line
	problems []error
}

// At returns the position of a node.
func (r *Reader) At(node *yaml.Node) manifest.Position { return r.position(node.Line) }

func (r *Reader) position(line int) manifest.Position {
	if r.Files != nil {
		if at, found := r.Files.position(line); found {
			return at
		}
	}
	return manifest.Position{File: r.File, Line: line}
}

// Fresh gives a reader of the same files that has no problems yet.
func (r *Reader) Fresh() *Reader { return &Reader{File: r.File, Files: r.Files} }

// Add records a problem that has its position already. It ignores nil.
func (r *Reader) Add(problem error) {
	if problem != nil {
		r.problems = append(r.problems, problem)
	}
}

// Errorf records a problem at a node.
func (r *Reader) Errorf(node *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, r.WordAt(node).Errorf(format, args...))
}

// Err returns the problems recorded so far as one error, or nil.
func (r *Reader) Err() error { return errors.Join(r.problems...) }

// variableInBraces matches an unquoted ${ inside a flow mapping or list, where its brace is a syntax error.
var variableInBraces = regexp.MustCompile(`[{\[][^"'\n]*\$\{`)

// Parse reads the file's single document into a tree in which aliases and merge keys are expanded. It returns a
// null node for an empty file. For a file that cannot be parsed it records the problem and returns nil.
func (r *Reader) Parse(data []byte) *yaml.Node {
	text, err := manifest.ToUTF8(r.File, data)
	if err != nil {
		r.problems = append(r.problems, err)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(manifest.WithYAMLEscapes(text))); ; {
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
	if resolver.aliasBytes > manifest.MaxAliasBytes {
		r.Errorf(root, "%v", manifest.ErrAliasBytes)
		return nil
	}
	if resolver.overLimit {
		r.Errorf(root, "the file nests deeper than %d levels, or its aliases expand to more than %d values", maxDepth, maxAliasNodes)
		return nil
	}
	return resolved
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

// Entry gives a key of a mapping and its value, or two nils.
func Entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range Pairs(mapping) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// Nodes yields a node and all that lie under it, keys included.
func Nodes(root *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		for pending := []*yaml.Node{root}; len(pending) > 0; {
			node := pending[len(pending)-1]
			if pending = append(pending[:len(pending)-1], node.Content...); !yield(node) {
				return
			}
		}
	}
}

// IsNull reports whether a node holds no value.
func IsNull(node *yaml.Node) bool {
	return node == nil || (node.Kind == yaml.ScalarNode && node.Tag == "!!null")
}
