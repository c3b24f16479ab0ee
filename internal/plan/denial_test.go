package plan

import (
	"testing"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

func TestWhatMayLiftTheDenialOfADeletion(t *testing.T) {
	denied := event.Object{Group: "example.com", Kind: "Widget", Name: "denied"}
	rule, webhook := event.Object{Group: "example.com", Kind: "Rule"}, *manifest.NewID(manifest.ValidatingWebhooks, "", "w").Ref()
	for name, c := range map[string]struct {
		change event.Change
		want   bool
	}{
		"the deletion itself": {event.Change{Action: event.Delete, Object: denied}, false},
		"an ordinary object":  {event.Change{Action: event.Update, Object: event.Object{Kind: "Service"}}, false},
		"a kept rule":         {event.Change{Action: event.Keep, Object: rule}, false},
		"a changed rule":      {event.Change{Action: event.Update, Object: rule}, true},
		"a changed webhook":   {event.Change{Action: event.Update, Object: webhook}, true},
		"a hook":              {event.Change{Action: event.Run, Object: event.Object{Group: "batch", Kind: "Job"}}, true},
	} {
		if got := MayLiftDenial(&event.Plan{Addons: []*event.AddonPlan{{Changes: []event.Change{c.change}}}}, manifest.ID(denied)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
