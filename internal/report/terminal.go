package report

import (
	"cmp"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// terminalWidth returns the width of the terminal behind w, or 0 if w is not a terminal or its size is unknown.
func terminalWidth(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0)
}

// glyphs are the symbols of the live view and the timeline.
type glyphs struct {
	spinner                   []string
	good, bad, other          string // how an addon ended
	done, toDo                string // the parts of a progress bar
	needs, writing, readiness string // the phases of a timeline
	ellipsis                  string
}

var (
	asciiGlyphs = glyphs{
		spinner: strings.Split(`|/-\`, ""), good: "+", bad: "x", other: "!",
		done: "#", toDo: ".", needs: ".", writing: "#", readiness: "=", ellipsis: "...",
	}
	unicodeGlyphs = glyphs{
		spinner: strings.Split("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", ""), good: "✓", bad: "✗", other: "!",
		done: "━", toDo: "·", needs: "·", writing: "█", readiness: "░", ellipsis: "…",
	}
)

// glyphsFor returns Unicode glyphs for a terminal with a UTF-8 locale, and ASCII for any other terminal and for logs.
func glyphsFor(w io.Writer) glyphs {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	if width := terminalWidth(w); width > 0 && (strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")) {
		return unicodeGlyphs
	}
	return asciiGlyphs
}
