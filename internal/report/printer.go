// Package report turns events and results into lines of text or JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"bootstrap/internal/health"
)

// Options say how to print.
type Options struct {
	JSON  bool
	Debug bool
	// ColorOut and ColorErr allow colour on each stream.
	ColorOut, ColorErr bool
}

// Printer sends results to standard output and progress to standard error. It is safe for concurrent use.
type Printer struct {
	Options
	out, err stream
	start    time.Time
	mu       sync.Mutex
}

// New makes a printer. Its clock starts now.
func New(out, err io.Writer, options Options) *Printer {
	return &Printer{Options: options, out: stream{out, options.ColorOut}, err: stream{err, options.ColorErr}, start: time.Now()}
}

type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

type stream struct {
	io.Writer
	colored bool
}

// line prints one line. Text from the cluster may hold anything, so control characters are taken out.
func (s stream) line(c color, format string, args ...any) {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	if s.colored && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(s, text)
}

// details prints a cause's log and advice.
func (s stream) details(indent string, cause health.Cause) {
	for _, text := range cause.Log {
		s.line(plain, "%s| %s", indent, text)
	}
	if cause.Advice != "" {
		s.line(plain, "%stry: %s", indent, cause.Advice)
	}
}

// Document prints a result as one JSON document.
func (p *Printer) Document(value any) {
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // As with every print, there is nowhere left to report to.
}

func (p *Printer) jsonLine(value any) {
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
}

// Result prints a line of the result.
func (p *Printer) Result(format string, args ...any) { p.out.line(plain, format, args...) }

func (p *Printer) seconds() float64 { return time.Since(p.start).Round(time.Millisecond).Seconds() }

// table aligns rows into lines. They are coloured afterwards, which a tabwriter would count as width.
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
