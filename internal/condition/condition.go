// Package condition parses the syntax that `bootstrap wait` and `wait_for` share.
package condition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Form says what a Condition waits for.
type Form int

// The forms of condition.
const (
	API      Form = iota // the API server is ready
	Nodes                // nodes are Ready
	Named                // one named object is ready, or has a status condition
	Selected             // the same holds for every object that a selector matches, and at least one matches
)

// Condition is something to wait for.
type Condition struct {
	Text string // the condition as the user wrote it
	Form Form

	Count     int    // how many nodes must be Ready; 0 means every node, and at least one
	Kind      string // a kind, plural or short name, as kubectl accepts them
	Namespace string
	Name      string
	Selector  labels.Selector

	// Type and Status name an entry of status.conditions. If they are empty, the wait is for the object to be
	// ready.
	Type, Status string
	// Path, if set, selects the fields that must have Value. With an empty Value they must have any.
	Path  Path
	Value string
}

// Line returns the condition as ParseLine takes it.
func (c Condition) Line() string {
	if subject, selector, selects := cutSelector(c.Text); selects {
		return subject + ` -l "` + selector + `"` // The quotes keep the selector exactly as it was typed.
	}
	return c.Text
}

// cutSelector cuts a line around its -l, unless that is inside a path.
func cutSelector(line string) (subject, selector string, selects bool) {
	end := pathEnd(line)
	rest, selector, selects := strings.Cut(line[end:], " -l ")
	return line[:end] + rest, selector, selects
}

var errSyntax = errors.New("write api, nodes[=N], KIND/[NAMESPACE/]NAME[=CONDITION] or KIND[=CONDITION] -l SELECTOR; CONDITION may be {.PATH}=VALUE")

// ParseLine parses one condition from a single string, such as an entry of `wait_for`. The selector may be quoted.
func ParseLine(line string) (Condition, error) {
	subject, selector, selects := cutSelector(strings.TrimSpace(line))
	words := []string{strings.TrimSpace(subject)}
	if selects {
		words = append(words, "-l", strings.Trim(strings.TrimSpace(selector), `"'`))
	}
	conditions, err := Parse(words)
	if err != nil {
		return Condition{}, err
	}
	return conditions[0], nil
}

// Parse parses the conditions in a command line's arguments. A condition is one argument, or three with `-l
// SELECTOR`.
func Parse(words []string) ([]Condition, error) {
	var conditions []Condition
	for len(words) > 0 {
		taken := 1
		if len(words) > 1 && words[1] == "-l" {
			taken = min(3, len(words))
		}
		c := Condition{Text: strings.Join(words[:taken], " ")}
		if err := c.parse(words[:taken]); err != nil {
			return nil, fmt.Errorf("cannot wait for %q: %w", c.Text, err)
		}
		conditions, words = append(conditions, c), words[taken:]
	}
	return conditions, nil
}

// parse fills in c from the arguments of one condition.
func (c *Condition) parse(words []string) (err error) {
	subject, state, hasState := strings.Cut(words[0], "=")
	parts, hasPath := strings.Split(subject, "/"), strings.Contains(state, "{")
	hasSpace := strings.ContainsAny(subject, " \t") || (!hasPath && strings.ContainsAny(state, " \t"))
	switch {
	case slices.Contains(parts, "") || hasSpace || words[0][0] == '-' || (hasState && state == ""):
		return errSyntax
	case len(words) == 2 || (len(words) == 3 && words[2] == ""):
		return errors.New("-l needs a selector")
	case len(words) == 3 && len(parts) == 1:
		c.Form, c.Kind = Selected, subject
		if c.Selector, err = labels.Parse(words[2]); err != nil {
			return fmt.Errorf("bad selector: %w", err)
		}
	case len(words) == 3:
		return errors.New("give a name or a selector, not both")
	case words[0] == "api":
		c.Form = API
	case subject == "nodes":
		c.Form = Nodes
		if c.Count, err = strconv.Atoi(state); hasState && (err != nil || c.Count < 1) {
			return errors.New("nodes=N takes a number from 1 up")
		}
		return nil
	case len(parts) == 2:
		c.Form, c.Kind, c.Name = Named, parts[0], parts[1]
	case len(parts) == 3:
		c.Form, c.Kind, c.Namespace, c.Name = Named, parts[0], parts[1], parts[2]
	default:
		return errSyntax
	}
	if hasPath {
		return c.parsePath(words[0])
	}
	if c.Type, c.Status, _ = strings.Cut(state, "="); hasState && c.Status == "" {
		c.Status = "True"
	}
	if hasState && !slices.Contains([]string{"true", "false", "unknown"}, strings.ToLower(c.Status)) {
		return errors.New("a condition's status is True, False or Unknown")
	}
	return nil
}
