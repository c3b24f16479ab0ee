package graph

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

type builder struct {
	discovery Discovery
	graph     *Graph
	nodes     []*Node

	byID        map[manifest.ID][]*Node
	byKind      map[scopedKind][]*Node
	definitions map[schema.GroupKind]manifest.ID    // the CRD of each custom kind
	aggregated  map[schema.GroupVersion]manifest.ID // the APIService of each aggregated version
	grants      map[string][]*Node                  // bindings, by the user or group that they name
}

type scopedKind struct {
	kind      schema.GroupKind
	namespace string
}

// Build orders the objects of the stacks that chosen accepts. A nil chosen accepts all.
func Build(stacks []*Stack, discovery Discovery, chosen func(addon string) bool) (*Graph, error) {
	stacks = slices.SortedFunc(slices.Values(stacks), func(a, b *Stack) int { return strings.Compare(a.Name, b.Name) })
	b := &builder{
		discovery: withDefinedKinds(discovery, stacks), graph: &Graph{},
		byID: map[manifest.ID][]*Node{}, byKind: map[scopedKind][]*Node{}, grants: map[string][]*Node{},
		definitions: map[schema.GroupKind]manifest.ID{}, aggregated: map[schema.GroupVersion]manifest.ID{},
	}
	declared := map[manifest.ID]*Node{}
	var problems []error
	for _, stack := range stacks {
		addon, err := b.newAddon(stack, declared)
		problems = append(problems, err)
		if chosen == nil || chosen(stack.Name) {
			b.graph.Addons = append(b.graph.Addons, addon)
		} else {
			b.graph.Others = append(b.graph.Others, addon)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	implyNamespaces(b.graph.Addons)
	implyNamespaces(b.graph.Others)
	b.index()
	for _, n := range b.nodes {
		b.linkToAPI(n)
		b.linkToReferences(n)
		b.linkWorkload(n)
	}
	b.linkHooks()
	b.linkNeeds()
	b.linkCNI()
	if err := b.findCycle(); err != nil {
		return nil, err
	}
	b.linkWebhooks()
	b.linkPreHooks()
	b.linkPostHooks()
	return b.graph, nil
}

// withDefinedKinds adds the kinds of the stacks' CRDs, which win over what the cluster serves now.
func withDefinedKinds(discovery Discovery, stacks []*Stack) Discovery {
	kinds := map[schema.GroupKind]Kind{}
	maps.Copy(kinds, discovery.Kinds)
	for _, stack := range stacks {
		for _, o := range stack.Objects {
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

// kind guesses for a kind that nobody serves yet. The engine settles its scope once it is served.
func (b *builder) kind(kind schema.GroupKind) Kind {
	if known, ok := b.discovery.Kinds[kind]; ok {
		return known
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return Kind{Resource: plural.Resource, Namespaced: !manifest.IsClusterScoped(kind)}
}

func (b *builder) newAddon(stack *Stack, declared map[manifest.ID]*Node) (*Addon, error) {
	addon := &Addon{Stack: stack}
	var problems []error
	own := map[manifest.ID]bool{}
	for _, o := range stack.Objects {
		if !b.kind(o.GroupKind()).Namespaced {
			o = o.InNamespace("")
		} else if o.GetNamespace() == "" {
			o = o.InNamespace(stack.Namespace)
		}
		n := &Node{Object: o, ID: o.ID(), Addon: addon, pod: manifest.PodTemplate(o.Unstructured)}
		if o.Hook() != nil {
			addon.Hooks = append(addon.Hooks, n)
			continue
		}
		if twin := declared[n.ID]; twin == nil {
			declared[n.ID] = n
		} else if !reflect.DeepEqual(twin.Unstructured.Object, o.Object) {
			problems = append(problems, o.Position.Errorf("%s is also defined at %s, with different content", n.ID, twin.Position))
		}
		if !own[n.ID] {
			own[n.ID], addon.Nodes = true, append(addon.Nodes, n)
		}
	}
	slices.SortFunc(addon.Nodes, func(a, b *Node) int { return a.ID.Compare(b.ID) })
	problems = append(problems,
		addon.mark("create_only", stack.CreateOnly, func(n *Node) { n.CreateOnly = true }),
		addon.mark("recreate", stack.Recreate, func(n *Node) { n.Recreate = true }))
	if stack.Release != nil {
		addon.PreHooks, addon.PostHooks = addon.hooksOf(stack.Release.Pre), addon.hooksOf(stack.Release.Post)
	}
	return addon, errors.Join(problems...)
}

func (a *Addon) mark(key string, targets []manifest.Target, set func(*Node)) error {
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

// implyNamespaces adds the addons' default namespaces, where none of them declares it.
// Each addon that uses one gets its own node, so that it never depends on another addon for it.
func implyNamespaces(addons []*Addon) {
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

func (b *builder) index() {
	b.nodes = b.graph.Nodes()
	for _, n := range b.nodes {
		kind, content := n.ID.GroupKind(), n.Unstructured.Object
		b.byID[n.ID] = append(b.byID[n.ID], n)
		b.byKind[scopedKind{kind, n.ID.Namespace}] = append(b.byKind[scopedKind{kind, n.ID.Namespace}], n)
		switch {
		case kind == manifest.CRD:
			b.definitions[manifest.DefinedKind(content)] = n.ID
		case kind == manifest.APIService && manifest.Map(content, "spec", "service") != nil:
			b.aggregated[schema.GroupVersion{Group: manifest.Text(content, "spec", "group"), Version: manifest.Text(content, "spec", "version")}] = n.ID
		case kind == manifest.RoleBinding || kind == manifest.ClusterRoleBinding:
			for _, subject := range subjects(n) {
				b.grants[subject] = append(b.grants[subject], n)
			}
		}
	}
	// Hooks get edges like any node, but nothing finds them: they come and go.
	for _, a := range b.graph.Addons {
		b.nodes = append(append(b.nodes, a.PreHooks...), a.PostHooks...)
	}
}

// find gives the run's node for an object, or nil. It prefers the copy in from's own addon.
func (b *builder) find(from *Node, id manifest.ID) *Node {
	copies := b.byID[id]
	for _, n := range copies {
		if from.precedes(n) {
			return nil
		}
		if n.Addon == from.Addon {
			return n
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return copies[0]
}

// all gives the run's objects of a kind in a namespace that pass a test, one node for each.
func (b *builder) all(from *Node, kind schema.GroupKind, namespace string, passes func(*Node) bool) []*Node {
	var found []*Node
	for _, n := range b.byKind[scopedKind{kind, namespace}] {
		if (passes == nil || passes(n)) && b.find(from, n.ID) == n {
			found = append(found, n)
		}
	}
	return found
}
