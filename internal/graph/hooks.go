package graph

import (
	"cmp"
	"errors"
	"slices"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1/util"

	"example.com/bootstrap/internal/manifest"
)

// Release describes the Helm release of a stack that has a chart.
type Release struct {
	// Name is the chart's .Release.Name.
	Name string
	// Chart names the chart.
	Chart ChartName
	// Stored reports that the release is also stored where Helm finds it, as `helm_releases` asks.
	Stored bool
	// Source is nil for a stack that comes from a revision, and not from a chart.
	Source *Source
	// Inputs is a hash of the chart and of everything that configures it. Hooks run when the hash changes.
	Inputs string
	// Pre and Post are the hook phases of this run: those of an install, an upgrade, a rollback or a deletion.
	Pre, Post manifest.Phase
	// InHelm reports that Helm has a release of the same name and namespace.
	InHelm bool
	// HooksWait holds the post hooks back until the chart's objects are ready, as `helm --wait` does.
	HooksWait bool
}

// ChartName is a chart's name and versions.
type ChartName struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
}

// Source is what a stored Helm release holds besides the stack's objects.
type Source struct {
	Chart  *helm.Chart
	Values map[string]any // the user's, without the chart's defaults
	Notes  string
	Tests  []*manifest.Object // the hooks of `helm test`
	// Templates has Helm's name for each template, by the file in its objects' positions.
	Templates map[string]string
}

// checkReleaseNames reports each stack that has the stored Helm release of an earlier one.
func checkReleaseNames(stacks []*Stack) error {
	var problems []error
	first := map[[2]string]*Stack{}
	for _, stack := range stacks {
		if stack.Release == nil || !stack.Release.Stored {
			continue
		}
		key := [2]string{stack.Namespace, stack.Release.Name}
		if other := first[key]; other != nil {
			problems = append(problems, stack.Position.Errorf("addons %q and %q would both be the Helm release %s in namespace %s; give one another `chart.release`",
				other.Name, stack.Name, stack.Release.Name, stack.Namespace))
		}
		first[key] = stack
	}
	return errors.Join(problems...)
}

// Active returns the objects that this run may write: all but the hooks that only a rollback runs, unless it is one.
func (s *Stack) Active() []*manifest.Object {
	if s.Release == nil || s.Release.Pre == manifest.PreRollback {
		return s.Objects
	}
	return slices.DeleteFunc(slices.Clone(s.Objects), (*manifest.Object).IsRollbackHook)
}

// IsTemplated reports whether the node is an ordinary object from a chart's templates.
func (n *Node) IsTemplated() bool { return n.Phase == "" && n.Origin == manifest.ChartTemplate }

// waitsForPreHooks reports whether the node is written only after its chart's pre hooks have run. That holds for
// every templated object except a Namespace, because a hook may be in that namespace.
func (n *Node) waitsForPreHooks() bool {
	return n.IsTemplated() && n.ID.GroupKind() != manifest.Namespace
}

// isPreHookFor reports whether n is a pre hook that runs before other is written, and so cannot wait for other.
func (n *Node) isPreHookFor(other *Node) bool {
	return n.Phase != "" && n.Phase == n.Addon.Release.Pre && other.Addon == n.Addon && other.waitsForPreHooks()
}

// hooksForPhase returns a new node for each hook of a phase, in Helm's order: by weight, name and kind. The nodes
// are copies, because one hook may run in both phases of a run.
func (a *Addon) hooksForPhase(phase manifest.Phase) []*Node {
	var hooks []*Node
	for _, hook := range a.Hooks {
		if slices.Contains(hook.Hook().Phases, phase) {
			n := *hook
			n.Phase, hooks = phase, append(hooks, &n)
		}
	}
	slices.SortStableFunc(hooks, func(x, y *Node) int {
		return cmp.Or(cmp.Compare(x.Hook().Weight, y.Hook().Weight), cmp.Compare(x.ID.Name, y.ID.Name), helmKindOrder(x)-helmKindOrder(y), x.ID.Compare(y.ID))
	})
	return hooks
}

// helmKindOrder returns the position of the node's kind in Helm's install order. Kinds that Helm does not list
// come last.
func helmKindOrder(n *Node) int {
	if rank := slices.Index(helmrelease.InstallOrder, n.ID.Kind); rank >= 0 {
		return rank
	}
	return len(helmrelease.InstallOrder)
}

