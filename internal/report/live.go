package report

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/bootstrap/internal/event"
)

// liveView keeps a board at the foot of a terminal. Lines scroll by above it.
type liveView struct {
	program *tea.Program
	ended   chan struct{}
	running map[string]bool // the addons whose rows can show a wait
}

func startLiveView(terminal *os.File, colored bool) *liveView {
	v := &liveView{ended: make(chan struct{}), running: map[string]bool{}}
	// It reads no key and asks the terminal nothing: standard input may be the config, and Ctrl-C is main's to handle.
	v.program = tea.NewProgram(&liveModel{board: board{glyphs: glyphsFor(terminal), colored: colored}},
		tea.WithOutput(terminal), tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(int(2*time.Second/frameTime)))
	restore := muteEcho(terminal)
	// After Ctrl-Z the shell has used the screen, and may have put us in the background.
	resumed, stop := signal.NotifyContext(context.Background(), syscall.SIGCONT)
	context.AfterFunc(resumed, v.stop)
	go func() {
		defer close(v.ended)
		defer restore()
		defer stop()
		_, _ = v.program.Run() // If it fails, the printer goes on with plain lines.
	}()
	return v
}

func (v *liveView) hasEnded() bool {
	select {
	case <-v.ended:
		return true
	default:
		return false
	}
}

// stop wipes the board, and gives the terminal back as it was.
func (v *liveView) stop() {
	v.program.Send(wipe{})
	<-v.ended
}

// println prints above the board. It takes freeRows of the window at most,
// as Bubble Tea garbles an insertion that is taller than the room above the view.
func (v *liveView) println(row string) {
	v.program.Println(cmp.Or(row, " ")) // An empty one would be dropped.
}

// show hands an event to the live view, which the first addon's start begins, and reports whether that covers it.
// Prompts, ours or a credential plugin's, are over by then.
func (p *Printer) show(e event.Event) bool {
	if p.err.live == nil && e.Type == event.TypeStart && !p.plainOnly && !p.Debug {
		if terminal := drawable(p.err.Writer); terminal != nil {
			p.err.live = startLiveView(terminal, p.ColorErr)
		}
	}
	if p.err.live != nil && p.err.live.hasEnded() {
		p.err.live, p.plainOnly = nil, true
	}
	if p.err.live == nil {
		return false
	}
	p.err.live.program.Send(e)
	return p.err.live.covers(e)
}

// EndLiveView gives the terminal back. Later events are plain lines.
func (p *Printer) EndLiveView() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plainOnly = true
	// A second call leaves the stream alone, as the summary may be printing by then.
	if p.err.live != nil {
		p.err.live.stop()
		p.err.live = nil
		fmt.Fprintln(p.err)
	}
}

// covers follows the events, and reports whether the board says all that one has to say.
func (v *liveView) covers(e event.Event) bool {
	switch e.Type {
	case event.TypeStart:
		v.running[e.Addon] = true
	case event.TypeObject:
		return e.Result == event.Created && e.Message == ""
	case event.TypeWaiting:
		// Pruning waits after its addon's row has ended.
		return v.running[e.Addon] && len(e.Log) == 0 && e.Advice == ""
	case event.TypeAddon:
		delete(v.running, e.Addon)
		return len(e.Failures) == 0
	}
	return false
}

// freeRows stay above the view, for lines to scroll through.
const freeRows = 2

type (
	tick struct{}
	wipe struct{}
)

type liveModel struct {
	board         board
	width, height int
	wiped         bool
}

func (m *liveModel) Init() tea.Cmd {
	return tea.Tick(frameTime, func(time.Time) tea.Msg { return tick{} })
}

func (m *liveModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case event.Event:
		m.board.take(msg, time.Now())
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

func (m *liveModel) View() tea.View {
	// The cursor rests on a blank line above the board. A window that narrows folds the board's lines,
	// and only from above them can it still be erased whole.
	view := tea.View{Content: ansi.ResetStyle, DisableBracketedPasteMode: true, Cursor: &tea.Cursor{Shape: ownCursorShape}}
	if room := m.height - 1 - freeRows; !m.wiped && room > 0 {
		view.Content = "\n" + strings.Join(m.board.draw(m.width-1, room, time.Now()), "\n")
	}
	return view
}

// ownCursorShape encodes as "the terminal's default", for which Bubble Tea has no name, and sends nothing.
const ownCursorShape tea.CursorShape = -1
