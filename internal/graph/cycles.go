package graph

import (
	"fmt"
	"slices"
	"strings"
)

// findCycle searches the edges and `needs` depth first, and returns an error that shows the first cycle, or nil.
func (b *builder) findCycle() error {
	const visiting, visited = 1, 2
	state := map[*Node]int{}
	var path []Edge
	var visit func(Edge) error
	visit = func(edge Edge) error {
		n := edge.To
		switch state[n] {
		case visited:
			return nil
		case visiting:
			start := slices.IndexFunc(path, func(e Edge) bool { return e.To == n })
			return cycleError(n, append(path[start+1:], edge))
		}
		state[n], path = visiting, append(path, edge)
		for _, next := range n.edgesWithNeeds() {
			if err := visit(next); err != nil {
				return err
			}
		}
		state[n], path = visited, path[:len(path)-1]
		return nil
	}
	for _, a := range b.graph.Addons {
		if err := visit(Edge{To: a.readyNode}); err != nil {
			return err
		}
	}
	return nil
}

// cycleError describes the cycle that leaves start and returns to it along edges, one edge on each line.
func cycleError(start *Node, edges []Edge) error {
	name := func(n *Node) string {
		if n == n.Addon.readyNode {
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
