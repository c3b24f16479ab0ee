package work

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
)

// SecretsThatMayDiffer lists the config's Secrets that may hold other values than were rendered.
func (w *Set) SecretsThatMayDiffer() []manifest.ID {
	var ids []manifest.ID
	rendered, changesAnObject := map[manifest.ID]bool{}, false
	for _, o := range w.Objects() {
		decided, isDecided := w.decided[o]
		changes := !o.Snapshot.Absent() && (!isDecided || !decided.decision.NeedsNoWrite())
		changesAnObject = changesAnObject || changes
		if o.Desired.Is(manifest.Secret) {
			if rendered[o.Node.ID] = true; changes || (!o.Snapshot.Absent() && (o.Node.CreateOnly || isFilledByOthers(o.Desired.Object))) {
				ids = append(ids, o.Node.ID)
			}
		}
	}
	// The rest of the recorded Secrets are leaving, are hooks, or belong to addons outside the run.
	// Their values can only show as the former state of an object that changes.
	if !changesAnObject {
		return ids
	}
	for _, other := range w.Graph.Others {
		for _, n := range other.Nodes {
			if rec := w.Records[other.Name]; rec != nil && n.ID.GroupKind() == manifest.Secret && !n.CreateOnly {
				desired := payload.Prepare(n.Object)
				rendered[n.ID] = rendered[n.ID] || (rec.Entries[n.ID].Hash == desired.Hash && !isFilledByOthers(desired.Object))
			}
		}
	}
	for _, rec := range w.Records {
		for id := range rec.Entries {
			if id.GroupKind() == manifest.Secret && !rendered[id] {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	return slices.Compact(ids)
}

// isFilledByOthers reports whether a prepared Secret is a placeholder, as a whole or in one of its keys.
func isFilledByOthers(secret map[string]any) bool {
	data := manifest.Map(secret, "data")
	for _, value := range data {
		if value == nil || value == "" {
			return true
		}
	}
	return len(data) == 0
}
