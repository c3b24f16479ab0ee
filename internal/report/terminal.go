package report

import (
	"cmp"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// sizeOf gives zeros for what is no terminal, or one that doesn't know its size.
func sizeOf(w io.Writer) (width, height int) {
	if file, ok := w.(*os.File); ok {
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// drawable gives the terminal behind w if a live view can be drawn on it, or nil.
func drawable(w io.Writer) *os.File {
	// CI services lend a terminal for the sake of colour, but keep every frame in their log.
	if kind := os.Getenv("TERM"); kind == "" || kind == "dumb" || os.Getenv("CI") != "" {
		return nil
	}
	if width, height := sizeOf(w); width == 0 || height == 0 {
		return nil
	}
	terminal := w.(*os.File)
	if !inForeground(terminal) {
		return nil
	}
	return terminal
}

// inForeground is false for a shell's background job, which would draw over the prompt.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// muteEcho keeps typing from moving the cursor under the view. Unlike raw mode it leaves
// Ctrl-C a signal, and what is typed ahead to the shell.
func muteEcho(terminal *os.File) (restore func()) {
	fd := int(terminal.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return func() {}
	}
	muted := *before
	muted.Lflag &^= unix.ECHO
	_ = unix.IoctlSetTermios(fd, setTermios, &muted) // With echo the view is only less tidy.
	return func() {
		if inForeground(terminal) { // Otherwise the shell has set its own modes, and setting ours would stop us.
			_ = unix.IoctlSetTermios(fd, setTermios, before)
		}
	}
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
	if width, _ := sizeOf(w); width > 0 && (strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")) {
		return unicodeGlyphs
	}
	return asciiGlyphs
}
