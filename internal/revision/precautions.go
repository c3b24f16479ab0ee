package revision

import (
	"encoding/json"
	"reflect"
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// precautions are what a stack says about its objects that a rollback must heed on the way back from it. They stand in
// the history itself, which is written before the stack is applied, since a killed run never stores its parts.
type precautions struct {
	Recreate []Target   `json:"recreate,omitempty"`
	Ignore   []Ignore   `json:"ignore,omitempty"`
	LookedUp []lookedUp `json:"lookedUp,omitempty"`
}

// lookedUp names the keys that a chart keeps in a Secret through `lookup`.
type lookedUp struct {
	manifest.ID
	Keys []string `json:"keys"`
}

// PrecautionsOf gives an addon's precautions as JSON, or nil if it has none.
func PrecautionsOf(addon *graph.Addon) json.RawMessage {
	var p precautions
	for _, n := range addon.Nodes {
		if len(n.LookedUp) > 0 {
			p.LookedUp = append(p.LookedUp, lookedUp{n.ID, n.LookedUp})
		}
	}
	return p.withKeysOf(addon)
}

// WithKeysOf gives a revision's precautions with the `recreate` and `ignore` that the addon has now, as those change without a new revision.
func WithKeysOf(addon *graph.Addon, encoded json.RawMessage) json.RawMessage {
	var p precautions
	_ = json.Unmarshal(encoded, &p) // If there are none, there are no looked-up keys to keep.
	return p.withKeysOf(addon)
}

func (p precautions) withKeysOf(addon *graph.Addon) json.RawMessage {
	p.Recreate, p.Ignore = nil, nil
	for _, target := range addon.Recreate {
		p.Recreate = append(p.Recreate, targetOf(target))
	}
	for _, ignore := range addon.Ignore {
		p.Ignore = append(p.Ignore, Ignore{targetOf(ignore.Target), ignore.Paths})
	}
	if len(p.Recreate)+len(p.Ignore)+len(p.LookedUp) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(p) // It is plain data.
	return encoded
}

// Heed adds the precautions of a later revision to the content. What had to be recreated on the way there has to on the way back,
// and a key that its chart generated can't be made again. Its `ignore` counts only if it is the latest: someone else may hold those fields now.
func (c *Content) Heed(encoded json.RawMessage, isLatest bool) error {
	var p precautions
	if len(encoded) == 0 {
		return nil
	} else if err := json.Unmarshal(encoded, &p); err != nil {
		return err
	}
	for i := range c.Objects {
		o := &c.Objects[i]
		o.Recreate = o.Recreate || slices.ContainsFunc(p.Recreate, func(t Target) bool { return t.at(manifest.Position{}).Matches(o.at(manifest.Position{}), "") })
		for _, secret := range p.LookedUp {
			if secret.ID == o.ID() {
				o.Generated, o.LookedUp = true, slices.Compact(slices.Sorted(slices.Values(append(o.LookedUp, secret.Keys...))))
			}
		}
	}
	for _, ignore := range p.Ignore {
		if isLatest && !slices.ContainsFunc(c.Settings.Ignore, func(own Ignore) bool { return reflect.DeepEqual(own, ignore) }) {
			c.Settings.Ignore = append(c.Settings.Ignore, ignore)
		}
	}
	return nil
}
