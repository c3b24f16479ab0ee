package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/yamltree"
)

// maxOptionDepth is the limit on nested options, which ends the recursion under a schema that includes itself.
const maxOptionDepth = 8

// ReadOptions returns the options of the addon called name, validated and with defaults. Problems go to r.
// instanceDefaults take the place of the schema's defaults.
func (d *Definition) ReadOptions(r *yamltree.Reader, name string, node *yaml.Node, instanceDefaults map[string]any) map[string]any {
	schema := d.schema
	declared := slices.Collect(maps.Keys(properties(schema)))
	known := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	for key, value := range yamltree.Pairs(node) {
		if d.TakesOption(key.Value) {
			known.Content = append(known.Content, key, value)
		} else {
			UnknownAddonKey(r, name, key, declared)
		}
	}
	options, _ := readValue(r, name, known, schema).(map[string]any)
	fillUnset(options, instanceDefaults)
	fillDefaults(options, schema, 0)
	ReportViolations(r, known, name, schema.Validate(options))
	return options
}

// DeclareAbsent gives each unset option a nil value, for templates to test.
func (d *Definition) DeclareAbsent(options map[string]any) { declareAbsent(options, d.schema, 0) }

// TakesOption reports whether the definition accepts the key as an option.
func (d *Definition) TakesOption(key string) bool {
	declared := properties(d.schema)
	_, open := otherKeysOf(d.schema)
	return declared[key] != nil || (open && len(declared) > 0)
}

// UnknownAddonKey reports a key that is neither common to all addons nor one of this addon's options.
func UnknownAddonKey(r *yamltree.Reader, addon string, key *yaml.Node, options []string) {
	r.UnknownKey("addon "+addon, key, slices.Concat(config.CommonKeys(), config.UnreservedKeys(), options))
}

// readValue reads a node as the type that its schema asks for, so that `version: 1.10` stays "1.10".
func readValue(r *yamltree.Reader, path string, node *yaml.Node, schema *jsonschema.Schema) any {
	switch {
	case schema == nil:
		return r.Value(node)
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for i, item := range node.Content {
			list = append(list, readValue(r, fmt.Sprintf("%s[%d]", path, i), item, itemsOf(schema)))
		}
		return list
	case node.Kind == yaml.MappingNode:
		mapping, declared := map[string]any{}, properties(schema)
		others, open := otherKeysOf(schema)
		for key, value := range yamltree.Pairs(node) {
			switch property := declared[key.Value]; {
			case property != nil && yamltree.IsNull(value):
			case property != nil:
				mapping[key.Value] = readValue(r, path+"."+key.Value, value, property)
			case open:
				mapping[key.Value] = readValue(r, path+"."+key.Value, value, others)
			default:
				r.UnknownKey(path, key, slices.Collect(maps.Keys(declared)))
			}
		}
		return mapping
	}
	types := typesOf(schema)
	if slices.Equal(types, []string{"string"}) && !yamltree.IsNull(node) {
		return node.Value
	}
	if value, ok := yamltree.Bool(node); ok && slices.Equal(types, []string{"boolean"}) {
		return value
	}
	if value, err := strconv.ParseInt(node.Value, 10, 64); err == nil && node.Style != 0 && slices.Equal(types, []string{"integer"}) {
		return value
	}
	return r.Value(node)
}

// fillDefaults adds the schema's defaults. An absent mapping is made when a default lies inside it,
// unless it has required keys, which only the user can give.
func fillDefaults(value any, schema *jsonschema.Schema, depth int) {
	if depth > maxOptionDepth {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			fillDefaults(item, itemsOf(schema), depth+1)
		}
	case map[string]any:
		for name, property := range properties(schema) {
			if fallback := defaultOf(property); value[name] == nil && fallback != nil && *fallback != nil {
				value[name] = runtime.DeepCopyJSONValue(*fallback)
			}
			if value[name] != nil {
				fillDefaults(value[name], property, depth+1)
			} else if canBeImplied(property) {
				inner := map[string]any{}
				if fillDefaults(inner, property, depth+1); len(inner) > 0 {
					value[name] = inner
				}
			}
		}
	}
}

