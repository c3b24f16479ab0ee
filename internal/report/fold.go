package report

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// fold word-wraps text into rows of at most the width, and indents all rows but the first.
func fold(text, indent string, width int) []string {
	indent = indent[:min(len(indent), max(width, 0)/4)]
	var rows []string
	for rest := range strings.SplitSeq(strings.ReplaceAll(text, "\t", " "), "\n") {
		for more := true; more; more = rest != "" {
			lead, row := "", ""
			if len(rows) > 0 {
				lead = indent
			}
			row, rest = cutRow(rest, width-len(lead))
			rows = append(rows, lead+row)
		}
	}
	return rows
}

// cutRow splits text into the first row that fits the width, and the rest. Unlike ansi.Wrap it
// never breaks at a hyphen, which would split the names of most objects.
func cutRow(text string, width int) (row, rest string) {
	if row = ansi.Truncate(text, max(width, 0), ""); row == text {
		return text, ""
	}
	if space := strings.LastIndexByte(text[:len(row)+1], ' '); space > len(row)/3 {
		row = text[:space]
	}
	if row == "" {
		_, size := utf8.DecodeRuneInString(text)
		row = text[:size]
	}
	return row, strings.TrimLeft(text[len(row):], " ")
}
