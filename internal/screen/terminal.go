package screen

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// drawable gives the terminal behind w if a live view can be drawn on it, or nil.
func drawable(w io.Writer) *os.File {
	// CI services lend a terminal for the sake of colour, but keep every frame in their log.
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
