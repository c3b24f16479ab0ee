package screen

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// drawableTerminal returns the terminal behind w if a live view can be drawn on it, or nil.
func drawableTerminal(w io.Writer) *os.File {
	// CI services provide a terminal to get colour, but keep every frame in their log.
	if kind := os.Getenv("TERM"); kind == "" || kind == "dumb" || os.Getenv("CI") != "" {
		return nil
	}
	terminal, isFile := w.(*os.File)
	if !isFile {
		return nil
	}
	if width, height, _ := term.GetSize(int(terminal.Fd())); width <= 0 || height <= 0 || !inForeground(terminal) {
		return nil
	}
	return terminal
}

// inForeground reports whether this process is the terminal's foreground job. A background job would draw over the shell's prompt.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// disableEcho keeps typed keys from moving the cursor while the board is drawn. Unlike in raw mode,
// Ctrl-C still sends a signal, and the shell still gets what is typed ahead.
func disableEcho(terminal *os.File) (restore func()) {
	fd := int(terminal.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return func() {}
	}
	muted := *before
	muted.Lflag &^= unix.ECHO
	_ = unix.IoctlSetTermios(fd, setTermios, &muted) // If this fails, the board is only less tidy.
	return func() {
		if inForeground(terminal) { // In the background the shell has set its own modes, and this call would stop the process with SIGTTOU.
			_ = unix.IoctlSetTermios(fd, setTermios, before)
		}
	}
}
