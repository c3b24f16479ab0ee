package config

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/yamltree"
)

var (
	// reference matches an escape, or anything that opens like a variable.
	reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variable  = regexp.MustCompile(`(?s)^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-(.*))?\}$`)
	// Only numbers that print back as they were written: 007 and 1.10 stay text.
	integer = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)
	decimal = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,7})\.[0-9]{0,5}[1-9]$`)
)

// expand replaces variables inside parsed values, so that none can add YAML.
func expand(r *yamltree.Reader, node *yaml.Node, lookupEnv func(string) (string, bool)) {
	switch node.Kind {
	case yaml.MappingNode:
		for _, value := range yamltree.Pairs(node) {
			expand(r, value, lookupEnv)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			expand(r, item, lookupEnv)
		}
	default:
		if strings.Contains(node.Value, "${") {
			expandScalar(r, node, lookupEnv)
		}
	}
}

func expandScalar(r *yamltree.Reader, node *yaml.Node, lookupEnv func(string) (string, bool)) {
	alone := node.Style == 0 && reference.FindString(node.Value) == node.Value
	failed := false
	node.Value = reference.ReplaceAllStringFunc(node.Value, func(text string) string {
		if text == "$${" {
			return "${"
		}
		parts := variable.FindStringSubmatch(text)
		if parts == nil || strings.Contains(parts[3], "${") {
			r.Errorf(node, "malformed variable; write ${NAME} or ${NAME:-default}, or $${ for a literal ${")
			failed = true
			return text
		}
		value, set := lookupEnv(parts[1])
		switch {
		case value == "" && parts[2] != "":
			return parts[3]
		case !set:
			r.Errorf(node, "the variable %s is not set; export it, or give a default: ${%s:-value}", parts[1], parts[1])
			failed = true
		}
		return value
	})
	switch {
	case failed:
		node.Tag, node.Value, node.Style = "!!null", "", 0 // No second error about its type.
	case alone && (node.Value == "true" || node.Value == "false"):
		node.Tag = "!!bool"
	case alone && integer.MatchString(node.Value):
		node.Tag = "!!int"
	case alone && decimal.MatchString(node.Value):
		node.Tag = "!!float"
	default:
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
}
