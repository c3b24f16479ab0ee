package report

import (
	"fmt"

	"example.com/bootstrap/internal/event"
)

// Screen draws a Board at the foot of a terminal. Package screen has the real one.
type Screen interface {
	Send(event.Event)
	// Println prints a row above the board.
	Println(row string)
	// Stop wipes the board, and gives the terminal back.
	Stop()
	HasEnded() bool
}

// FreeRows stay above the board, for lines to scroll through.
const FreeRows = 2

// liveView is a Screen, and the addons that it has a running row for.
type liveView struct {
	screen  Screen
	running map[string]bool
}

// showLive hands an event to the live view, and reports whether that leaves nothing to print. The view opens
// when the first addon starts: prompts, ours or a credential plugin's, are over by then.
func (p *Printer) showLive(e event.Event) bool {
	if p.err.live == nil && e.Type == event.TypeStart && p.OpenScreen != nil && !p.plainOnly && !p.Debug {
		if screen := p.OpenScreen(p.err.Writer, &Board{glyphs: glyphsFor(p.err.Writer), colored: p.ColorErr}); screen != nil {
			p.err.live = &liveView{screen: screen, running: map[string]bool{}}
		}
	}
	if p.err.live != nil && p.err.live.screen.HasEnded() {
		p.err.live, p.plainOnly = nil, true
	}
	if p.err.live == nil {
		return false
	}
	p.err.live.screen.Send(e)
	return p.err.live.covers(e)
}

// EndLiveView gives the terminal back. Later events are plain lines.
func (p *Printer) EndLiveView() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plainOnly = true
	// A second call leaves the stream alone, as the summary may be printing by then.
	if p.err.live != nil {
		p.err.live.screen.Stop()
		p.err.live = nil
		fmt.Fprintln(p.err)
	}
}

// covers follows the events, and reports whether the board says all that this one has to say.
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
