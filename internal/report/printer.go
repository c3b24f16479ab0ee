// Package report turns events and results into a live view, lines of text or JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"example.com/bootstrap/internal/event"
)

// Options say how to print.
type Options struct {
	JSON  bool
	Debug bool
	// ColorOut and ColorErr allow colour on each stream.
	ColorOut, ColorErr bool
	// Markdown, if set, words plans, and the errors that stand in their place. A plain config's result names no cluster.
	Markdown func([]event.ClusterResult[event.Plan]) string
	// OpenScreen starts the live view, or returns nil if the stream can't show one. If it is nil itself, progress is plain lines.
	OpenScreen func(io.Writer, *Board) Screen
}

// Printer sends results to standard output and progress to standard error. It is safe for concurrent use.
type Printer struct {
	Options
	out, err stream
	start    time.Time
	mu       sync.Mutex
	// liveViewEnded keeps the live view from being opened again.
	liveViewEnded bool
	cluster       string // see InCluster
}

// New makes a printer. Its clock starts now.
func New(out, err io.Writer, options Options) *Printer {
	return &Printer{Options: options, out: stream{Writer: out, colored: options.ColorOut}, err: stream{Writer: err, colored: options.ColorErr}, start: time.Now()}
}

// color is the parameter of an ANSI escape sequence that sets the style of text.
type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
	faint  color = "2"
)

// stream is standard output or standard error, with the methods that print text on it.
type stream struct {
	io.Writer
	colored bool
	live    *liveView // set while the live view is drawn on this stream
}

// printable takes the control characters out of text, which may come from the cluster and hold anything.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
}

func (s stream) paint(c color, text string) string {
	if !s.colored || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// line prints one line. While the live view is drawn, the line is wrapped first, so that each row has its own colour codes.
func (s stream) line(c color, format string, args ...any) {
	text := printable(strings.TrimRight(fmt.Sprintf(format, args...), " "))
	if s.live == nil {
		fmt.Fprintln(s, s.paint(c, text))
		return
	}
	width := terminalWidth(s.Writer)
	for _, row := range fold(text, progressIndent, width-1) {
		s.live.screen.Println(s.paint(c, row))
	}
}

// paragraph prints prose. On a terminal it breaks between words, and keeps its indent.
func (s stream) paragraph(c color, indent, text string) {
	width := terminalWidth(s.Writer)
	for line := range strings.SplitSeq(printable(text), "\n") {
		// A line that may hold a command is not wrapped, so that it can be copied.
		if width == 0 || strings.HasPrefix(line, " ") || strings.Contains(line, "`") {
			s.line(c, "%s%s", indent, line)
			continue
		}
		for _, row := range fold(indent+line, indent+"  ", width) {
			s.line(c, "%s", row)
		}
	}
}

// details prints a cause's log and advice.
func (s stream) details(indent string, cause event.Cause) {
	for _, text := range cause.Log {
		s.line(plain, "%s| %s", indent, text)
	}
	if cause.Advice == "" {
		return
	}
	// Advice may hold a command to copy, so the terminal is left to wrap it if it fits above the live view.
	advice := indent + "try: " + oneLine(cause.Advice)
	if width := terminalWidth(s.Writer); s.live != nil && len(advice) < FreeRows*width {
		s.live.screen.Println(advice)
	} else {
		s.line(plain, "%s", advice)
	}
}

// Document prints a result as one JSON document.
func (p *Printer) Document(value any) { p.encode(value, "  ") }

func (p *Printer) jsonLine(value any) { p.encode(value, "") }

// encode prints a value as JSON on standard output, with every control character escaped.
func (p *Printer) encode(value any, indent string) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // As with every print, an error has nowhere to be reported.
	document := text.String()
	if rest, isObject := strings.CutPrefix(document, "{"); isObject && p.cluster != "" { // No document is empty, and no name needs escapes.
		document = fmt.Sprintf(`{"cluster":%q,%s`, p.cluster, rest)
		if indent != "" {
			document = fmt.Sprintf("{\n%s\"cluster\": %q,%s", indent, p.cluster, rest)
		}
	}
	fmt.Fprint(p.out, unescapedControls.ReplaceAllStringFunc(document, func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
}

// unescapedControls matches the control characters that encoding/json leaves as they are, and that some terminals obey.
var unescapedControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// Result prints a line of the result.
func (p *Printer) Result(format string, args ...any) { p.out.line(plain, format, args...) }

func (p *Printer) seconds() float64 { return time.Since(p.start).Round(time.Millisecond).Seconds() }

// table aligns rows into lines, which the caller may then colour. A tabwriter would count colour codes as width.
func table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], len(cell))
		}
	}
	var lines []string
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
		}
		lines = append(lines, line.String())
	}
	return lines
}

// Table prints aligned rows as the result.
func (p *Printer) Table(rows [][]string) {
	for _, line := range table(rows) {
		p.Result("%s", line)
	}
}
