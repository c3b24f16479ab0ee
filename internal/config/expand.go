package config

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/yamltree"
)

var (
	// referencePattern matches the escape $${, and anything that starts with ${, well formed or not.
	referencePattern = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	// variablePattern matches a well-formed ${NAME} or ${NAME:-default}.
	variablePattern = regexp.MustCompile(`(?s)^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-(.*))?\}$`)
	// integerPattern and decimalPattern match only numbers that print back as they were written, so 007 and 1.10
	// stay strings.
	integerPattern = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)
	decimalPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,7})\.[0-9]{0,5}[1-9]$`)
)

// maxVariableBytes limits the text that variables add to a file, since aliases can repeat a long one many times.
const maxVariableBytes = 64 << 20

// expandWithinLimit calls expandVariables. If that exceeds maxVariableBytes, it records a problem and returns false.
func expandWithinLimit(r *yamltree.Reader, root *yaml.Node, lookupEnv func(string) (string, bool)) bool {
	total := 0
	expandVariables(r, root, func(name string) (string, bool) {
		if total > maxVariableBytes {
			return "", true
		}
		value, set := lookupEnv(name)
		total += len(value)
		return value, set
	})
	if total > maxVariableBytes {
		r.Errorf(root, "the file's variables expand to more than %d MiB", maxVariableBytes>>20)
	}
	return total <= maxVariableBytes
}

// expandVariables replaces the environment variables in every value under node, in place. It works on parsed
// values so that a variable's content can never add YAML structure.
func expandVariables(r *yamltree.Reader, node *yaml.Node, lookupEnv func(string) (string, bool)) {
	switch node.Kind {
	case yaml.MappingNode:
		for _, value := range yamltree.Pairs(node) {
			expandVariables(r, value, lookupEnv)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			expandVariables(r, item, lookupEnv)
		}
	default:
		if strings.Contains(node.Value, "${") {
			expandScalar(r, node, lookupEnv)
		}
	}
}

// expandScalar replaces the variables in one value. An unquoted value that is exactly one variable may become a
// boolean or a number. Every other value becomes a string.
func expandScalar(r *yamltree.Reader, node *yaml.Node, lookupEnv func(string) (string, bool)) {
	inferType := node.Style == 0 && referencePattern.FindString(node.Value) == node.Value
	failed := false
	node.Value = referencePattern.ReplaceAllStringFunc(node.Value, func(text string) string {
		if text == "$${" {
			return "${"
		}
		parts := variablePattern.FindStringSubmatch(text)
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
		// A null value counts as absent, which avoids a second error about the value's type.
		node.Tag, node.Value, node.Style = "!!null", "", 0
	case inferType && (node.Value == "true" || node.Value == "false"):
		node.Tag = "!!bool"
	case inferType && integerPattern.MatchString(node.Value):
		node.Tag = "!!int"
	case inferType && decimalPattern.MatchString(node.Value):
		node.Tag = "!!float"
	default:
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
}
