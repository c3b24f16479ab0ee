package screen

import (
	"bytes"
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/bootstrap/e2e/terminaltest"
	"example.com/bootstrap/internal/report"
)

// newTerminal opens a pseudo-terminal of that width, whose output is read and dropped.
func newTerminal(t *testing.T, width uint16) *os.File {
	t.Helper()
	control, terminal := terminaltest.Open(t)
	terminaltest.Resize(t, control, width, 24)
	go func() { _, _ = io.Copy(io.Discard, control) }() // It ends when the terminal is closed.
	t.Cleanup(func() {
		terminal.Close()
		control.Close()
	})
	return terminal
}

func TestOnlyAnInteractiveTerminalIsDrawnOn(t *testing.T) {
	for name, c := range map[string]struct {
		stream   io.Writer
		term, ci string
		want     bool
	}{
		"a terminal":              {newTerminal(t, 80), "xterm", "", true},
		"a dumb terminal":         {newTerminal(t, 80), "dumb", "", false},
		"a terminal in CI":        {newTerminal(t, 80), "xterm", "true", false},
		"a terminal with no size": {newTerminal(t, 0), "xterm", "", false},
		"a buffer":                {&bytes.Buffer{}, "xterm", "", false},
	} {
		t.Setenv("TERM", c.term)
		t.Setenv("CI", c.ci)
		if got := drawableTerminal(c.stream) != nil; got != c.want {
			t.Errorf("%s is drawn on: %t", name, got)
		}
	}
}

func TestResumingAfterCtrlZEndsTheDrawingAndRestoresEcho(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("CI", "")
	terminal := newTerminal(t, 80)
	echoes := func() bool {
		modes, err := unix.IoctlGetTermios(int(terminal.Fd()), getTermios)
		return err == nil && modes.Lflag&unix.ECHO != 0
	}
	resumed := make(chan os.Signal, 1)
	s := Open(terminal, &report.Board{}, resumed).(*Screen)
	if s.HasEnded() || echoes() {
		t.Fatalf("at the start, the drawing has ended: %t, and typing is echoed: %t", s.HasEnded(), echoes())
	}
	resumed <- syscall.SIGCONT
	if <-s.ended; !echoes() {
		t.Error("typing is still not echoed")
	}
}
