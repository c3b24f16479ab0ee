package definition

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/yamltree"
)

// rootKeywords are the keys allowed at the top of a schema of options. Any other key is taken for a misplaced
// option.
var rootKeywords = []string{
	"$schema", "$defs", "$ref", "$comment", "title", "description", "type", "properties", "required", "additionalProperties",
	"patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "minProperties", "maxProperties",
	"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "definitions",
}

// compileSchema compiles the `options` of an addon.yml. Problems go to r, and the result is nil if the schema is
// invalid.
func compileSchema(r *yamltree.Reader, node *yaml.Node) *jsonschema.Schema {
	for key := range yamltree.Pairs(node) {
		if slices.Contains(rootKeywords, key.Value) {
			continue
		}
		if nearest := spelling.Nearest(key.Value, rootKeywords); nearest != "" {
			r.UnknownKey("options", key, rootKeywords)
		} else {
			r.Errorf(key, "options is a JSON Schema: declare %q under `properties`", key.Value)
		}
	}
	const url = "addon:///options"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // A schema refers only to itself.
	compiler.AssertFormat()
	var schema *jsonschema.Schema
	err := compiler.AddResource(url, r.Value(node))
	if err == nil {
		schema, err = compiler.Compile(url)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		ReportViolations(r, node, "options", invalid.Err)
	} else if err != nil {
		r.Errorf(node, "options: %v", err)
	}
	return schema
}

// layers lists a schema and the schemas that it includes through $ref and allOf, nearest first.
func layers(s *jsonschema.Schema) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for queue := []*jsonschema.Schema{s}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; next != nil && !slices.Contains(all, next) {
			all, queue = append(all, next), append(append(queue, next.Ref), next.AllOf...)
		}
	}
	return all
}

// properties gives the schema of each declared key, joined over all layers.
func properties(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	joined := map[string]*jsonschema.Schema{}
	for _, layer := range layers(s) {
		for name, property := range layer.Properties {
			if nearer := joined[name]; nearer != nil {
				property = &jsonschema.Schema{AllOf: append(layers(nearer), property)}
			}
			joined[name] = property
		}
	}
	return joined
}

// nearestKeyword returns the value of a keyword in the nearest layer that sets it.
func nearestKeyword[T comparable](s *jsonschema.Schema, keyword func(*jsonschema.Schema) T) (zero T) {
	for _, layer := range layers(s) {
		if value := keyword(layer); value != zero {
			return value
		}
	}
	return zero
}

func defaultOf(s *jsonschema.Schema) *any {
	return nearestKeyword(s, func(l *jsonschema.Schema) *any { return l.Default })
}

func itemsOf(s *jsonschema.Schema) *jsonschema.Schema {
	return nearestKeyword(s, func(l *jsonschema.Schema) *jsonschema.Schema { return l.Items2020 })
}

// otherKeysOf gives the schema of undeclared keys, and whether any are allowed.
// Unlike in plain JSON Schema, declaring properties closes a mapping.
func otherKeysOf(s *jsonschema.Schema) (schema *jsonschema.Schema, allowed bool) {
	patterned := nearestKeyword(s, func(l *jsonschema.Schema) bool { return len(l.PatternProperties) > 0 }) // The validator checks keys against the patterns.
	switch additional := nearestKeyword(s, func(l *jsonschema.Schema) any { return l.AdditionalProperties }).(type) {
	case *jsonschema.Schema:
		return additional, true
	case bool:
		return nil, additional || patterned
	}
	return nil, patterned || len(properties(s)) == 0
}

func typesOf(s *jsonschema.Schema) []string {
	if types := nearestKeyword(s, func(l *jsonschema.Schema) *jsonschema.Types { return l.Types }); types != nil {
		return types.ToStrings()
	}
	return nil
}

// Option describes one option of a definition.
type Option struct {
	Name        string          `json:"name"` // dotted, for a nested option
	Type        string          `json:"type"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
}

// Options lists the options, nested ones flattened.
func (d *Definition) Options() []Option { return describeOptions("", d.schema) }

func describeOptions(prefix string, s *jsonschema.Schema) []Option {
	var options []Option
	declared := properties(s)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		property := declared[name]
		if len(properties(property)) > 0 && strings.Count(prefix, ".") < maxOptionDepth {
			options = append(options, describeOptions(prefix+name+".", property)...)
			continue
		}
		option := Option{
			Name:        prefix + name,
			Type:        strings.Join(typesOf(property), "|"),
			Description: strings.TrimSpace(nearestKeyword(property, func(l *jsonschema.Schema) string { return l.Description })),
		}
		if enum := nearestKeyword(property, func(l *jsonschema.Schema) *jsonschema.Enum { return l.Enum }); enum != nil {
			option.Type = joinValues(enum.Values, "|")
		}
		if value := defaultOf(property); value != nil {
			option.Default, _ = json.Marshal(*value) // A schema holds only JSON values.
		}
		options = append(options, option)
	}
	return options
}
