package yamltree

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/spelling"
)

// Fields maps each key of a mapping to its field reader, the function that reads the key's value. A key whose
// value is null counts as absent, so its reader is not called.
type Fields map[string]func(key string, value *yaml.Node)

// Keys returns the keys in sorted order.
func (f Fields) Keys() []string { return slices.Sorted(maps.Keys(f)) }

// Mapping reads a mapping with fields, and reports every other key as unknown. what names the mapping in messages.
func (r *Reader) Mapping(what string, node *yaml.Node, fields Fields) {
	for key := range Pairs(r.OpenMapping(what, node, fields)) {
		r.UnknownKey(what, key, fields.Keys())
	}
}

// OpenMapping reads a mapping with fields, and returns the entries with other keys as a new mapping, which is
// never nil.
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

// UnknownKey reports a key as unknown, and suggests the nearest known key.
func (r *Reader) UnknownKey(what string, key *yaml.Node, known []string) {
	r.Errorf(key, "unknown key %q in %s%s", key.Value, what, spelling.Hint(key.Value, known))
}

// Text returns a scalar as it is written, so 1.10 stays "1.10". For any other node it records a problem and
// returns "".
func (r *Reader) Text(key string, node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode || IsNull(node) {
		r.Errorf(node, "%s must be a single value", key)
		return ""
	}
	return node.Value
}

// TextTo returns a field reader that stores a scalar's text in *to.
func (r *Reader) TextTo(to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) { *to = r.Text(key, node) }
}

// NameTo returns a field reader that stores a name in *to. The name must be a DNS label, so that it is valid in
// Kubernetes names and labels. An empty name counts as absent.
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

// BoolTo returns a field reader that stores a boolean in *to.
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

// CountTo returns a field reader that stores a whole number from 0 to limit in *to.
func (r *Reader) CountTo(to *int, limit int) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		count, err := strconv.Atoi(node.Value)
		if err != nil || count < 0 || count > limit {
			r.Errorf(node, "%s must be a whole number from 0 to %d", key, limit)
			return
		}
		*to = count
	}
}

// Bool parses true, yes, on, false, no or off, in any letter case. It accepts a quoted value, because a variable
// inside {...} must be quoted.
func Bool(node *yaml.Node) (value, ok bool) {
	switch strings.ToLower(node.Value) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// DurationTo returns a field reader that stores a positive duration in *to.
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

// Each returns a field reader that calls read for each item of a list. Any other value counts as a list of one.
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

// Word is a string and the position at which it was written.
type Word struct {
	Text     string
	Position manifest.Position
	Note     string // see FileSet.Note
}

// Errorf returns a problem with the word.
func (w Word) Errorf(format string, args ...any) error {
	if w.Note == "" {
		return w.Position.Errorf(format, args...)
	}
	return w.Position.Errorf("%s (%s)", fmt.Sprintf(format, args...), w.Note)
}

// Place makes an error a problem with the word, unless it already has a position.
func (w Word) Place(err error) error {
	if _, placed := errors.AsType[*manifest.Problem](err); placed || err == nil {
		return err
	}
	return w.Errorf("%v", err)
}

// WordAt returns a node as a word, whose text is empty unless the node is a scalar.
func (r *Reader) WordAt(node *yaml.Node) Word {
	word := Word{Position: r.At(node)}
	if !IsNull(node) {
		word.Text = node.Value
	}
	if r.Files != nil {
		word.Note = r.Files.notes[node]
	}
	return word
}

// Word returns a scalar's text and position, and records a problem if the text is empty.
func (r *Reader) Word(key string, node *yaml.Node) Word {
	text := r.Text(key, node)
	if text == "" && node.Kind == yaml.ScalarNode && !IsNull(node) {
		r.Errorf(node, "%s is empty", key)
	}
	return r.WordAt(node)
}

// WordTo returns a field reader that stores a scalar's text, which may be empty, and its position in *to.
func (r *Reader) WordTo(to *Word) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		*to = r.WordAt(node)
		to.Text = r.Text(key, node)
	}
}

// WordsTo returns a field reader that appends a list of non-empty strings to *to.
func (r *Reader) WordsTo(to *[]Word) func(string, *yaml.Node) {
	return Each(func(key string, item *yaml.Node) {
		if word := r.Word(key, item); word.Text != "" {
			*to = append(*to, word)
		}
	})
}

// Value decodes a node as kubectl would, so that an object means the same inline as in a manifest file.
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

// Objects gives the objects that value holds, which was decoded from node.
func (r *Reader) Objects(node *yaml.Node, value any) ([]*manifest.Object, error) {
	return manifest.FromValue(node, value, r.position)
}
