package graph

import (
	"fmt"
	"slices"
	"strings"
)

// linkNeeds resolves `needs`. An addon that is not part of the run is taken to be there.
func (b *builder) linkNeeds() {
	for _, a := range b.graph.Addons {
		a.ready = &Node{Addon: a}
		for _, n := range slices.Concat(a.Nodes, a.PreHooks, a.PostHooks) {
			a.ready.Edges = append(a.ready.Edges, Edge{To: n, Until: Ready, Reason: "part of it"})
		}
		for _, other := range b.graph.Addons {
			if slices.Contains(a.Needs, other.Name) {
				a.Requires = append(a.Requires, other)
			}
		}
	}
}

// waitsFor lists a node's edges, and those of its addon's `needs`.
func (n *Node) waitsFor() []Edge {
	edges := slices.Clip(n.Edges)
	for _, needed := range n.Addon.Requires {
		edges = append(edges, Edge{To: needed.ready, Until: Ready, Reason: "`needs` of addon " + n.Addon.Name})
	}
	return edges
}

// reach gives the nodes and all that has to happen before they are ready.
func reach(from ...*Node) map[*Node]bool {
	reached := map[*Node]bool{}
	for stack := slices.Clone(from); len(stack) > 0; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; n == nil || reached[n] {
			continue
		}
		reached[n] = true
		stack = append(stack, n.readyAfter...)
		for _, edge := range n.waitsFor() {
			stack = append(stack, edge.To)
		}
	}
	return reached
}

func (b *builder) findCycle() error {
	const open, closed = 1, 2
	state := map[*Node]int{}
	var path []Edge
	var visit func(Edge) error
	visit = func(edge Edge) error {
		n := edge.To
		switch state[n] {
		case closed:
			return nil
		case open:
			start := slices.IndexFunc(path, func(e Edge) bool { return e.To == n })
			return cycleError(n, append(path[start+1:], edge))
		}
		state[n], path = open, append(path, edge)
		for _, next := range n.waitsFor() {
			if err := visit(next); err != nil {
				return err
			}
		}
		state[n], path = closed, path[:len(path)-1]
		return nil
	}
	for _, a := range b.graph.Addons {
		if err := visit(Edge{To: a.ready}); err != nil {
			return err
		}
	}
	return nil
}

func cycleError(start *Node, edges []Edge) error {
	name := func(n *Node) string {
		if n == n.Addon.ready {
			return "addon " + n.Addon.Name
		}
		return n.ID.String() + " of addon " + n.Addon.Name
	}
	var text strings.Builder
	for _, edge := range edges {
		fmt.Fprintf(&text, "\n    waits for %s (%s)", name(edge.To), edge.Reason)
	}
	return start.Addon.Position.Errorf("the order has a cycle:\n  %s%s", name(start), text.String())
}
