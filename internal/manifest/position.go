package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/event"
)

// Position is a place in a user's file. Line is 0 when only the file is known.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (p Position) String() string { return event.Position(p).String() }

// Errorf returns a *Problem at this position.
func (p Position) Errorf(format string, args ...any) error {
	return &Problem{Position: p, Message: fmt.Sprintf(format, args...)}
}

// Problem is an error in a user's file, with its position.
type Problem struct {
	Position
	Message string `json:"message"`
}

func (p *Problem) Error() string {
	if p.File == "" {
		return p.Message
	}
	return p.String() + ": " + p.Message
}

var (
	yamlErrorLine = regexp.MustCompile(`line (\d+): `)
	quotedValue   = regexp.MustCompile("(?s)(map\\[|\\[\\]interface|cannot decode|`).*")
)

// SyntaxError turns a YAML parser's error into a *Problem. start is the position of the first line that was
// parsed.
func SyntaxError(start Position, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlErrorLine.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		start.Line += line - 1
		message = strings.Replace(message, match[0], "", 1)
	}
	if strings.Contains(message, "anchor '") {
		message = "an alias has no anchor; put a value that starts with * in quotes"
	}
	if strings.Contains(message, "cannot start any token") {
		message += "; indent with spaces, not tabs, and put a value that starts with a symbol in quotes"
	}
	// Some of the parser's messages quote the input, which may be a secret.
	return start.Errorf("invalid YAML: %s", quotedValue.ReplaceAllString(message, "..."))
}

// Relocate changes the lines of what Parse has returned, for a file whose stored lines are not those that were parsed.
func Relocate(objects []*Object, err error, storedLine func(parsed int) int) {
	relocateProblems(err, storedLine)
	for _, o := range objects {
		o.Position.Line = storedLine(o.Position.Line)
		parsed := o.source
		o.source = func() (*yaml.Node, func(int) Position) {
			root, place := parsed()
			return root, func(line int) Position {
				at := place(line)
				return Position{at.File, storedLine(at.Line)}
			}
		}
	}
}

func relocateProblems(err error, storedLine func(int) int) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // This walks the tree itself.
		for _, inner := range joined.Unwrap() {
			relocateProblems(inner, storedLine)
		}
	} else if problem, ok := errors.AsType[*Problem](err); ok {
		problem.Line = storedLine(problem.Line)
	}
}
