package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/yamltree"
)

const (
	namePattern = `[A-Za-z_][A-Za-z0-9_]*`
	// pathPattern is what follows ${file:. It may hold variables. It never starts with a hyphen, because ${file:-x} is
	// a variable named file, with a default.
	pathPattern = `(?:\$\{[^}]*\}|[^-}])(?:\$\{[^}]*\}|[^}])*`
)

var (
	// referencePattern matches the escape $${, and anything that starts with ${, well formed or not.
	referencePattern = regexp.MustCompile(`\$\$\{|\$\{file:` + pathPattern + `\}|\$\{[^}]*\}?`)
	// variablePattern matches a well-formed ${NAME} or ${NAME:-default}.
	variablePattern = regexp.MustCompile(`(?s)^\$\{(` + namePattern + `)(:-([^}]*))?\}$`)
	filePattern     = regexp.MustCompile(`^\$\{file:(` + pathPattern + `)\}$`)
	// integerPattern and decimalPattern match only numbers that print back as they were written, so 007 and 1.10
	// stay strings.
	integerPattern = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)
	decimalPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,7})\.[0-9]{0,5}[1-9]$`)
)

// maxVariableBytes limits the text that variables add to a config, since aliases and other variables can repeat a long one many times.
const maxVariableBytes = 64 << 20

// nodeBytes is what each value within a variable counts for beside its text, so that empty values are limited too.
const nodeBytes = 256

// Variable is one use of a variable, or of a file's content, in the config.
type Variable struct {
	Name, Value string // Name is "" for a file
	// Addon names the addon whose values, options, objects or patches the variable feeds. It is "" for any other use.
	Addon string
}

// expander replaces the variables in a config's values. It works on parsed values, so that no text can ever add YAML structure.
type expander struct {
	in       Input
	problems *yamltree.Reader
	origins  origins
	defined  map[string]*yaml.Node // the variables of the layers

	variables []Variable
	bytes     int
	// unset has the problems of each addon that lacks a variable or a file, by the addon's name.
	unset    map[string]*yamltree.Reader
	active   []string // the variables whose values are being expanded, the outermost first
	contents map[string]content
	reported map[problem]bool
}

// content is the outcome of reading a file for ${file:...}.
type content struct {
	source.File
	err error
}

// problem identifies a report, since the value of a variable is expanded anew for each use.
type problem struct {
	to   *yamltree.Reader
	text string
}

// use says what a value is expanded for.
type use struct {
	unset *yamltree.Reader // is told of each variable that is unset, and of each file that can't be read
	feeds string           // the Addon of the variables
	isDry bool             // only the syntax matters, so no file is read
}

// expansion is the text that a value or a reference expands to.
type expansion struct {
	value    string
	isText   bool // it stays a string, whatever it looks like
	isSecret bool
	failed   bool
}

func newExpander(in Input, problems *yamltree.Reader, known origins) *expander {
	return &expander{
		in: in, problems: problems, origins: known,
		unset: map[string]*yamltree.Reader{}, contents: map[string]content{}, reported: map[problem]bool{},
	}
}

func (e *expander) report(to *yamltree.Reader, node *yaml.Node, format string, args ...any) expansion {
	err := to.At(node).Errorf(format, args...)
	if key := (problem{to, err.Error()}); !e.reported[key] {
		e.reported[key] = true
		to.Add(err)
	}
	return expansion{failed: true}
}

// unsetIn gives the reader of an addon's own problems.
func (e *expander) unsetIn(addon string) *yamltree.Reader {
	if e.unset[addon] == nil {
		e.unset[addon] = e.problems.Fresh()
	}
	return e.unset[addon]
}

// expandConfig expands the merged layers in place.
func (e *expander) expandConfig(root *yaml.Node) {
	common := CommonKeys()
	for key, value := range yamltree.Pairs(root) {
		if key.Value != "addons" || value.Kind != yaml.MappingNode {
			e.expand(value, use{unset: e.problems})
			continue
		}
		for name, body := range yamltree.Pairs(value) {
			unset := e.unsetIn(name.Value)
			if body.Kind != yaml.MappingNode {
				e.expand(body, use{unset: unset})
			}
			for key, value := range yamltree.Pairs(body) {
				if slices.Contains([]string{"values", "objects", "patches"}, key.Value) || !slices.Contains(common, key.Value) {
					e.expand(value, use{unset: unset, feeds: name.Value})
				} else {
					e.expand(value, use{unset: unset})
				}
			}
		}
	}
}

// checkVars reports what is malformed or circular in the variables of the layers, even in those that nothing uses.
func (e *expander) checkVars() {
	used := len(e.variables)
	for _, name := range slices.Sorted(maps.Keys(e.defined)) {
		e.active = []string{name}
		e.expand(e.inline(e.defined[name]), use{unset: e.problems.Fresh(), isDry: true})
	}
	e.active, e.variables = nil, e.variables[:used]
}

// expand expands every value under node, in place.
func (e *expander) expand(node *yaml.Node, u use) {
	switch node.Kind {
	case yaml.MappingNode:
		for _, value := range yamltree.Pairs(node) {
			e.expand(value, u)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			e.expand(item, u)
		}
	default:
		if e.hasReference(node) {
			e.expandScalar(node, u)
		}
		if name := e.origins[node].variable; name != "" && node.Tag == "!!str" {
			e.variables = append(e.variables, Variable{Name: name, Value: node.Value, Addon: u.feeds})
		}
	}
}

func (e *expander) hasReference(node *yaml.Node) bool {
	return strings.Contains(node.Value, "${") && !e.origins[node].isLiteral
}

// expandScalar replaces the variables in one value. An unquoted value that is exactly one variable may become a
// boolean or a number. Every other value becomes a string.
func (e *expander) expandScalar(node *yaml.Node, u use) {
	result := e.textOf(node, u)
	if node.Value = result.value; result.isSecret {
		e.origins[node] = origin{isSecret: true, variable: e.origins[node].variable}
	}
	switch {
	case result.failed:
		// A null value counts as absent, which avoids a second error about the value's type.
		node.Tag, node.Value, node.Style = "!!null", "", 0
	case !result.isText && (node.Value == "true" || node.Value == "false"):
		node.Tag = "!!bool"
	case !result.isText && integerPattern.MatchString(node.Value):
		node.Tag = "!!int"
	case !result.isText && decimalPattern.MatchString(node.Value):
		node.Tag = "!!float"
	default:
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
}

// textOf gives what a scalar expands to, and leaves the node as it is.
func (e *expander) textOf(node *yaml.Node, u use) expansion {
	if !e.hasReference(node) {
		return expansion{value: node.Value, isText: node.Tag == "!!str", isSecret: e.origins[node].isSecret}
	}
	result := e.replace(node.Value, node, u)
	result.isText = result.isText || node.Style != 0 || referencePattern.FindString(node.Value) != node.Value
	return result
}

// replace expands the references in text, which is all or part of node.
func (e *expander) replace(text string, node *yaml.Node, u use) (result expansion) {
	result.value = referencePattern.ReplaceAllStringFunc(text, func(reference string) string {
		part := e.resolve(reference, node, u)
		result.isText, result.isSecret, result.failed = result.isText || part.isText, result.isSecret || part.isSecret, result.failed || part.failed
		return part.value
	})
	return result
}

// resolve expands one match of referencePattern.
func (e *expander) resolve(reference string, node *yaml.Node, u use) (result expansion) {
	variable, file := variablePattern.FindStringSubmatch(reference), filePattern.FindStringSubmatch(reference)
	name := ""
	switch {
	case reference == "$${":
		return expansion{value: "${"}
	case e.bytes > maxVariableBytes:
		return expansion{failed: true}
	case file != nil:
		result = e.fileContent(file[1], node, u)
	case variable == nil || strings.Contains(variable[3], "${"):
		return e.report(e.problems, node, "malformed variable; write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for a literal ${")
	default:
		var isSet bool
		name = variable[1]
		switch result, isSet = e.lookup(name, node, u); {
		case result.value == "" && variable[2] != "" && !result.failed:
			result = expansion{value: variable[3]}
		case !isSet:
			result = e.reportUnset(name, node, u)
		}
	}
	if e.bytes += len(result.value); len(e.active) > 0 {
		e.bytes += nodeBytes
	}
	e.variables = append(e.variables, Variable{Name: name, Value: result.value, Addon: u.feeds})
	return result
}

func (e *expander) reportUnset(name string, node *yaml.Node, u use) expansion {
	if near := spelling.Nearest(name, slices.Sorted(maps.Keys(e.defined))); near != "" {
		return e.report(u.unset, node, "the variable %s is not set; did you mean %q?", name, near)
	}
	return e.report(u.unset, node, "the variable %s is not set; export it, set it in `vars` or with --var, or give a default: ${%[1]s:-value}", name)
}

// lookup gives the text of a variable that node uses.
func (e *expander) lookup(name string, node *yaml.Node, u use) (_ expansion, isSet bool) {
	if value, isSet := e.in.Vars[name]; isSet {
		return expansion{value: value}, true
	}
	switch defined := e.defined[name]; {
	case defined == nil:
		value, isSet := e.in.LookupEnv(name)
		return expansion{value: value}, isSet
	case e.isCycle(name):
		return expansion{failed: true}, true
	case defined.Kind != yaml.ScalarNode:
		return e.report(u.unset, node, "the variable %s is a list or mapping (%s), so it can't be part of a text", name, e.problems.At(defined)), true
	default:
		defer e.enter(name)()
		return e.textOf(defined, u), true
	}
}

// enter notes that a variable's value is being expanded, until leave is called.
func (e *expander) enter(name string) (leave func()) {
	e.active = append(e.active, name)
	return func() { e.active = e.active[:len(e.active)-1] }
}

// isCycle reports whether a variable is being used within its own value, and if so records the problem.
func (e *expander) isCycle(name string) bool {
	i := slices.Index(e.active, name)
	if i < 0 {
		return false
	}
	// The message is the same wherever the cycle was entered, so that it is given once.
	cycle := e.active[i:]
	first := slices.Index(cycle, slices.Min(cycle))
	cycle = slices.Concat(cycle[first:], cycle[:first+1])
	e.report(e.problems, e.defined[cycle[0]], "the variables form a cycle: %s", strings.Join(cycle, " uses "))
	return true
}

// fileContent expands ${file:path}. The content is always a string.
func (e *expander) fileContent(path string, node *yaml.Node, u use) expansion {
	expanded := e.replace(path, node, u)
	if expanded.failed || u.isDry {
		return expansion{failed: true}
	}
	name := Path(yamltree.Word{Text: expanded.value, Position: e.problems.At(node)})
	file, isKnown := e.contents[name]
	if !isKnown {
		file.File, file.err = e.in.read(name)
		e.contents[name] = file
	}
	switch {
	case file.err != nil:
		return e.report(u.unset, node, "%v", file.err)
	case !utf8.Valid(file.Data):
		return e.report(u.unset, node, "%s is not UTF-8 text, so it can't be a value; encode it, as with base64", name)
	}
	return expansion{value: string(file.Data), isText: true, isSecret: file.Stored != nil}
}
