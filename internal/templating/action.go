package templating

import (
	"strings"
	"unicode"
)

// spaces are the characters that package text/template trims.
const spaces = " \t\r\n"

// action is the text from {{ to }}. A trim marker and its space belong to open or close.
type action struct{ open, body, close string }

// cutAction cuts text around its first action. It finds none if that action has no end, which the parser reports.
// The parser itself can't be used, as it doesn't tell where an action ends.
func cutAction(text string) (before string, a action, after string, found bool) {
	before, rest, found := strings.Cut(text, "{{")
	a.open, a.close = "{{", "}}"
	if len(rest) > 1 && rest[0] == '-' && isSpace(rest[1]) {
		// Actions that copy the opening must add no line, so a line end stays in the body.
		if a.open, rest = "{{- ", rest[1:]; rest[0] != '\n' {
			rest = rest[1:]
		}
	}
	end := actionEnd(rest)
	if !found || end < 0 {
		return "", action{}, "", false
	}
	a.body = rest[:end]
	if end > 1 && rest[end-1] == '-' && isSpace(rest[end-2]) {
		a.body, a.close = rest[:end-2], rest[end-2:end+2]
	}
	return before, a, rest[end+2:], true
}

func isSpace(b byte) bool { return strings.IndexByte(spaces, b) >= 0 }

// actionEnd returns the offset of the first }} that is neither quoted nor in a comment, or -1.
func actionEnd(text string) int {
	start := 0
	if strings.HasPrefix(text, "/*") {
		start = max(0, strings.Index(text, "*/"))
	}
	var quote byte
	for i := start; i < len(text); i++ {
		switch b := text[i]; {
		case quote == 0 && strings.HasPrefix(text[i:], "}}"):
			return i
		case quote == 0 && (b == '"' || b == '\'' || b == '`'):
			quote = b
		case b == quote:
			quote = 0
		case b == '\\' && quote != 0 && quote != '`':
			i++
		}
	}
	return -1
}

// firstWord returns the identifier or keyword that the action starts with, if any, and what follows it.
func (a action) firstWord() (word, rest string) {
	body := strings.TrimLeft(a.body, spaces)
	rest = strings.TrimLeftFunc(body, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	return body[:len(body)-len(rest)], rest
}
