package history

import (
	"slices"
	"strings"

	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/revision"
)

// digestOf identifies an addon's stack. Its first half leaves out what a chart's templates give, which depends on the cluster too.
func digestOf(a *engine.Addon) string {
	if stored := a.Graph.Stored; stored != nil {
		return a.Record.History.Find(stored.Revision).Digest
	}
	hashes := map[*graph.Node]string{}
	for _, o := range a.Objects {
		hashes[o.Node] = o.Desired.Hash
	}
	digest := func(addon *graph.Addon) string {
		return payload.Digest(revision.Identity(addon, func(n *graph.Node) string { return hashes[n] }))
	}
	configured := *a.Graph
	configured.Nodes = slices.DeleteFunc(slices.Clone(configured.Nodes), (*graph.Node).IsTemplated)
	return digest(&configured) + digestSeparator + digest(a.Graph)
}

const digestSeparator = "."

// onlyOmits reports whether all that sets a stack apart from the latest revision, a good one, is that its chart renders less.
// That is so on every run after an install that had objects for installs only. Those stay, so such a run changes nothing.
func onlyOmits(a *engine.Addon, digest string) bool {
	latest := a.Record.History.Latest()
	configured, _, _ := strings.Cut(digest, digestSeparator)
	if a.Graph.Stored != nil || !latest.IsGood() || latest.Digest == digest || !strings.HasPrefix(latest.Digest, configured+digestSeparator) {
		return false
	}
	for _, o := range a.Objects {
		entry, isListed := a.Record.Entries[o.Node.ID]
		// An entry with no hash is that of a repair that was killed. Any other write would have opened a revision.
		differs := !o.Node.CreateOnly && entry.Hash != "" && entry.Hash != o.Desired.Hash
		if o.Node.IsTemplated() && (!isListed || differs) {
			return false
		}
	}
	return true
}
