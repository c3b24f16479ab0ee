package graph

import (
	"cmp"
	"slices"

	helmrelease "helm.sh/helm/v4/pkg/release/v1/util"

	"example.com/bootstrap/internal/manifest"
)

// Release is what a chart adds to a stack.
type Release struct {
	// Inputs hashes the chart and all that configures it. Hooks run when it changes.
	Inputs    string
	Pre, Post manifest.Phase
	// InHelm says that Helm has a release of the same name and namespace.
	InHelm bool
}

// IsTemplated reports whether the node is an ordinary object from a chart's templates.
func (n *Node) IsTemplated() bool { return n.Phase == "" && n.Origin == manifest.ChartTemplate }

// followsPreHooks leaves out Namespaces, which a hook may lie in.
func (n *Node) followsPreHooks() bool {
	return n.IsTemplated() && n.ID.GroupKind() != manifest.Namespace
}

// precedes reports whether n is a hook that runs before other is written, and so can't wait for it.
func (n *Node) precedes(other *Node) bool {
	return n.Phase != "" && n.Phase == n.Addon.Release.Pre && other.Addon == n.Addon && other.followsPreHooks()
}

// hooksOf gives a node for each hook of a phase, in Helm's order.
func (a *Addon) hooksOf(phase manifest.Phase) []*Node {
	var hooks []*Node
	for _, hook := range a.Hooks {
		if slices.Contains(hook.Hook().Phases, phase) {
			n := *hook
			n.Phase, hooks = phase, append(hooks, &n)
		}
	}
	slices.SortStableFunc(hooks, func(x, y *Node) int {
		return cmp.Or(x.Hook().Weight-y.Hook().Weight, cmp.Compare(x.ID.Name, y.ID.Name), kindRank(x)-kindRank(y), x.ID.Compare(y.ID))
	})
	return hooks
}

func kindRank(n *Node) int {
	if rank := slices.Index(helmrelease.InstallOrder, n.ID.Kind); rank >= 0 {
		return rank
	}
	return len(helmrelease.InstallOrder)
}

// linkHooks chains each addon's hooks, and holds its templates back until the pre hooks have run.
func (b *builder) linkHooks() {
	for _, a := range b.graph.Addons {
		chain := slices.Concat(a.PreHooks, a.PostHooks)
		for i := 1; i < len(chain); i++ {
			chain[i].afterHook(chain[i-1])
		}
		for _, n := range a.Nodes {
			if len(a.PreHooks) > 0 && n.followsPreHooks() {
				n.afterHook(a.PreHooks[len(a.PreHooks)-1])
			}
		}
	}
}

// afterHook bypasses after, as a hook may share its identity with what follows it.
func (n *Node) afterHook(hook *Node) {
	n.Edges = append(n.Edges, Edge{To: hook, Until: Written, Reason: "a " + string(hook.Phase) + " hook"})
}

// linkPreHooks puts them after crds/ and the addon's other sources. A custom object is left out: the chart may be what brings its kind.
func (b *builder) linkPreHooks() {
	for _, a := range b.graph.Addons {
		for _, n := range a.Nodes {
			if len(a.PreHooks) == 0 || n.IsTemplated() || !manifest.IsBuiltIn(n.ID.GroupKind()) || mayWaitFor(n, slices.Concat(a.PreHooks, a.PostHooks)) {
				continue
			}
			until := Written
			if n.ID.GroupKind() == manifest.CRD {
				until = Ready
			}
			a.PreHooks[0].after(until, "comes before the "+string(a.Release.Pre)+" hooks", n)
		}
	}
}

// linkPostHooks puts them after the ordinary writes, except those that may wait for a post hook in turn:
// such a hook often gives a webhook its certificate.
func (b *builder) linkPostHooks() {
	for _, a := range b.graph.Addons {
		if len(a.PostHooks) == 0 {
			continue
		}
		var earlier []*Node
		for _, n := range a.Nodes {
			if (n.IsTemplated() || manifest.IsBuiltIn(n.ID.GroupKind())) && !mayWaitFor(n, a.PostHooks) {
				earlier = append(earlier, n)
			}
		}
		a.PostHooks[0].after(Written, "comes before the "+string(a.Release.Post)+" hooks", earlier...)
	}
}

func mayWaitFor(n *Node, hooks []*Node) bool {
	for needed := range reach(n) {
		account := manifest.NewID(manifest.ServiceAccount, needed.ID.Namespace, needed.OutsideServiceAccount)
		if needed.awaitsPostHooks || slices.ContainsFunc(hooks, func(hook *Node) bool { return hook == needed || hook.ID == account }) {
			return true
		}
	}
	return false
}
