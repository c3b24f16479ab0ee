package report

import (
	"fmt"
	"strings"

	"example.com/bootstrap/internal/event"
)

// Stream prints an event of a command whose JSON form is a stream of events. On a terminal it feeds the live view.
func (p *Printer) Stream(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.JSON && e.Type != event.TypeDebug {
		p.jsonLine(struct {
			event.Event
			Seconds float64 `json:"seconds"`
		}{e, p.seconds()})
	} else if !p.showLive(e) {
		p.progress(e)
	}
}

// StreamAsKubectl is Stream for `bootstrap apply`, whose result is a line for each object.
func (p *Printer) StreamAsKubectl(e event.Event) {
	if p.JSON {
		p.Stream(e)
		return
	}
	e.Addon = "" // All the objects are in one addon, whose name would tell the user nothing.
	switch e.Type {
	case event.TypeAddon:
	case event.TypeObject:
		p.mu.Lock()
		defer p.mu.Unlock()
		kind := strings.TrimSuffix(strings.ToLower(e.Object.Kind)+"."+e.Object.Group, ".")
		p.Result("%s/%s %s", kind, e.Object.Name, e.Result)
	default:
		p.Progress(e)
	}
}

// Progress prints an event as text on standard error. On a terminal, those of a fleet feed the live view.
func (p *Printer) Progress(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Cluster == "" || !p.showLive(e) {
		p.progress(e)
	}
}

// progressIndent indents the continuation lines of a progress message past the column of times.
const progressIndent = "           "

// progress prints an event as a line with the elapsed time. Routine events show only under Debug. The caller holds p.mu.
func (p *Printer) progress(e event.Event) {
	if e.Type == event.TypeStart || e.Type == event.TypeWaited {
		return
	}
	routine := e.Type == event.TypeDebug || e.Type == event.TypeRetry || (e.Result == event.Unchanged && e.Message == "")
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
	add(e.Cluster)
	add(e.Addon)
	switch e.Type {
	case event.TypeWarning:
		c = yellow
		add("warning")
	case event.TypeRetry, event.TypeDebug:
		add(string(e.Type))
	case event.TypeAddon, event.TypeCluster:
		c = stateColor(e.State)
		add(string(e.State))
	}
	if e.Object != nil {
		add(strings.TrimSpace(fmt.Sprintf("%s %s", e.Result, e.Object)))
	}
	add(e.Message)
	add(e.Reason)
	// The live view shows the first failure at once, since the summary with all of them waits for the other addons.
	if len(e.Failures) > 0 && p.err.live != nil {
		add(headline(e.Failures[0]))
	}
	p.err.line(c, "%6.1fs  %s", p.seconds(), strings.Join(parts, ": "))
	p.err.details(progressIndent, e.Cause)
}

func stateColor(state event.State) color {
	switch state {
	case event.Ready, event.Applied, event.Removed, event.State(event.ClusterSucceeded):
		return green
	case event.Failed:
		return red
	}
	return yellow
}
