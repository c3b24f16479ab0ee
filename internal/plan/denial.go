package plan

import (
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

// MayLiftDenial reports whether a plan does something that may get admission to allow an object's deletion, which it now denies.
// That is to run a hook, or to change a webhook, a policy, or a custom object such as a policy engine keeps its rules in.
func MayLiftDenial(p *event.Plan, denied manifest.ID) bool {
	return slices.ContainsFunc(p.Addons, func(a *event.AddonPlan) bool {
		return slices.ContainsFunc(a.Changes, func(c event.Change) bool {
			id := manifest.ID(c.Object)
			return id != denied && c.Action != event.Keep &&
				(c.Action == event.Run || id.Group == manifest.ValidatingWebhooks.Group || !manifest.IsBuiltIn(id.GroupKind()))
		})
	})
}
