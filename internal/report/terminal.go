package report

import (
	"cmp"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// widthOf gives the width of the terminal behind w. It is 0 for what is no terminal, or one that doesn't know its size.
func widthOf(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0)
}

// glyphs are what is drawn with, besides text.
type glyphs struct {
	spinner                   []string
	good, bad, other          string
	done, toDo                string
	needs, writing, readiness string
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

// glyphsFor keeps logs, and terminals that may not speak UTF-8, to ASCII.
func glyphsFor(w io.Writer) glyphs {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	if width := widthOf(w); width > 0 && (strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")) {
		return unicodeGlyphs
	}
	return asciiGlyphs
}
