package plan

import (
	"cmp"
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Removal is what one addon's record is to lose.
type Removal struct {
	Record *record.Record
	// Entries are the objects that have left the config. DecideDeletion says what becomes of each.
	Entries []record.Entry
	// Moved are objects that another entry now covers. They only leave this record.
	Moved []manifest.ID

	Whole     bool // the addon itself is being removed
	Requested bool // by `down`, as opposed to pruned by `up`
	LosesCNI  bool // Entries has the cluster's CNI, and the addon brings no other
}

// Leftovers compares the records of the chosen addons with the whole config, and lists what has left it.
// confirmed gives the identities under which this run has recorded its nodes, and is nil before any write.
func Leftovers(g *graph.Graph, records record.Set, chosen func(addon string) bool, confirmed map[*graph.Node]manifest.ID) []*Removal {
	wanted := indexWanted(g)
	var removals []*Removal
	for _, rec := range records.Sorted() {
		if !chosen(rec.Addon) {
			continue
		}
		addon := wanted.addons[rec.Addon]
		removal := &Removal{Record: rec, Whole: addon == nil}
		for _, entry := range rec.Sorted() {
			switch nodes := wanted.nodesFor(entry.ID); {
			case entry.Hook && addon != nil && addon.Release != nil: // What a hook left stays for as long as its chart does.
			case len(nodes) == 0 && !entry.Kept:
				removal.Entries = append(removal.Entries, entry)
				removal.LosesCNI = removal.LosesCNI || (entry.CNI && (addon == nil || !slices.ContainsFunc(addon.Nodes, runsNetwork)))
			case hasMoved(g, records, confirmed, rec.Addon, entry.ID, nodes):
				removal.Moved = append(removal.Moved, entry.ID)
			}
		}
		if len(removal.Entries)+len(removal.Moved) > 0 {
			removals = append(removals, removal)
		}
	}
	return removals
}

// hasMoved reports whether an addon's entry can be forgotten, because the object has an entry where it now belongs:
// in another addon's record, or under the namespace that its kind turned out to have. nodes are those that stand for the object.
func hasMoved(g *graph.Graph, records record.Set, confirmed map[*graph.Node]manifest.ID, addon string, id manifest.ID, nodes []*graph.Node) bool {
	moved := false
	for _, n := range nodes {
		current := cmp.Or(confirmed[n], n.ID)
		if n.Addon.Name == addon && (current == id || slices.Contains(g.Others, n.Addon)) {
			return false
		}
		if to := records[n.Addon.Name]; to != nil {
			_, recorded := to.Entries[current]
			moved = moved || recorded
		}
	}
	return moved
}

// Requested lists the removals of `down`: all that the chosen addons' records hold, and under purge what they had kept too.
func Requested(records record.Set, chosen func(addon string) bool, purge bool) []*Removal {
	var removals []*Removal
	for _, rec := range records.Sorted() {
		entries := slices.DeleteFunc(rec.Sorted(), func(entry record.Entry) bool { return entry.Kept && !purge })
		if len(entries) > 0 && chosen(rec.Addon) {
			removals = append(removals, &Removal{Record: rec, Entries: entries, Whole: true, Requested: true})
		}
	}
	return removals
}

// The reasons of DecidePrune.
const (
	OnlyMoved    Reason = "its objects have only moved"
	IsCNI        Reason = "it is the cluster's CNI"
	PruningOff   Reason = "pruning is off"
	NotConfirmed Reason = "nobody has agreed to remove a whole addon"
	LeftConfig   Reason = "it has left the config"
)

// PrunePolicy is what the user has allowed `up` to remove.
type PrunePolicy struct {
	Prune       bool
	WholeAddons bool
}

// DecidePrune says whether `up` carries a removal out (Delete), or leaves its objects in place and in the record (Keep).
func DecidePrune(removal *Removal, policy PrunePolicy) Decision {
	down := "`bootstrap down " + removal.Record.Addon + "`"
	switch {
	case len(removal.Entries) == 0:
		return Decision{Operation: Forget, Reason: OnlyMoved}
	case removal.LosesCNI:
		return Decision{Operation: Keep, Reason: IsCNI, Message: "`up` never removes the CNI; " + down + " does"}
	case !policy.Prune:
		return Decision{Operation: Keep, Reason: PruningOff, Message: "pruning is off for this run"}
	case removal.Whole && !policy.WholeAddons:
		return Decision{Operation: Keep, Reason: NotConfirmed, Message: "to remove a whole addon, pass -y or run " + down}
	}
	return Decision{Operation: Delete, Reason: LeftConfig}
}

// wanted indexes all that the whole config asks for, in the addons outside this run too.
type wanted struct {
	addons map[string]*graph.Addon
	// byName has no namespaces in its keys, since a namespace is a guess while a kind is not served.
	byName map[manifest.ID][]*graph.Node
}

func indexWanted(g *graph.Graph) wanted {
	w := wanted{addons: map[string]*graph.Addon{}, byName: map[manifest.ID][]*graph.Node{}}
	for _, addon := range slices.Concat(g.Addons, g.Others) {
		w.addons[addon.Name] = addon
		for _, n := range addon.Nodes {
			key := manifest.NewID(n.ID.GroupKind(), "", n.ID.Name)
			w.byName[key] = append(w.byName[key], n)
		}
	}
	return w
}

// nodesFor lists the nodes that stand for an object. An empty namespace on either side matches any.
func (w wanted) nodesFor(id manifest.ID) []*graph.Node {
	var nodes []*graph.Node
	for _, n := range w.byName[manifest.NewID(id.GroupKind(), "", id.Name)] {
		if n.ID.Namespace == id.Namespace || n.ID.Namespace == "" || id.Namespace == "" {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
