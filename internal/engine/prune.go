package engine

import (
	"context"
	"fmt"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// wanted is all that the whole config asks for, beyond the addons of this run too.
type wanted struct {
	addons map[string]*graph.Addon
	// byName has no namespaces in its keys, since a namespace is a guess while a kind is not served.
	byName map[manifest.ID][]*graph.Node
}

func (r *run) wanted() wanted {
	w := wanted{addons: map[string]*graph.Addon{}, byName: map[manifest.ID][]*graph.Node{}}
	for _, addon := range slices.Concat(r.graph.Addons, r.graph.Others) {
		w.addons[addon.Name] = addon
		for _, n := range addon.Nodes {
			key := manifest.NewID(n.ID.GroupKind(), "", n.ID.Name)
			w.byName[key] = append(w.byName[key], n)
		}
	}
	return w
}

// by lists the nodes that stand for an object.
func (w wanted) by(id manifest.ID) []*graph.Node {
	var nodes []*graph.Node
	for _, n := range w.byName[manifest.NewID(id.GroupKind(), "", id.Name)] {
		if n.ID.Namespace == id.Namespace || n.ID.Namespace == "" || id.Namespace == "" {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// removal is what one record is to lose.
type removal struct {
	record   *record.Record
	entries  []record.Entry // that left the config
	moved    []manifest.ID  // that another entry now covers
	whole    bool           // the addon itself has left
	asked    bool           // by `down`, as opposed to a prune
	holdsCNI bool
	farewell *graph.Graph // its chart's delete hooks, if they are to run
}

// leftovers compares the chosen records with the whole config.
func (r *run) leftovers(chosen func(string) bool) []*removal {
	wanted := r.wanted()
	var removals []*removal
	for _, rec := range r.books.sorted() {
		if !chosen(rec.Addon) {
			continue
		}
		rm := &removal{record: rec, whole: wanted.addons[rec.Addon] == nil}
		for _, entry := range rec.Sorted() {
			switch nodes := wanted.by(entry.ID); {
			case entry.Hook && !rm.whole && wanted.addons[rec.Addon].Release != nil:
			case len(nodes) == 0 && !entry.Kept:
				rm.entries = append(rm.entries, entry)
				rm.holdsCNI = rm.holdsCNI || (entry.CNI && !wanted.keepsCNI(rec.Addon))
			case r.hasMoved(rec, entry.ID, nodes):
				rm.moved = append(rm.moved, entry.ID)
			}
		}
		if len(rm.entries)+len(rm.moved) > 0 {
			removals = append(removals, rm)
		}
	}
	return removals
}

// hasMoved reports whether an entry can be forgotten because the object has one where it now belongs.
func (r *run) hasMoved(from *record.Record, id manifest.ID, nodes []*graph.Node) bool {
	moved := false
	for _, n := range nodes {
		current := n.ID
		if t := r.taskOf[n]; t != nil && t.result != "" {
			current = t.entry.ID
		}
		if n.Addon.Name == from.Addon && (current == id || r.taskOf[n] == nil) {
			return false
		}
		if to := r.books.records[n.Addon.Name]; to != nil {
			_, holds := to.Entries[current]
			moved = moved || holds
		}
	}
	return moved
}

// Confirm asks whether the deletions may go ahead.
type Confirm func(context.Context, []event.Deletion) bool

// deletions lists what the removals delete at most, by the records alone.
func deletions(removals []*removal, purge bool) []event.Deletion {
	var doomed []event.Deletion
	for _, rm := range removals {
		for _, entry := range rm.entries {
			if !rm.holdsCNI && !entry.Shared && (rm.asked || !rm.record.Handover) && (purge || !apply.HoldsData(entry.GroupKind())) {
				doomed = append(doomed, event.Deletion{Addon: rm.record.Addon, Object: *entry.Ref()})
			}
		}
	}
	return doomed
}

// whyLeft says why `up` doesn't carry a removal out, or gives "".
func (rm *removal) whyLeft(options Options) string {
	switch {
	case len(rm.entries) == 0:
		return ""
	case rm.holdsCNI:
		return "`up` never removes the CNI; `bootstrap down " + rm.record.Addon + "` does"
	case !options.Prune:
		return "pruning is off for this run"
	case rm.whole && !options.Yes:
		return "to remove a whole addon, pass -y or run `bootstrap down " + rm.record.Addon + "`"
	}
	return ""
}

// prune runs last, once everything in the config is in place.
func (r *run) prune(ctx context.Context, summary *event.Summary, options Options) {
	removals := r.leftovers(options.Chosen)
	for _, rm := range removals {
		if why := rm.whyLeft(options); why != "" {
			r.tell(event.TypeWarning, rm.record.Addon, nil, "left in place, though no longer in the config: %s; %s", count(len(rm.entries), "object"), why)
			event.OutcomeOf(summary, rm.record.Addon, event.Left).Counts[event.Skipped] += len(rm.entries)
			rm.entries = nil
		}
	}
	remover := r.newRemover(r.books, removals)
	remover.farewell = options.Farewell
	for _, t := range r.allTasks() {
		remover.inUse[t.uid] = true
	}
	remover.remove(ctx, summary)
}

// tellOfUnpruned is for a failed run: an object that has left may hold the port or name that a new one needs.
func (r *run) tellOfUnpruned(options Options) {
	if doomed := deletions(r.leftovers(options.Chosen), false); len(doomed) > 0 && options.Prune {
		r.tell(event.TypeWarning, "", nil, "nothing is pruned until every addon succeeds, so these stay: %s, starting with %s; delete any that is in the way",
			count(len(doomed), "object"), doomed[0].Object)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