// canBeImplied reports whether a mapping with this schema can be made when the user leaves it out: it declares
// properties, and each required one has a default.
func canBeImplied(s *jsonschema.Schema) bool {
	for _, layer := range layers(s) {
		for _, name := range layer.Required {
			if defaultOf(properties(s)[name]) == nil {
				return false
			}
		}
	}
	return len(properties(s)) > 0
}

// declareAbsent gives unset options a nil value, so that a template can test for an unset option while a misspelt
// one is still an error. It skips nested mappings that allow undeclared keys, because templates often copy such a
// mapping whole into an object.
func declareAbsent(value any, schema *jsonschema.Schema, depth int) {
	mapping, ok := value.(map[string]any)
	if _, open := otherKeysOf(schema); !ok || depth > maxOptionDepth || (open && depth > 0) {
		return
	}
	for name, property := range properties(schema) {
		if _, set := mapping[name]; !set {
			mapping[name] = nil
			if _, open := otherKeysOf(property); !open && canBeImplied(property) {
				mapping[name] = map[string]any{}
			}
		}
		declareAbsent(mapping[name], property, depth+1)
	}
}

// ReportViolations reports each cause of a schema validation error at its line below root. name is what messages
// call root.
func ReportViolations(r *yamltree.Reader, root *yaml.Node, name string, err error) {
	violation, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return
	}
	causes := violation.Causes
	switch failed := violation.ErrorKind.(type) {
	case *kind.PropertyNames:
		// The library gives no location for a key, so it is searched for.
		for _, cause := range causes {
			r.Errorf(cmp.Or(findKey(root, failed.Property), root), "%s: the key %q %s", name, failed.Property, describeViolation(cause.ErrorKind))
		}
		return
	case *kind.AnyOf, *kind.OneOf:
		causes = causes[:min(1, len(causes))] // Every alternative fails, so one is explanation enough.
	}
	for _, cause := range causes {
		ReportViolations(r, root, name, cause)
	}
	if len(causes) == 0 {
		path := strings.Join(append([]string{name}, violation.InstanceLocation...), ".")
		r.Errorf(NodeAt(root, violation.InstanceLocation), "%s: %s", path, describeViolation(violation.ErrorKind))
	}
}

// describeViolation words a schema violation. It never quotes the value, which may be a secret from a variable.
func describeViolation(violation jsonschema.ErrorKind) string {
	switch v := violation.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, found %s", strings.Join(v.Want, " or "), v.Got)
	case *kind.Enum:
		return "must be one of " + joinValues(v.Want, ", ")
	case *kind.Pattern:
		return "must match " + v.Want
	case *kind.Format:
		return "must be a valid " + v.Want
	case *kind.Not, *kind.FalseSchema:
		return "is not allowed here"
	}
	return violation.LocalizedString(message.NewPrinter(language.English))
}

func joinValues(values []any, separator string) string {
	var words []string
	for _, value := range values {
		words = append(words, fmt.Sprint(value))
	}
	return strings.Join(words, separator)
}

// findKey returns the first mapping key called name at any depth below node, or nil.
func findKey(node *yaml.Node, name string) *yaml.Node {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == name {
			return child
		}
		if found := findKey(child, name); found != nil {
			return found
		}
	}
	return nil
}

// NodeAt follows a path of keys and indexes as far as the user wrote it, and returns the last node on the way.
func NodeAt(node *yaml.Node, path []string) *yaml.Node {
	if len(path) == 0 {
		return node
	}
	for key, value := range yamltree.Pairs(node) {
		if key.Value == path[0] {
			return NodeAt(value, path[1:])
		}
	}
	if i, err := strconv.Atoi(path[0]); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return NodeAt(node.Content[i], path[1:])
	}
	return node
}
