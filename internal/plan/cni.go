package plan

import (
	"fmt"
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func runsNetwork(n *graph.Node) bool { return n.RunsNetwork }

// CNISwap is a recorded CNI that the config has dropped, while the run would install a new one.
type CNISwap struct {
	New      *graph.Node
	Old      manifest.ID
	OldAddon string
}

// CNISwaps lists the swaps that a run would make. Each is refused if its old CNI still exists,
// since both would write the nodes' network configuration.
func CNISwaps(g *graph.Graph, records record.Set) []CNISwap {
	nodes := g.Nodes()
	i := slices.IndexFunc(nodes, func(n *graph.Node) bool {
		return n.RunsNetwork && !slices.ContainsFunc(records.Sorted(), func(rec *record.Record) bool {
			_, recorded := rec.Entries[n.ID]
			return recorded
		})
	})
	if i < 0 {
		return nil
	}
	wanted := indexWanted(g)
	var swaps []CNISwap
	for _, rec := range records.Sorted() {
		for _, entry := range rec.Sorted() {
			if entry.CNI && !slices.ContainsFunc(wanted.nodesFor(entry.ID), runsNetwork) {
				swaps = append(swaps, CNISwap{New: nodes[i], Old: entry.ID, OldAddon: rec.Addon})
			}
		}
	}
	return swaps
}

// DecideCNISwap says whether the new CNI may be installed. old is what the cluster showed of the old one.
func DecideCNISwap(swap CNISwap, old Live) Decision {
	if old.Object == nil {
		return Decision{Operation: Create, Reason: Absent}
	}
	return Decision{
		Operation: Refuse, Reason: IsCNI,
		Message: fmt.Sprintf("%s of addon %s is this cluster's CNI, and `up` never swaps it for another", swap.Old, swap.OldAddon),
		Advice: fmt.Sprintf("run `bootstrap down %s` first; pods have no network until the new CNI runs. "+
			"If it is only renamed, delete %s yourself", swap.OldAddon, swap.Old),
	}
}
