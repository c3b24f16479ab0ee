package report

import (
	"testing"

	"example.com/bootstrap/internal/event"
)

func TestNeedsAttention(t *testing.T) {
	for name, c := range map[string]struct {
		addon event.AddonStatus
		want  bool
	}{
		"healthy":                 {event.AddonStatus{Health: event.Healthy, Notes: []event.Note{{Message: "a note"}}}, false},
		"unhealthy":               {event.AddonStatus{Health: event.Unhealthy}, true},
		"drifted":                 {event.AddonStatus{Health: event.Healthy, Drift: []event.Change{{Action: event.Update}}}, true},
		"not installed":           {event.AddonStatus{Health: event.NotInstalled, Pending: 3}, true},
		"changed in the config":   {event.AddonStatus{Health: event.Healthy, Pending: 3}, false},
		"not in the config":       {event.AddonStatus{Health: event.NotInConfig, Pending: 3}, false},
		"removed but for a claim": {event.AddonStatus{Health: event.NotInstalled, Kept: []event.Object{{Kind: "PersistentVolumeClaim"}}}, false},
	} {
		if got := NeedsAttention(&event.Status{Addons: []*event.AddonStatus{{Health: event.Healthy}, &c.addon}}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
