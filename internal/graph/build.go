package graph

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// builder holds a graph under construction, and the indexes that find its nodes.
type builder struct {
	discovery Discovery
	graph     *Graph
	nodes     []*Node // the nodes that get edges: those of the selected addons, with their pre and post hooks

	byID              map[manifest.ID][]*Node
	byKind            map[kindInNamespace][]*Node
	crds              map[schema.GroupKind]manifest.ID    // the CRD of each custom kind
	apiServices       map[schema.GroupVersion]manifest.ID // the APIService of each aggregated API version
	bindingsBySubject map[string][]*Node                  // RoleBindings and ClusterRoleBindings, by user or group name
}

// Build returns the graph of the stacks whose names selected accepts, or of all stacks if selected is nil. It
// fails if an object is defined twice with different content, two instances of a definition collide, a `create_only`
// or `recreate` target matches nothing, or the order has a cycle.
func Build(stacks []*Stack, discovery Discovery, selected func(addon string) bool) (*Graph, error) {
	stacks = slices.SortedFunc(slices.Values(stacks), func(a, b *Stack) int { return strings.Compare(a.Name, b.Name) })
	stacks, err := shareCRDs(stacks)
	if err != nil {
		return nil, err
	}
	b := &builder{
		discovery: withCRDKinds(discovery, stacks), graph: &Graph{},
		byID: map[manifest.ID][]*Node{}, byKind: map[kindInNamespace][]*Node{}, bindingsBySubject: map[string][]*Node{},
		crds: map[schema.GroupKind]manifest.ID{}, apiServices: map[schema.GroupVersion]manifest.ID{},
	}
	if err := cmp.Or(b.checkInstances(stacks), checkReleaseNames(stacks)); err != nil {
		return nil, err
	}
	declared := map[manifest.ID]*Node{}
	var problems []error
	for _, stack := range stacks {
		addon, err := b.newAddon(stack, declared)
		problems = append(problems, err)
		if selected == nil || selected(stack.Name) {
			b.graph.Addons = append(b.graph.Addons, addon)
		} else {
			b.graph.Others = append(b.graph.Others, addon)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	addImpliedNamespaces(b.graph.Addons)
	addImpliedNamespaces(b.graph.Others)
	b.index()
	for _, n := range b.nodes {
		b.linkKindAndNamespace(n)
		b.linkReferences(n)
		b.linkWorkload(n)
	}
	b.linkHookSequence()
	b.linkNeeds()
	b.linkCNI()
	if err := b.findCycle(); err != nil {
		return nil, err
	}
	// The remaining steps leave out any edge that would close a cycle, so they need no second check.
	b.linkWebhooks()
	b.linkPolicies()
	b.linkPreHookPrerequisites()
	b.linkPostHookPrerequisites()
	return b.graph, nil
}

// withCRDKinds returns discovery with the kinds that the stacks' CRDs define. A stack's CRD overrides what the
// cluster serves, because the run is about to write it.
func withCRDKinds(discovery Discovery, stacks []*Stack) Discovery {
	kinds := map[schema.GroupKind]Kind{}
	maps.Copy(kinds, discovery.Kinds)
	for _, stack := range stacks {
		for _, o := range stack.Active() {
			if o.GroupKind() == manifest.CRD {
				kinds[manifest.DefinedKind(o.Object)] = Kind{
					Resource:   manifest.Text(o.Object, "spec", "names", "plural"),
					Namespaced: manifest.Text(o.Object, "spec", "scope") != "Cluster",
				}
			}
		}
	}
	discovery.Kinds = kinds
	return discovery
}

// kindInfo returns the resource name and scope of a kind. It guesses both for a kind that neither the cluster nor
// a stack defines. The real scope is looked up when the object is written.
func (b *builder) kindInfo(kind schema.GroupKind) Kind {
	if known, ok := b.discovery.Kinds[kind]; ok {
		return known
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return Kind{Resource: plural.Resource, Namespaced: !manifest.IsClusterScoped(kind)}
}

// inScope sets or clears an object's namespace to fit its kind.
func (b *builder) inScope(o *manifest.Object, stack *Stack) *manifest.Object {
	if !b.kindInfo(o.GroupKind()).Namespaced {
		return o.InNamespace("")
	}
	return o.InNamespace(cmp.Or(o.GetNamespace(), stack.Namespace))
}

// newAddon creates the nodes of a stack, without edges.
// declared collects the objects of all stacks, to detect one that is defined twice with different content.
func (b *builder) newAddon(stack *Stack, declared map[manifest.ID]*Node) (*Addon, error) {
	addon := &Addon{Stack: stack}
	var problems []error
	added := map[manifest.ID]bool{}
	for _, o := range stack.Active() {
		o = b.inScope(o, stack)
		n := &Node{Object: o, ID: o.ID(), Addon: addon, podTemplate: manifest.PodTemplate(o.Unstructured)}
		if o.Hook() != nil {
			addon.Hooks = append(addon.Hooks, n)
			continue
		}
		if duplicate := declared[n.ID]; duplicate == nil {
			declared[n.ID] = n
		} else if !reflect.DeepEqual(duplicate.Unstructured.Object, o.Object) {
			problems = append(problems, o.Position.Errorf("%s is also defined at %s, with different content", n.ID, duplicate.Position))
		}
		if !added[n.ID] {
			added[n.ID], addon.Nodes = true, append(addon.Nodes, n)
		}
	}
	slices.SortFunc(addon.Nodes, func(a, b *Node) int { return a.ID.Compare(b.ID) })
	problems = append(problems,
		addon.markTargets("create_only", stack.CreateOnly, func(n *Node) { n.CreateOnly = true }),
		addon.markTargets("recreate", stack.Recreate, func(n *Node) { n.Recreate = true }))
	if stack.Release != nil {
		addon.PreHooks, addon.PostHooks = addon.hooksForPhase(stack.Release.Pre), addon.hooksForPhase(stack.Release.Post)
	}
	return addon, errors.Join(problems...)
}

// markTargets calls set on each node and hook that one of the targets matches. A target that matches nothing is an
// error, which names the config key that the target came from.
func (a *Addon) markTargets(key string, targets []manifest.Target, set func(*Node)) error {
	var problems []error
	for _, target := range targets {
		matched := false
		for _, n := range slices.Concat(a.Nodes, a.Hooks) {
			if target.Matches(n.Object, "") {
				matched = true
				set(n)
			}
		}
		if !matched {
			problems = append(problems, target.Unmatched(key, a.Name))
		}
	}
	return errors.Join(problems...)
}

// addImpliedNamespaces adds a node for each default namespace that an addon asks to have created and that none of
// the addons declares. Every addon that uses such a namespace gets its own node, so that it never depends on
// another addon for the namespace.
func addImpliedNamespaces(addons []*Addon) {
	implied := map[string]manifest.Position{}
	for _, a := range addons {
		if a.CreateNamespace && !manifest.IsSystemNamespace(a.Namespace) {
			implied[a.Namespace] = a.Position
		}
	}
	for _, a := range addons {
		for _, n := range a.Nodes {
			if n.ID.GroupKind() == manifest.Namespace {
				delete(implied, n.ID.Name)
			}
		}
	}
	for _, a := range addons {
		used := map[string]bool{a.Namespace: true}
		for _, n := range a.Nodes {
			used[n.ID.Namespace] = true
		}
		for _, name := range slices.Sorted(maps.Keys(used)) {
			if at, ok := implied[name]; ok {
				o := manifest.NewNamespace(name, at)
				a.Nodes = slices.Insert(a.Nodes, 0, &Node{Object: o, ID: o.ID(), Addon: a, Implied: true})
			}
		}
	}
}
