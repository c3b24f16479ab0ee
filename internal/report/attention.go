package report

import (
	"slices"

	"example.com/bootstrap/internal/event"
)

// NeedsAttention reports whether an addon is unhealthy, has drifted, or is missing altogether, as on a cluster that was rebuilt.
// That the config has moved on is not enough, as a plan tells that.
func NeedsAttention(status *event.Status) bool {
	return slices.ContainsFunc(status.Addons, func(a *event.AddonStatus) bool {
		// With nothing pending, an addon that is not installed has no objects, or was removed and has left only kept ones.
		return a.Health == event.Unhealthy || len(a.Drift) > 0 || a.Health == event.NotInstalled && a.Pending > 0
	})
}
