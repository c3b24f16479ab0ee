package markdown

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxLineBytes keeps one line from filling the comment.
	maxLineBytes = 2000
	// minLineBytes is what a line keeps however tight the room is. It holds the longest name that Kubernetes allows.
	minLineBytes = 450
)

// line is a line of a code block, and the only way into a comment for a plan's text.
//
// It starts with a sign of ours and holds no line end, so it can't close the block whatever backticks it has.
// A fence longer than any in the text would not do: GitHub's parser counts a fence only up to 255.
type line struct {
	sign byte // which also chooses the colour, as in a diff
	text string
}

// The signs that belong to no action.
const (
	headingSign = '@'
	alertSign   = '!'
	remarkSign  = '#'
)

// format gives the line with its end. Text beyond limit bytes is replaced with its count.
func (l line) format(limit int) string {
	out := []byte{l.sign, ' '}
	for i, r := range l.text {
		if len(out) >= limit {
			return fmt.Sprintf("%s... (%d more bytes)\n", out, len(l.text)-i)
		}
		// Line ends of every kind, and whatever would hide or reorder text, are shown as escapes.
		if unicode.IsGraphic(r) || r == '\t' {
			out = utf8.AppendRune(out, r)
		} else {
			out = append(out, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		}
	}
	return string(out) + "\n"
}

// remarks makes a line of each line of text.
func remarks(indent, text string) (lines []line) {
	for one := range strings.Lines(text) {
		lines = append(lines, line{remarkSign, indent + strings.TrimSuffix(one, "\n")})
	}
	return lines
}
