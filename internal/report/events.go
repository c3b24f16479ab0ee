package report

import (
	"fmt"
	"strings"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/engine"
)

// Stream prints an event of a command whose JSON form is a stream of events. On a terminal it feeds the live view.
func (p *Printer) Stream(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.JSON && event.Type != engine.EventDebug {
		p.jsonLine(struct {
			engine.Event
			Seconds float64 `json:"seconds"`
		}{event, p.seconds()})
	} else if !p.show(event) {
		p.progress(event)
	}
}

// StreamAsKubectl is Stream for `bootstrap apply`, whose result is a line for each object.
func (p *Printer) StreamAsKubectl(event engine.Event) {
	if p.JSON {
		p.Stream(event)
		return
	}
	event.Addon = "" // There is only one.
	switch event.Type {
	case engine.EventAddon:
	case engine.EventObject:
		p.mu.Lock()
		defer p.mu.Unlock()
		kind := strings.TrimSuffix(strings.ToLower(event.Object.Kind)+"."+event.Object.Group, ".")
		p.Result("%s/%s %s", kind, event.Object.Name, event.Result)
	default:
		p.Progress(event)
	}
}

// Progress prints an event as text on standard error.
func (p *Printer) Progress(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress(event)
}

// progressIndent sets a line of progress's further lines off from its time.
const progressIndent = "           "

func (p *Printer) progress(event engine.Event) {
	if event.Type == engine.EventStart || event.Type == engine.EventWaited {
		return
	}
	routine := event.Type == engine.EventDebug || event.Type == engine.EventRetry || (event.Result == apply.Unchanged && event.Message == "")
	if routine && !p.Debug {
		return
	}
	var parts []string
	c := plain
	add := func(text string) {
		if text != "" {
			parts = append(parts, text)
		}
	}
	add(event.Addon)
	switch event.Type {
	case engine.EventWarning:
		c = yellow
		add("warning")
	case engine.EventRetry, engine.EventDebug:
		add(string(event.Type))
	case engine.EventAddon:
		c = stateColor(event.State)
		add(string(event.State))
	}
	if event.Object != nil {
		add(strings.TrimSpace(fmt.Sprintf("%s %s", event.Result, event.Object)))
	}
	add(event.Message)
	add(event.Reason)
	// The summary has them all, but the other addons may keep it a long way off.
	if len(event.Failures) > 0 && p.err.live != nil {
		add(headline(event.Failures[0]))
	}
	p.err.line(c, "%6.1fs  %s", p.seconds(), strings.Join(parts, ": "))
	p.err.details(progressIndent, event.Cause)
}

func stateColor(state engine.State) color {
	switch state {
	case engine.Ready, engine.Applied, engine.Removed:
		return green
	case engine.Failed:
		return red
	}
	return yellow
}
