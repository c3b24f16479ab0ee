package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

// errNotDocument doesn't pass the parser's message on, which may quote a secret.
var errNotDocument = errors.New("its text is not one YAML or JSON document with a mapping or a list")

// document is the YAML or JSON text under a key of a ConfigMap or Secret.
type document struct {
	text string
	// root keeps the comments, the order of keys and the way each value is written. So does expanded, which has no aliases.
	root, expanded *yaml.Node
	value          any
}

// parseDocument takes an empty text for an empty mapping.
func parseDocument(text string) (document, error) {
	d := document{text: text, root: &yaml.Node{}}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(d.root); errors.Is(err, io.EOF) {
		d.root = &yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.TrimSpace(text), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	} else if err != nil || !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) || d.root.Content[0].Kind == yaml.ScalarNode {
		return document{}, errNotDocument
	}
	dropMergeTags(d.root)
	if d.expanded = expand(d.root.Content[0], 0, new(maxNodes)); d.expanded == nil {
		return document{}, errors.New("its aliases expand without end")
	}
	d.value = valueOf(d.expanded)
	return d, nil
}

// with gives the document's text with another value. It rewrites only the values that differ, and keeps the comments.
// Those that an earlier text had are written as they were there. earlier may be the zero value.
func (d document) with(value any, earlier document) string {
	if reflect.DeepEqual(value, d.value) {
		return d.text
	}
	write := func(top *yaml.Node) string {
		root := *d.root
		root.Content = []*yaml.Node{update(top, d.value, value, earlier.expanded)}
		keepHeader(&root, top)
		return d.encode(&root)
	}
	// A change to an anchored value would reach its aliases, and a merged key can't be removed. The aliases are then written out.
	if text := write(d.root.Content[0]); sameValue(text, value) {
		return text
	}
	return write(d.expanded)
}

// keepHeader saves the comment at the top of a text whose first key has gone. The parser gives it to that key,
// though it is often about the whole text.
func keepHeader(root, former *yaml.Node) {
	if former.Kind == yaml.MappingNode && len(former.Content) > 0 && !slices.Contains(root.Content[0].Content, former.Content[0]) {
		root.HeadComment = strings.TrimSpace(root.HeadComment + "\n\n" + former.Content[0].HeadComment)
	}
}

func sameValue(text string, value any) bool {
	d, err := parseDocument(text)
	return err == nil && reflect.DeepEqual(d.value, value)
}

// encode writes nodes in the document's own language, and with its indentation.
func (d document) encode(root *yaml.Node) string {
	body := strings.TrimSpace(d.text)
	indent := "  "
	for line := range strings.Lines(body) {
		if rest := strings.TrimLeft(line, " \t"); rest != line && strings.TrimSpace(rest) != "" {
			indent = line[:len(line)-len(rest)]
			break
		}
	}
	var out bytes.Buffer
	if !json.Valid([]byte(body)) {
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(len(indent))
		_ = encoder.Encode(root) // The caller reads the text back.
		return out.String()
	}
	if compact := appendJSON(nil, root); strings.Contains(body, "\n") {
		_ = json.Indent(&out, compact, "", indent) // As above.
	} else {
		out.Write(compact)
	}
	return out.String() + d.text[len(strings.TrimRight(d.text, " \t\r\n")):]
}

// appendJSON writes nodes as JSON. Unlike a decoded value, they have their keys in order and their numbers as written.
func appendJSON(out []byte, node *yaml.Node) []byte {
	brackets := "[]"
	switch node.Kind {
	case yaml.DocumentNode:
		return appendJSON(out, node.Content[0])
	case yaml.ScalarNode:
		if node.ShortTag() != "!!str" {
			return append(out, node.Value...)
		}
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(node.Value) // Any text can be encoded.
		return append(out, bytes.TrimSpace(quoted.Bytes())...)
	case yaml.MappingNode:
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			out = append(out, ':')
		} else if i > 0 {
			out = append(out, ',')
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

// comments lists the lines of all the comments at and below a node.
func comments(node *yaml.Node) sets.Set[string] {
	found := sets.New[string]()
	for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
		found.Insert(strings.TrimSpace(line))
	}
	for _, child := range node.Content {
		found = found.Union(comments(child))
	}
	return found
}

// adds reports whether the document says anything that an earlier text does not: another value, or a new comment.
func (d document) adds(earlierText string) bool {
	earlier, err := parseDocument(earlierText)
	return err != nil || !reflect.DeepEqual(d.value, earlier.value) || !comments(earlier.root).IsSuperset(comments(d.root))
}
