// Package terminaltest gives tests pseudo-terminals.
package terminaltest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Open makes a pseudo-terminal. What is written to keyboard is typed on terminal, and what terminal shows is read from keyboard.
// The caller closes both.
func Open(t testing.TB) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, terminal, err := open()
	if err != nil {
		t.Fatal(err)
	}
	return keyboard, terminal
}

// Resize sets the size of a terminal's window, given either of its ends.
func Resize(t testing.TB, end *os.File, columns, rows uint16) {
	t.Helper()
	if err := unix.IoctlSetWinsize(int(end.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}); err != nil {
		t.Fatal(err)
	}
}
