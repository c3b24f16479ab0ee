package fleet

import (
	"sync"

	"example.com/bootstrap/internal/event"
)

// SayOnce drops the events that repeat a message, as those about a shared layer do for each cluster.
func SayOnce(emit event.Sink) event.Sink {
	var said sync.Map
	return func(e event.Event) {
		if _, isRepeated := said.LoadOrStore([2]string{e.Addon, e.Message}, true); !isRepeated {
			emit(e)
		}
	}
}
