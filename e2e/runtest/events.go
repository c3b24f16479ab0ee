package runtest

import (
	"slices"
	"sync"

	"example.com/bootstrap/internal/event"
)

// EventLog collects events. It is safe for concurrent use, and its zero value is empty.
type EventLog struct {
	mu     sync.Mutex
	events []event.Event
}

// Emit is the event.Sink that fills the log.
func (l *EventLog) Emit(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, e)
}

// Of lists the events of one type so far, in order.
func (l *EventLog) Of(kind event.Type) []event.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.events), func(e event.Event) bool { return e.Type != kind })
}

// Messages lists the messages of the events of one type so far, in order.
func (l *EventLog) Messages(kind event.Type) []string {
	var messages []string
	for _, e := range l.Of(kind) {
		messages = append(messages, e.Message)
	}
	return messages
}
