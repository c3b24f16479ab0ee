package event

import (
	"encoding/json"
	"slices"
)

// Action is what `up` would do to an object.
type Action string

// The actions.
const (
	Create   Action = "create"
	Update   Action = "change"
	Recreate Action = "recreate"
	Delete   Action = "delete"
	Run      Action = "run"  // a hook
	Keep     Action = "keep" // it has left the config, but stays
)

// Plan is what `up -y` would do.
type Plan struct {
	Addons []*AddonPlan `json:"addons"`
}

// HasChanges reports whether `up` would write or delete an object.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Addons, func(a *AddonPlan) bool {
		return slices.ContainsFunc(a.Changes, func(c Change) bool { return c.Action != Keep })
	})
}

// Succeeds reports whether the plan found nothing that `up` would fail on.
func (p *Plan) Succeeds() bool {
	return !slices.ContainsFunc(p.Addons, func(a *AddonPlan) bool { return len(a.Failures) > 0 })
}

// AddonPlan is what `up` would do to one addon.
type AddonPlan struct {
	Addon     string    `json:"addon"`
	Removed   bool      `json:"removed,omitempty"` // it is no longer in the config
	Note      string    `json:"note,omitempty"`
	Changes   []Change  `json:"changes"`
	Unchanged int       `json:"unchanged"`
	Failures  []Failure `json:"failures,omitempty"` // what `up` would fail on
	Notes     []Note    `json:"notes,omitempty"`
	// RollbackTo is set in the plan of a rollback: the revision that it would go back to.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Note is something to know that is neither a change nor a failure, such as a field that was added by hand, or what a plan could not check.
type Note struct {
	Object  *Object `json:"object,omitempty"`
	Message string  `json:"message"`
}

// Change is what `up` would do to one object.
type Change struct {
	Action Action        `json:"action"`
	Object Object        `json:"object"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Drift marks a change that the cluster calls for, where the config has not changed.
	Drift bool   `json:"drift,omitempty"`
	Note  string `json:"note,omitempty"`
}

// FieldChange is one field that a write would change. From is absent for an added field, and To for a removed one.
type FieldChange struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}