// linkHookSequence makes each hook of an addon wait for the previous one, and the chart's templated objects wait
// for the last pre hook.
func (b *builder) linkHookSequence() {
	for _, a := range b.graph.Addons {
		chain := slices.Concat(a.PreHooks, a.PostHooks)
		for i := 1; i < len(chain); i++ {
			chain[i].addHookEdge(chain[i-1])
		}
		for _, n := range a.Nodes {
			if len(a.PreHooks) > 0 && n.waitsForPreHooks() {
				n.addHookEdge(a.PreHooks[len(a.PreHooks)-1])
			}
		}
	}
}

// addHookEdge makes n wait for a hook. It cannot use addEdges, which skips a node with n's own ID: a hook may have
// the same ID as the hook or object that waits for it.
func (n *Node) addHookEdge(hook *Node) {
	n.Edges = append(n.Edges, Edge{To: hook, Until: Written, Reason: "a " + string(hook.Phase) + " hook"})
}

// linkPreHookPrerequisites makes an addon's first pre hook wait for the objects of the chart's crds/ folder and of
// the addon's other sources. It leaves out custom objects, because the chart may be what defines their kind, and
// objects that may themselves wait for a hook.
func (b *builder) linkPreHookPrerequisites() {
	for _, a := range b.graph.Addons {
		for _, n := range a.Nodes {
			if len(a.PreHooks) == 0 || n.IsTemplated() || !manifest.IsBuiltIn(n.ID.GroupKind()) || mayWaitFor(n, slices.Concat(a.PreHooks, a.PostHooks)) {
				continue
			}
			until := Written
			if n.ID.GroupKind() == manifest.CRD {
				until = Ready
			}
			a.PreHooks[0].addEdges(until, "comes before the "+string(a.Release.Pre)+" hooks", n)
		}
	}
}

// linkPostHookPrerequisites makes an addon's first post hook wait until the addon's ordinary objects are written.
// It leaves out custom objects that are not from the chart's templates, and objects that may themselves wait for a
// post hook, as they do when the hook gives a webhook its certificate.
func (b *builder) linkPostHookPrerequisites() {
	for _, a := range b.graph.Addons {
		if len(a.PostHooks) == 0 {
			continue
		}
		var prerequisites, awaited []*Node
		for _, n := range a.Nodes {
			if a.hooksAwaitReadinessOf(n) {
				awaited = append(awaited, n)
			} else if (n.IsTemplated() || manifest.IsBuiltIn(n.ID.GroupKind())) && !mayWaitFor(n, a.PostHooks) {
				prerequisites = append(prerequisites, n)
			}
		}
		a.PostHooks[0].addEdges(Written, "comes before the "+string(a.Release.Post)+" hooks", prerequisites...)
		a.PostHooks[0].addEdges(Ready, "`hooks_wait`", awaited...)
	}
}

// hooksAwaitReadinessOf reports whether `hooks_wait` holds the addon's post hooks back until n is ready. As under
// `helm --wait`, that is for the chart's own objects, and not for Jobs. An object that may need those hooks is left out.
func (a *Addon) hooksAwaitReadinessOf(n *Node) bool {
	if !a.Release.HooksWait || a.Release.Post == manifest.PostDelete || !n.IsTemplated() || n.ID.GroupKind() == manifest.Job {
		return false
	}
	// Another addon's post hooks run whatever these do, unless they wait for readiness too.
	mayBeHeldBack := func(other *Addon) bool { return other.Release.HooksWait }
	for needed := range transitiveDeps(n) {
		if slices.ContainsFunc(needed.mayNeedPostHooksOf, mayBeHeldBack) || needed.isOrRunsAsHook(a.PostHooks) {
			return false
		}
		if needed.podTemplate == nil {
			continue
		}
		for _, id := range podReferences(needed.ID.Namespace, &needed.podTemplate.Spec) {
			isIt := func(hook *Node) bool { return hook.ID == id }
			if slices.ContainsFunc(a.PostHooks, isIt) && !slices.ContainsFunc(a.PreHooks, isIt) {
				return false
			}
		}
	}
	return true
}

// mayWaitFor reports whether n, or anything that n depends on, may wait for one of the hooks: through an edge,
// through a ServiceAccount that a hook creates, or through a webhook that post hooks may have to set up.
func mayWaitFor(n *Node, hooks []*Node) bool {
	for needed := range transitiveDeps(n) {
		if len(needed.mayNeedPostHooksOf) > 0 || needed.isOrRunsAsHook(hooks) {
			return true
		}
	}
	return false
}

// isOrRunsAsHook reports whether n, or its ServiceAccount, is one of the hooks.
func (n *Node) isOrRunsAsHook(hooks []*Node) bool {
	account := manifest.NewID(manifest.ServiceAccount, n.ID.Namespace, n.OutsideServiceAccount)
	return slices.ContainsFunc(hooks, func(hook *Node) bool { return hook == n || hook.ID == account })
}
