package config

import (
	"regexp"
	"slices"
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

// Variable is one use of an environment variable in the file.
type Variable struct {
	Name, Value string
	// Addon names the addon whose values, options, objects or patches the variable feeds. It is "" for any other use.
	Addon string
}

// expander replaces the environment variables in the values of one file, in place. It works on parsed
// values so that a variable's content can never add YAML structure.
type expander struct {
	file      *yamltree.Reader
	lookupEnv func(string) (string, bool)

	variables []Variable
	bytes     int
	// unset has the problems of each addon in which a variable is unset, by the addon's name.
	unset map[string]*yamltree.Reader
}

// expandFile expands the whole file. If that exceeds maxVariableBytes, it records a problem and returns false.
func (e *expander) expandFile(root *yaml.Node) bool {
	for key, value := range yamltree.Pairs(root) {
		if key.Value != "addons" || value.Kind != yaml.MappingNode {
			e.expand(value, e.file, "")
			continue
		}
		for name, body := range yamltree.Pairs(value) {
			e.expandAddon(name.Value, body)
		}
	}
	if e.bytes > maxVariableBytes {
		e.file.Errorf(root, "the file's variables expand to more than %d MiB", maxVariableBytes>>20)
	}
	return e.bytes <= maxVariableBytes
}

func (e *expander) expandAddon(name string, body *yaml.Node) {
	unset, common := &yamltree.Reader{File: e.file.File}, CommonKeys()
	if body.Kind != yaml.MappingNode {
		e.expand(body, unset, "")
	}
	for key, value := range yamltree.Pairs(body) {
		if slices.Contains([]string{"values", "objects", "patches"}, key.Value) || !slices.Contains(common, key.Value) {
			e.expand(value, unset, name)
		} else {
			e.expand(value, unset, "")
		}
	}
	if unset.Err() != nil {
		e.unset[name] = unset
	}
}

// expand expands every value under node. unset is told of each variable that is unset, and feeds is the Addon of those that are set.
func (e *expander) expand(node *yaml.Node, unset *yamltree.Reader, feeds string) {
	switch node.Kind {
	case yaml.MappingNode:
		for _, value := range yamltree.Pairs(node) {
			e.expand(value, unset, feeds)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			e.expand(item, unset, feeds)
		}
	default:
		if strings.Contains(node.Value, "${") {
			e.expandScalar(node, unset, feeds)
		}
	}
}

// expandScalar replaces the variables in one value. An unquoted value that is exactly one variable may become a
// boolean or a number. Every other value becomes a string.
func (e *expander) expandScalar(node *yaml.Node, unset *yamltree.Reader, feeds string) {
	inferType := node.Style == 0 && referencePattern.FindString(node.Value) == node.Value
	failed := false
	node.Value = referencePattern.ReplaceAllStringFunc(node.Value, func(text string) string {
		if text == "$${" {
			return "${"
		}
		parts := variablePattern.FindStringSubmatch(text)
		if parts == nil || strings.Contains(parts[3], "${") {
			e.file.Errorf(node, "malformed variable; write ${NAME} or ${NAME:-default}, or $${ for a literal ${")
			failed = true
			return text
		}
		if e.bytes > maxVariableBytes {
			return ""
		}
		value, set := e.lookupEnv(parts[1])
		switch e.bytes += len(value); {
		case value == "" && parts[2] != "":
			value = parts[3]
		case !set:
			unset.Errorf(node, "the variable %s is not set; export it, or give a default: ${%s:-value}", parts[1], parts[1])
			failed = true
		}
		e.variables = append(e.variables, Variable{Name: parts[1], Value: value, Addon: feeds})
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
