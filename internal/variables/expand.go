// Package variables expands ${...} in the values of a YAML tree. It knows no key of cluster.yml.
package variables

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

const (
	namePattern = `[A-Za-z_][A-Za-z0-9_]*`
	// keysPattern is a name, and the keys that lead to a value in that variable.
	keysPattern = namePattern + `(?:\.[A-Za-z0-9_-]+)*`
	// pathPattern is what follows ${file:. It may hold variables. It never starts with a hyphen, because ${file:-x} is
	// a variable named file, with a default.
	pathPattern = `(?:\$\{[^}]*\}|[^-}])(?:\$\{[^}]*\}|[^}])*`
)

var (
	// referencePattern matches the escape $${, and anything that starts with ${, well formed or not.
	referencePattern = regexp.MustCompile(`\$\$\{|\$\{file:` + pathPattern + `\}|\$\{[^}]*\}?`)
	// variablePattern matches a well-formed ${NAME} or ${NAME:-default}.
	variablePattern = regexp.MustCompile(`(?s)^\$\{(` + keysPattern + `)(:-([^}]*))?\}$`)
	filePattern     = regexp.MustCompile(`^\$\{file:(` + pathPattern + `)\}$`)
	// integerPattern and decimalPattern match only numbers that print back as they were written, so 007 and 1.10
	// stay strings.
	integerPattern = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)
	decimalPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,7})\.[0-9]{0,5}[1-9]$`)
)

// IsName reports whether a variable can have that name.
var IsName = regexp.MustCompile(`^` + namePattern + `$`).MatchString

// NameRule words the rule of IsName.
const NameRule = "letters, digits and underscores, with no digit first"

// CanOverride reports whether a name is that of a variable, or of a key in one such as db.host.
var CanOverride = regexp.MustCompile(`^` + keysPattern + `$`).MatchString

// OverrideRule words the rule of CanOverride.
const OverrideRule = NameRule + ", and then any keys, as in db.host"

// IsPlainNumber reports whether text is a number that prints back as it was written.
func IsPlainNumber(text string) bool {
	return integerPattern.MatchString(text) || decimalPattern.MatchString(text)
}

// maxBytes limits the text that variables add to a config, since aliases and other variables can repeat a long one many times.
const maxBytes = 64 << 20

// OverLimit is the message for variables that add more than maxBytes.
const OverLimit = "the file's variables expand to more than 64 MiB"

// nodeBytes is what each value within a variable counts for beside its text, so that empty values are limited too.
const nodeBytes = 256

// Use is one use of a variable, or of a file's content, in the config.
type Use struct {
	Name, Value string // Name is "" for a file
	// Addon names the addon whose values, options, objects or patches the variable feeds. It is "" for any other use.
	Addon string
}

// Input is where values come from, besides the layers.
type Input struct {
	Overrides map[string]string // they win over all others
	LookupEnv func(string) (string, bool)
	Resolve   func(dir, name string) string // gives the path that a file in dir means by name
	ReadFile  func(path string) (source.File, error)
}

// Expander replaces the variables in a config's values. It works on parsed values, so that no text can ever add YAML structure.
type Expander struct {
	in       Input
	problems *yamltree.Reader
	origins  Origins
	defined  map[string]*yaml.Node // the variables of the layers

	uses     []Use
	bytes    int
	active   chain // the variables whose values are being expanded
	followed chain // the variables that only name another, and are being followed to it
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

// purpose says what a value is expanded for.
type purpose struct {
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
	sources  []string // the variables that it came from, each with the place that set it; none is of the environment
}

// maxSources keeps the note of a value short, however many variables it has.
const maxSources = 4

func (x *expansion) addSources(sources ...string) {
	for _, source := range sources {
		if len(x.sources) < maxSources && !slices.Contains(x.sources, source) {
			x.sources = append(x.sources, source)
		}
	}
}

// note has the errors about a node name the variables that its value came from.
func (e *Expander) note(node *yaml.Node, sources ...string) {
	if len(sources) > 0 && e.problems.Files != nil {
		e.problems.Files.Note(node, "from the variable "+strings.Join(sources, ", and "))
	}
}

// sourceOf words a variable and the place that set it.
func (e *Expander) sourceOf(value found) string {
	if value.isOverride {
		return value.names[0] + ", --var"
	}
	return value.names[0] + ", " + e.problems.At(value.node).String()
}

// NewExpander gives an expander with no variable of its own yet. problems is told of what is malformed or circular.
func NewExpander(in Input, problems *yamltree.Reader, known Origins) *Expander {
	return &Expander{in: in, problems: problems, origins: known, contents: map[string]content{}, reported: map[problem]bool{}}
}

// Define replaces the variables of the layers.
func (e *Expander) Define(values map[string]*yaml.Node) { e.defined = values }

// Uses lists each use of a variable so far.
func (e *Expander) Uses() []Use { return e.uses }

// IsOverLimit reports whether the variables have added more than maxBytes. From then on none is expanded.
func (e *Expander) IsOverLimit() bool { return e.bytes > maxBytes }

// Expand expands every value under node, in place. unset is told of each variable that is unset, and of each file that
// can't be read. addon is the Addon of the uses.
func (e *Expander) Expand(node *yaml.Node, unset *yamltree.Reader, addon string) {
	e.expand(node, purpose{unset: unset, feeds: addon})
}

// Text gives what a scalar expands to, and leaves the node as it is. If it returns false, it has reported why.
func (e *Expander) Text(node *yaml.Node) (_ string, ok bool) {
	result := e.textOf(node, purpose{unset: e.problems})
	if e.IsOverLimit() {
		result = e.report(e.problems, node, "%s", OverLimit)
	}
	e.note(node, result.sources...)
	return result.value, !result.failed
}

// Peek is Text for a value that may yet be overridden. It reports nothing, and gives a value that fails as it is written.
func (e *Expander) Peek(node *yaml.Node) string {
	quiet := *e
	quiet.problems, quiet.uses = e.problems.Fresh(), nil
	result := quiet.textOf(node, purpose{unset: quiet.problems})
	if e.bytes = quiet.bytes; result.failed {
		return node.Value
	}
	return result.value
}

func (e *Expander) report(to *yamltree.Reader, node *yaml.Node, format string, args ...any) expansion {
	err := to.At(node).Errorf(format, args...)
	if key := (problem{to, err.Error()}); !e.reported[key] {
		e.reported[key] = true
		to.Add(err)
	}
	return expansion{failed: true}
}

// CheckDefined reports what is malformed or circular in the variables of the layers, even in those that nothing uses.
func (e *Expander) CheckDefined() {
	used := len(e.uses)
	for _, name := range slices.Sorted(maps.Keys(e.defined)) {
		e.active = chain{{name, e.defined[name]}}
		e.expand(e.Inline(e.defined[name]), purpose{unset: e.problems.Fresh(), isDry: true})
	}
	e.active, e.uses = nil, e.uses[:used]
}

// expand expands every value under node, in place.
func (e *Expander) expand(node *yaml.Node, u purpose) {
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
		if name := e.origins[node].variable; name != "" && node.Tag != "!!bool" && !yamltree.IsNull(node) {
			e.uses = append(e.uses, Use{Name: name, Value: node.Value, Addon: u.feeds})
		}
	}
}

func (e *Expander) hasReference(node *yaml.Node) bool {
	return strings.Contains(node.Value, "${") && !e.origins[node].isLiteral
}

// expandScalar replaces the variables in one value. An unquoted value that is exactly one variable may become a
// boolean or a number. Every other value becomes a string.
func (e *Expander) expandScalar(node *yaml.Node, u purpose) {
	result := e.textOf(node, u)
	if result.isSecret {
		e.origins[node] = origin{isSecret: true, variable: e.origins[node].variable}
	}
	e.note(node, result.sources...)
	setScalar(node, result)
}

// setScalar gives a node the value of an expansion, and the type that goes with it.
func setScalar(node *yaml.Node, result expansion) {
	node.Value = result.value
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
func (e *Expander) textOf(node *yaml.Node, u purpose) expansion {
	if !e.hasReference(node) {
		return expansion{value: node.Value, isText: node.Tag == "!!str", isSecret: e.origins[node].isSecret}
	}
	result := e.replace(node.Value, node, u)
	result.isText = result.isText || node.Style != 0 || referencePattern.FindString(node.Value) != node.Value
	return result
}

// replace expands the references in text, which is all or part of node.
func (e *Expander) replace(text string, node *yaml.Node, u purpose) (result expansion) {
	result.value = referencePattern.ReplaceAllStringFunc(text, func(reference string) string {
		part := e.resolve(reference, node, u)
		result.isText, result.isSecret, result.failed = result.isText || part.isText, result.isSecret || part.isSecret, result.failed || part.failed
		result.addSources(part.sources...)
		return part.value
	})
	return result
}

// resolve expands one match of referencePattern.
func (e *Expander) resolve(reference string, node *yaml.Node, u purpose) (result expansion) {
	variable, file := variablePattern.FindStringSubmatch(reference), filePattern.FindStringSubmatch(reference)
	name := ""
	switch {
	case reference == "$${":
		return expansion{value: "${"}
	case e.IsOverLimit():
		return expansion{failed: true}
	case file != nil:
		result = e.fileContent(file[1], node, u)
	case variable == nil || strings.Contains(variable[3], "${"):
		return e.report(e.problems, node, "malformed variable; write ${NAME}, ${NAME.KEY}, ${NAME:-default} or ${file:PATH}, or $${ for a literal ${")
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
	e.uses = append(e.uses, Use{Name: name, Value: result.value, Addon: u.feeds})
	return result
}

func (e *Expander) reportUnset(name string, node *yaml.Node, u purpose) expansion {
	if near := e.nearest(name, node); near != "" {
		return e.report(u.unset, node, "the variable %s is not set; did you mean %q?", name, near)
	}
	how := "export it, set it in `vars` or with --var"
	if strings.Contains(name, ".") { // The environment has no mappings.
		how = "set it in `vars` or with --var"
	}
	// A value of several lines is often a script, whose variables are meant for its shell.
	escape := ""
	if strings.Contains(node.Value, "\n") {
		escape = "; to keep ${" + name + "} as it is, write $${" + name + "}"
	}
	return e.report(u.unset, node, "the variable %s is not set; %s, or give a default: ${%[1]s:-value}%[3]s", name, how, escape)
}

// reportEncrypted is for a value that a variable takes out of an encrypted document which was pasted into a plain file.
func (e *Expander) reportEncrypted(to *yamltree.Reader, name string, value *yaml.Node) expansion {
	return e.report(to, value, "the variable %s is still encrypted with sops; it can be decrypted only as a whole file, so name that in `vars_files`", name)
}

// lookup gives the text of a variable that node uses.
func (e *Expander) lookup(name string, node *yaml.Node, u purpose) (_ expansion, isSet bool) {
	switch value := e.find(name, node, u.unset); {
	case value.failed:
		return expansion{failed: true}, true
	case value.node == nil && strings.Contains(name, "."):
		return expansion{}, false
	case value.node == nil:
		text, isSet := e.in.LookupEnv(name)
		return expansion{value: text}, isSet
	case value.node.Kind != yaml.ScalarNode:
		return e.report(u.unset, node, "the variable %s is a list or mapping (%s), so it can't be part of a text", name, e.problems.At(value.node)), true
	case sops.HasStray(value.node):
		return e.reportEncrypted(u.unset, name, value.node), true
	case e.hasReference(value.node) && e.isCycle(e.active, name):
		return expansion{failed: true}, true
	default:
		defer e.active.enter(name, value.node)()
		result := e.textOf(value.node, u)
		result.sources = slices.Insert(result.sources, 0, e.sourceOf(value))
		return result, true
	}
}

// fileContent expands ${file:path}. The content is always a string.
func (e *Expander) fileContent(path string, node *yaml.Node, u purpose) expansion {
	expanded := e.replace(path, node, u)
	if expanded.failed || u.isDry {
		return expansion{failed: true}
	}
	name := e.in.Resolve(filepath.Dir(e.problems.At(node).File), expanded.value)
	file, isKnown := e.contents[name]
	if !isKnown {
		file.File, file.err = e.in.ReadFile(name)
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
