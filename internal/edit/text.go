package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	kubeyaml "sigs.k8s.io/yaml"
)

// errNotDocument doesn't pass the parser's message on, which may quote a secret.
var errNotDocument = errors.New("its text is not one YAML or JSON document with a mapping or a list")

// document is the YAML or JSON text under a key of a ConfigMap or Secret.
type document struct {
	text  string
	root  *yaml.Node // keeps the comments, the order of keys and the way each value is written
	value any
}

// parseDocument takes an empty text for an empty mapping.
func parseDocument(text string) (document, error) {
	d := document{text: text, root: &yaml.Node{}}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(d.root); errors.Is(err, io.EOF) {
		d.root, d.value = &yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.TrimSpace(text), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}, map[string]any{}
		return d, nil
	} else if err != nil || !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) || d.root.Content[0].Kind == yaml.ScalarNode {
		return d, errNotDocument
	}
	// The values are read as Kubernetes' own components read them, and as the patch was.
	encoded, err := kubeyaml.YAMLToJSON([]byte(text))
	if err != nil || utiljson.Unmarshal(encoded, &d.value) != nil {
		return d, errNotDocument
	}
	return d, nil
}

// with gives the document's text with another value. It rewrites only the values that differ, and keeps the comments.
func (d document) with(value any) string {
	if reflect.DeepEqual(value, d.value) {
		return d.text
	}
	root := *d.root
	root.Content = []*yaml.Node{update(d.root.Content[0], d.value, value)}
	keepHeader(&root, d.root.Content[0])
	// A change to an anchored value would reach its aliases, and a merged key can't be removed. The text is then written anew.
	if text := d.encode(&root); sameValue(text, value) {
		return text
	}
	return d.encode(nodeOf(value))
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

// update returns a node for the value after, which shares with node, whose value is before, all that is the same.
func update(node *yaml.Node, before, after any) *yaml.Node {
	if reflect.DeepEqual(before, after) {
		return node
	}
	updated := *node
	updated.Content = nil
	beforeMap, _ := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	beforeList, _ := before.([]any)
	afterList, isList := after.([]any)
	switch {
	case isMap && node.Kind == yaml.MappingNode && len(beforeMap) > 0:
		written := sets.New[string]()
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0].Value
			_, wasThere := beforeMap[key] // It is false for a merge key, and for one such as `on`, which is read as another.
			if _, isThere := afterMap[key]; isThere || !wasThere {
				updated.Content = append(updated.Content, pair[0], update(pair[1], beforeMap[key], afterMap[key]))
				written.Insert(key)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(afterMap)) {
			if was, wasThere := beforeMap[key]; !written.Has(key) && (!wasThere || !reflect.DeepEqual(was, afterMap[key])) {
				updated.Content = append(updated.Content, nodeOf(key), nodeOf(afterMap[key]))
			}
		}
	case isList && node.Kind == yaml.SequenceNode && len(beforeList) > 0:
		for i, item := range afterList {
			if same := slices.IndexFunc(beforeList, func(was any) bool { return reflect.DeepEqual(was, item) }); same >= 0 {
				updated.Content = append(updated.Content, node.Content[same])
			} else if len(beforeList) == len(afterList) {
				updated.Content = append(updated.Content, update(node.Content[i], beforeList[i], item))
			} else {
				updated.Content = append(updated.Content, nodeOf(item))
			}
		}
	default:
		updated = *nodeOf(after)
		updated.HeadComment, updated.LineComment, updated.FootComment = node.HeadComment, node.LineComment, node.FootComment
	}
	return &updated
}

func nodeOf(value any) *yaml.Node {
	node := &yaml.Node{}
	_ = node.Encode(value) // It was read from JSON.
	return node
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
