package main

import (
	"maps"
	"slices"
	"strings"
)

// translator turns a schema of values as the parser gives them into one of the text as an editor
// sees it: before variables are expanded, defaults filled in and scalars read as the type asked for.
type translator struct{ root schema }

// deepest ends a schema that includes itself.
const deepest = 12

// The keywords that carry over. Those that relate one key to another don't, since a default may be what satisfies them.
var (
	notes  = []string{"title", "description", "default", "examples"}
	limits = []string{
		"enum", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
	}
)

// flatten joins a schema with those that it always includes. The nearest keyword wins.
func (t translator) flatten(s schema) schema {
	var included []schema
	if path, ok := s["$ref"].(string); ok {
		target := t.root
		for step := range strings.SplitSeq(strings.TrimPrefix(path, "#/"), "/") {
			target = child(target, step)
		}
		included = append(included, target)
	}
	all, _ := s["allOf"].([]any)
	for _, part := range all {
		included = append(included, part.(schema))
	}
	flat, properties := schema{}, schema{}
	for _, part := range included {
		part = t.flatten(part)
		maps.Copy(flat, part)
		maps.Copy(properties, child(part, "properties"))
	}
	maps.Copy(flat, s)
	for name, property := range child(s, "properties") {
		if farther, ok := properties[name]; ok {
			property = schema{"allOf": []any{farther, property}}
		}
		properties[name] = property
	}
	delete(flat, "$ref")
	delete(flat, "allOf")
	if len(properties) > 0 {
		flat["properties"] = properties
	}
	return flat
}

func (t translator) translate(s schema, depth int) schema {
	if depth > deepest {
		return schema{}
	}
	s = t.flatten(s)
	out := pick(s, limits)
	t.translateMapping(s, out, depth)
	if items := child(s, "items"); items != nil {
		out["items"] = t.translate(items, depth+1)
	}
	types := typesOf(s)
	if slices.Contains(types, "string") && s["enum"] == nil && !slices.Contains(types, "integer") {
		types = append(types, "number", "boolean") // `version: 1.10` is read as text.
	}
	if len(types) > 0 {
		slices.Sort(types)
		out["type"] = slices.Compact(append(types, "null")) // A key with no value counts as absent.
	}
	if values, ok := out["enum"].([]any); ok {
		out["enum"] = append(slices.Clone(values), nil)
	}

	switch takesAnyText := slices.Contains(types, "string") && len(pick(s, limits)) == 0; {
	case s["lone"] == true:
		out = schema{"anyOf": []any{out, out["items"]}}
	case !takesAnyText && (s["enum"] != nil || slices.ContainsFunc(types, isScalar)):
		out = schema{"anyOf": []any{out, reference("variable")}}
	case !takesAnyText && len(types) > 0 && depth > 0:
		orWholeVariable(out)
	}
	maps.Copy(out, pick(s, notes))
	return out
}

// wholeVariable matches a value that is exactly one variable, and so may stand for a list or mapping.
const wholeVariable = `^\$\{[A-Za-z_][^}]*\}$`

// orWholeVariable lets the schema of a list or mapping take a variable too. A pattern bears only on a string.
func orWholeVariable(s schema) {
	s["type"], s["pattern"] = append(s["type"].([]string), "string"), wholeVariable
	s["patternErrorMessage"] = "Text must be exactly one variable here, whose value is a list or mapping."
}

func (t translator) translateMapping(s, out schema, depth int) {
	declared := child(s, "properties")
	for _, keyword := range []string{"properties", "patternProperties"} {
		translated := schema{}
		for name, property := range child(s, keyword) {
			inner, _ := property.(schema)
			translated[name] = t.translate(inner, depth+1)
			out[keyword] = translated
		}
	}
	switch others := s["additionalProperties"].(type) {
	case schema:
		out["additionalProperties"] = t.translate(others, depth+1)
	case bool:
		out["additionalProperties"] = others
	default:
		if len(declared) > 0 && s["patternProperties"] == nil {
			out["additionalProperties"] = false
		}
	}
	if names := child(s, "propertyNames"); names != nil {
		out["propertyNames"] = pick(t.flatten(names), limits)
	}
	required, _ := s["required"].([]any)
	required = slices.DeleteFunc(slices.Clone(required), func(name any) bool { return t.flatten(child(declared, name.(string)))["default"] != nil })
	if len(required) > 0 {
		out["required"] = required
	}
}

func pick(s schema, keywords []string) schema {
	picked := schema{}
	for _, keyword := range keywords {
		if value, ok := s[keyword]; ok {
			picked[keyword] = value
		}
	}
	return picked
}

func typesOf(s schema) []string {
	if one, ok := s["type"].(string); ok {
		return []string{one}
	}
	var types []string
	several, _ := s["type"].([]any)
	for _, name := range several {
		types = append(types, name.(string))
	}
	return types
}

func isScalar(name string) bool { return name != "object" && name != "array" && name != "null" }
