// Package hook runs a chart's hooks as Helm does, in every phase, and keeps their part of the record.
package hook

import (
	"fmt"
	"maps"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// Round is one install, upgrade or removal of an addon's chart, with the hooks that go before and after its objects.
// An addon with no chart has a Round with no hooks, which never runs.
type Round struct {
	Pre, Post []*Hook
	// Decision says whether the hooks run in this run of `up`.
	Decision plan.Decision

	addon *graph.Addon
}

// Hook is one hook in one phase.
type Hook struct {
	Node    *graph.Node
	Desired *plan.Desired

	// placed is the hook's object in the cluster. Its UID is empty until the object is there, and again once it is deleted.
	placed wait.Written
}

// NewRound prepares the hooks of an addon. recorded is what its record says of its chart.
func NewRound(addon *graph.Addon, recorded record.Chart) *Round {
	prepare := func(nodes []*graph.Node) (hooks []*Hook) {
		for _, n := range nodes {
			o := n.CopyMetadata()
			annotations := o.GetAnnotations()
			annotations[plan.RoundAnnotation] = payload.Digest(fmt.Append(nil, addon.Release.Inputs, recorded.Rounds, n.Phase))
			o.SetAnnotations(annotations)
			desired := payload.PrepareNode(n, o)
			// A hook that Helm left behind becomes ours. DecideHook refuses any other object of that name.
			desired.Hook, desired.Adopt = plan.HookSettings(n.Object), true
			hooks = append(hooks, &Hook{Node: n, Desired: desired})
		}
		return hooks
	}
	return &Round{Pre: prepare(addon.PreHooks), Post: prepare(addon.PostHooks), addon: addon}
}

// Decide settles whether the round runs, from what the snapshot showed of the addon's ordinary objects.
func (r *Round) Decide(rec *record.Record, objects []*apply.Object, policy plan.Policy) {
	if r.addon.Release == nil {
		return
	}
	var live plan.ChartObjects
	for _, o := range objects {
		if !o.Node.IsTemplated() {
			continue
		}
		_, recorded := rec.Entries[o.Node.ID]
		if metadata := o.Snapshot.Metadata; metadata != nil {
			live.AnyExists = true
			live.AnyTakenOver = live.AnyTakenOver || policy.Owner.OtherOwner(metadata) != ""
		} else if recorded && o.Snapshot.Absent() {
			live.AnyMissing = live.AnyMissing || o.Decide(plan.Live{}).Operation == plan.Create
		}
	}
	r.Decision = plan.DecideRound(r.addon.Release.Inputs, rec.Chart, live, policy)
	for _, h := range r.Pre {
		h.Desired.CreateOnly = h.Desired.CreateOnly || plan.IsCreateOnlyHook(h.Desired, live)
	}
}

// Runs reports whether the hooks run.
func (r *Round) Runs() bool { return r.Decision.Operation == plan.Run }

// Hooks lists the hooks of both phases, in order.
func (r *Round) Hooks() []*Hook { return slices.Concat(r.Pre, r.Post) }

// Precedes reports whether a hook is to run before an ordinary object is written. It may change or delete that object.
func (r *Round) Precedes(n *graph.Node) bool { return r.Runs() && len(r.Pre) > 0 && n.IsTemplated() }

// RecordIntent notes the round before anything is written. Until RecordSuccess, every run starts it again.
func (r *Round) RecordIntent(rec *record.Record) {
	if r.addon.Release == nil {
		rec.Chart = record.Chart{}
		return
	}
	rec.Chart.DeleteHooks = nil
	for _, phase := range []manifest.Phase{manifest.PreDelete, manifest.PostDelete} {
		if r.addon.HasHooks(phase) {
			rec.Chart.DeleteHooks = append(rec.Chart.DeleteHooks, phase)
		}
	}
	if !r.Runs() {
		return
	}
	rec.Chart.Inputs = ""
	// An adoption takes Helm's annotations off the objects. If it then fails, only the record can tell the next run
	// that the release is installed.
	pre := r.addon.Release.Pre
	rec.Chart.Installed = pre == manifest.PreUpgrade || (rec.Chart.Installed && pre != manifest.PreInstall)
	for _, h := range r.recordedHooks() {
		// A hook that is to be deleted gets an ordinary entry, so that the next run prunes it if a kill leaves it behind.
		entry := temporaryEntry(h)
		if plan.DecideHookCleanup(h.Desired, false).Operation == plan.Keep {
			entry.Hook, entry.Marks = true, plan.MarksOf(h.Node, rec.Entries[h.Node.ID])
		}
		rec.Entries[h.Node.ID] = entry
	}
}

// temporaryEntry is the entry of a hook whose object is of no use after its phase, even if it is a generated Secret.
func temporaryEntry(h *Hook) record.Entry {
	entry := record.Entry{ID: h.Node.ID}
	entry.Repeatable = h.Desired.Is(manifest.Secret)
	return entry
}

// RecordSuccess notes that the round has ended well, and forgets the hooks whose objects are gone.
func (r *Round) RecordSuccess(rec *record.Record) {
	if !r.Runs() {
		return
	}
	rec.Chart.Inputs, rec.Chart.Installed = r.addon.Release.Inputs, true
	rec.Chart.Rounds++
	exists := map[manifest.ID]bool{}
	for _, h := range r.recordedHooks() {
		exists[h.Node.ID] = h.placed.UID != "" // For a hook of both phases, the later one counts.
	}
	maps.DeleteFunc(rec.Entries, func(id manifest.ID, _ record.Entry) bool {
		stays, isHook := exists[id]
		return isHook && !stays
	})
}

// recordedHooks lists the hooks that have an entry of their own. Where an ordinary object has the same identity, the entry is that object's.
func (r *Round) recordedHooks() []*Hook {
	return slices.DeleteFunc(r.Hooks(), func(h *Hook) bool {
		return slices.ContainsFunc(r.addon.Nodes, func(n *graph.Node) bool { return n.ID == h.Node.ID })
	})
}
