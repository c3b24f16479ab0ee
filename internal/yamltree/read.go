package yamltree

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/spelling"
)

// Fields says how to read each key of a mapping. A key with no value counts as absent.
type Fields map[string]func(key string, value *yaml.Node)

// Keys lists the keys.
func (f Fields) Keys() []string { return slices.Sorted(maps.Keys(f)) }

// Mapping reads a mapping, and reports the keys that fields lacks.
func (r *Reader) Mapping(what string, node *yaml.Node, fields Fields) {
	r.UnknownKeys(what, r.OpenMapping(what, node, fields), fields.Keys())
}

// OpenMapping reads a mapping, and returns the part that fields doesn't cover.
func (r *Reader) OpenMapping(what string, node *yaml.Node, fields Fields) *yaml.Node {
	rest := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: node.Line}
	if !IsNull(node) && node.Kind != yaml.MappingNode {
		r.Errorf(node, "%s must be a mapping of keys to values", what)
	}
	for key, value := range Pairs(node) {
		if read, known := fields[key.Value]; !known {
			rest.Content = append(rest.Content, key, value)
		} else if !IsNull(value) {
			read(key.Value, value)
		}
	}
	return rest
}

// UnknownKeys reports every key of a mapping as unknown.
func (r *Reader) UnknownKeys(what string, mapping *yaml.Node, known []string) {
	for key := range Pairs(mapping) {
		r.UnknownKey(what, key, known)
	}
}

// UnknownKey reports a key, with the nearest known one.
func (r *Reader) UnknownKey(what string, key *yaml.Node, known []string) {
	r.Errorf(key, "unknown key %q in %s%s", key.Value, what, spelling.Hint(key.Value, known))
}

// Text reads a single value as it is written.
func (r *Reader) Text(key string, node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode || IsNull(node) {
		r.Errorf(node, "%s must be a single value", key)
		return ""
	}
	return node.Value
}

// TextTo reads text into a variable.
func (r *Reader) TextTo(to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) { *to = r.Text(key, node) }
}

// NameTo reads a name that has to fit in Kubernetes names and labels. An empty one counts as absent.
func (r *Reader) NameTo(to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		name := r.Text(key, node)
		if name == "" {
			return
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			r.Errorf(node, "%s %q must be at most 63 lowercase letters, digits and inner hyphens", key, name)
		}
		*to = name
	}
}

// BoolTo reads true or false into a variable.
func (r *Reader) BoolTo(to *bool) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		value, ok := Bool(node)
		if !ok {
			r.Errorf(node, "%s must be true or false", key)
			return
		}
		*to = value
	}
}

// Bool reads a boolean in any of YAML's spellings. Quotes are allowed, as a variable may need them.
func Bool(node *yaml.Node) (value, ok bool) {
	switch strings.ToLower(node.Value) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// DurationTo reads a positive duration into a variable.
func (r *Reader) DurationTo(to *time.Duration) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		duration, err := time.ParseDuration(node.Value)
		if err != nil || duration <= 0 {
			r.Errorf(node, "%s must be a positive duration with a unit, such as 90s or 10m", key)
			return
		}
		*to = duration
	}
}

// Each reads the items of a list. A lone value counts as a list of one.
func Each(read func(key string, item *yaml.Node)) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		for _, item := range items {
			read("an entry of "+key, item)
		}
	}
}

// Word is text and where it was written.
type Word struct {
	Text     string
	Position manifest.Position
}

// Word reads text that may not be empty.
func (r *Reader) Word(key string, node *yaml.Node) Word {
	text := r.Text(key, node)
	if text == "" && node.Kind == yaml.ScalarNode && !IsNull(node) {
		r.Errorf(node, "%s is empty", key)
	}
	return Word{text, r.At(node)}
}

// WordsTo reads a list of text into a variable.
func (r *Reader) WordsTo(to *[]Word) func(string, *yaml.Node) {
	return Each(func(key string, item *yaml.Node) {
		if word := r.Word(key, item); word.Text != "" {
			*to = append(*to, word)
		}
	})
}

// Value gives what kubectl would read from the node, so that an object means the same inline as in a file.
func (r *Reader) Value(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.MappingNode:
		value := map[string]any{}
		for key, child := range Pairs(node) {
			value[r.Text("a key", key)] = r.Value(child)
		}
		return value
	case node.Kind == yaml.SequenceNode:
		value := []any{}
		for _, child := range node.Content {
			value = append(value, r.Value(child))
		}
		return value
	case node.Tag == "!!str" && node.Style != 0:
		return node.Value
	}
	var value any
	text, err := yaml.Marshal(node)
	if err == nil {
		value, err = manifest.DecodeYAML(text)
	}
	if err != nil {
		r.Errorf(node, "this value has no JSON form; put it in quotes")
	}
	return value
}
