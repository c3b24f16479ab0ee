package report

import (
	"fmt"

	"example.com/bootstrap/internal/event"
)

// Screen draws a Board at the foot of a terminal. Package screen implements it.
type Screen interface {
	// Send shows an event on the board.
	Send(event.Event)
	// Println prints a row above the board.
	Println(row string)
	// Stop erases the board, and restores the terminal.
	Stop()
	// HasEnded reports whether the board is no longer drawn.
	HasEnded() bool
}

// FreeRows is the number of terminal rows that the board leaves free above itself, for printed lines to scroll through.
const FreeRows = 2

// liveView is a Screen, and the addons that it has a running row for.
type liveView struct {
	screen  Screen
	running map[string]bool
}

// showLive hands an event to the live view, and reports whether that leaves nothing to print. The view opens
// when the first addon or cluster starts, since any prompt, ours or a credential plugin's, is over by then.
func (p *Printer) showLive(e event.Event) bool {
	if p.err.live == nil && (e.Type == event.TypeStart || e.Type == event.TypeClusterStart) && p.OpenScreen != nil && !p.liveViewEnded && !p.Debug {
		if screen := p.OpenScreen(p.err.Writer, &Board{glyphs: glyphsFor(p.err.Writer), colored: p.ColorErr}); screen != nil {
			p.err.live = &liveView{screen: screen, running: map[string]bool{}}
		}
	}
	if p.err.live != nil && p.err.live.screen.HasEnded() {
		p.err.live, p.liveViewEnded = nil, true
	}
	if p.err.live == nil {
		return false
	}
	p.err.live.screen.Send(e)
	return p.err.live.covers(e)
}

// EndLiveView erases the live view, and restores the terminal. Later events are printed as plain lines.
func (p *Printer) EndLiveView() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.liveViewEnded = true
	// A second call must not touch p.err, as the summary may be printing by then.
	if p.err.live != nil {
		p.err.live.screen.Stop()
		p.err.live = nil
		fmt.Fprintln(p.err)
	}
}

// covers reports whether the board shows all that an event says, so that no line need be printed for it.
// It must see every event, to keep track of the running addons.
func (v *liveView) covers(e event.Event) bool {
	if e.Cluster != "" { // A cluster has one line, and only what is wrong gets another.
		return e.Type != event.TypeWarning && (e.Type != event.TypeCluster || len(e.Failures) == 0)
	}
	switch e.Type {
	case event.TypeStart:
		v.running[e.Addon] = true
	case event.TypeObject:
		return e.Result == event.Created && e.Message == ""
	case event.TypeWaiting:
		// A wait of pruning comes after its addon's row has ended, so the board doesn't show it.
		return v.running[e.Addon] && len(e.Log) == 0 && e.Advice == ""
	case event.TypeAddon:
		delete(v.running, e.Addon)
		return len(e.Failures) == 0
	}
	return false
}
