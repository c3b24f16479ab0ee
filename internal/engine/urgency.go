package engine

import (
	"cmp"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// The time that passes after a write before those that wait for it can go on, counted in writes.
const (
	establishingCost = 3 // for each slot that a CRD takes
	podStartCost     = 100
)

// urgency orders the tasks that wait for a slot.
type urgency struct {
	// chain is the cost of the longest chain of writes that starts with the task, and so the least time that the run needs after it.
	chain int
	// index is the task's place in the run, which settles ties the same way every time.
	index int
	// isAwaited says that some other node depends on the task.
	isAwaited bool
}

// compareUrgency is positive if a is the more urgent.
func compareUrgency(a, b *task) int {
	return cmp.Or(a.rank.chain-b.rank.chain, b.rank.index-a.rank.index)
}

// rank gives each task its urgency. Chains run through hooks too, though hooks take no slot.
func rank(tasks []*task) {
	ranks, weights := map[*graph.Node]urgency{}, map[*graph.Node]int{}
	for _, t := range tasks {
		weights[t.node] = t.weight()
	}
	// extend notes that a chain of that cost waits for n, and passes it on to what n waits for.
	var extend func(n *graph.Node, waiting int)
	extend = func(n *graph.Node, waiting int) {
		chain := waiting + 1
		if kind := n.ID.GroupKind(); kind == manifest.CRD {
			chain += establishingCost * max(1, weights[n])
		} else if manifest.MakesPods(kind) {
			chain += podStartCost
		}
		known := ranks[n]
		ranks[n] = urgency{chain: max(chain, known.chain), isAwaited: known.isAwaited || waiting > 0}
		if chain > known.chain {
			for _, edge := range n.Edges {
				extend(edge.To, chain)
			}
		}
	}
	for _, t := range tasks {
		extend(t.node, 0)
	}
	for i, t := range tasks {
		t.rank = ranks[t.node]
		t.rank.index = i
	}
}
