// Package screen keeps a report.Board at the foot of a terminal, with lines scrolling by above it.
// Only the command line uses it, so a program that uses the Go API links no terminal library.
package screen

import (
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/report"
)

// Screen is a board that is being drawn.
type Screen struct {
	program *tea.Program
	ended   chan struct{}
}

// Open starts to draw a board on w, or returns nil if w is not a terminal that can be drawn on.
// The drawing ends for good at the first signal on resumed, which says that the process was continued after Ctrl-Z:
// the shell has then used the terminal, and may have put the process in the background.
func Open(w io.Writer, board *report.Board, resumed <-chan os.Signal) report.Screen {
	terminal := drawableTerminal(w)
	if terminal == nil {
		return nil
	}
	// The program reads no input and handles no signal: standard input may hold the config, and main handles Ctrl-C.
	s := &Screen{ended: make(chan struct{}), program: tea.NewProgram(&model{board: board},
		tea.WithOutput(terminal), tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(int(2*time.Second/report.FrameTime)))}
	restore := disableEcho(terminal)
	for len(resumed) > 0 {
		<-resumed // A Ctrl-Z from before anything was drawn is no reason to stop drawing.
	}
	go func() {
		select {
		case <-resumed:
			s.Stop()
		case <-s.ended:
		}
	}()
	go func() {
		defer close(s.ended)
		defer restore()
		_, _ = s.program.Run() // If the program fails, the printer goes on with plain lines.
	}()
	return s
}

// Send shows an event on the board.
func (s *Screen) Send(e event.Event) { s.program.Send(e) }

// Println prints above the board. The row may take report.FreeRows of the window at most,
// as Bubble Tea garbles an insertion that is taller than the room above the view.
func (s *Screen) Println(row string) {
	s.program.Println(cmp.Or(row, " ")) // An empty row would be dropped.
}

// Stop erases the board, and restores the terminal.
func (s *Screen) Stop() {
	s.program.Send(wipe{})
	<-s.ended
}

// HasEnded reports whether the board is no longer drawn.
func (s *Screen) HasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Besides events, the model receives tick, which redraws the board, and wipe, which erases it and ends the program.
type (
	tick struct{}
	wipe struct{}
)

// model is the board as a Bubble Tea model.
type model struct {
	board         *report.Board
	width, height int
	wiped         bool
}

func (m *model) Init() tea.Cmd {
	return tea.Tick(report.FrameTime, func(time.Time) tea.Msg { return tick{} })
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case event.Event:
		m.board.Update(msg, time.Now())
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tick:
		return m, m.Init()
	case wipe:
		m.wiped = true
		return m, tea.Quit
	}
	return m, nil
}

func (m *model) View() tea.View {
	// The cursor rests on a blank line above the board. When the window narrows, the terminal wraps the
	// board's lines, and they can then all be erased only from above.
	view := tea.View{Content: ansi.ResetStyle, DisableBracketedPasteMode: true, Cursor: &tea.Cursor{Shape: defaultCursorShape}}
	if room := m.height - 1 - report.FreeRows; !m.wiped && room > 0 {
		view.Content = "\n" + strings.Join(m.board.Draw(m.width-1, room, time.Now()), "\n")
	}
	return view
}

// defaultCursorShape leaves the cursor's shape alone. Bubble Tea has no name for this value, but encodes it as
// the terminal's default, and so sends nothing.
const defaultCursorShape tea.CursorShape = -1
