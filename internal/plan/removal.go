package plan

import (
	"cmp"
	"slices"
	"strings"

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
	// Edited are the objects whose edits have left the config. MovedEdits are those whose edits another addon now makes.
	Edited, MovedEdits []manifest.ID
	// Regrouped are the config's objects that differ from one of Entries only by their API group. Both may be one object.
	Regrouped []manifest.ID
	// Unread names the addons that could not be read, and to which Entries may have moved.
	Unread []string

	Whole     bool // the addon itself is being removed
	Renamed   bool // the addon is being removed, but other addons have some of its objects
	Requested bool // by `down`, as opposed to pruned by `up`
	InHelm    bool // Helm has written the latest revision of the addon's release
	LosesCNI  bool // Entries has the cluster's CNI, and the addon brings no other
}

// Size counts the objects that the removal deletes, keeps or puts back.
func (r *Removal) Size() int { return len(r.Entries) + len(r.Edited) }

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
		removal := &Removal{Record: rec, Whole: addon == nil, Unread: g.Unread}
		anyRemains := false
		for _, entry := range rec.Sorted() {
			nodes, regrouped := wanted.nodesFor(entry.ID), wanted.regrouped(entry.ID)
			if len(nodes)+len(regrouped) > 0 && !entry.Kept && !entry.Displaced && entry.GroupKind() != manifest.Namespace {
				anyRemains = true
			}
			switch {
			case entry.Hook && addon != nil && addon.Release != nil: // What a hook left stays for as long as its chart does.
			// A rollback can't render the chart, to tell an object that it makes only on install from one that it has dropped.
			case len(nodes) == 0 && addon != nil && addon.Stored != nil && slices.Contains(addon.Stored.Unpruned, entry.ID):
			case len(nodes) == 0 && (!entry.Kept || (entry.Withheld && removal.Whole)):
				entry.Withheld = false // That is for the charts of this run to say.
				removal.Entries, removal.Regrouped = append(removal.Entries, entry), append(removal.Regrouped, regrouped...)
				removal.LosesCNI = removal.LosesCNI || (entry.CNI && (addon == nil || !slices.ContainsFunc(addon.Nodes, runsNetwork)))
			case hasMoved(g, records, confirmed, rec.Addon, entry.ID, nodes):
				removal.Moved = append(removal.Moved, entry.ID)
			}
		}
		removal.Renamed = removal.Whole && anyRemains
		// The record may be that of an unrelated file, whose config and addon have the same names as this one's.
		for i, entry := range removal.Entries {
			isDisplaced := entry.Displaced || (!removal.Whole && !anyRemains && entry.GroupKind() != manifest.Namespace)
			removal.Entries[i].Displaced = isDisplaced && (addon == nil || addon.Stored == nil) // A rollback has no file.
		}
		InferMarks(removal, wanted.createOnly, addon != nil && addon.Release != nil)
		removal.Edited, removal.MovedEdits = leftoverEdits(rec, records, wanted.addons)
		if removal.Size()+len(removal.Moved)+len(removal.MovedEdits) > 0 {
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
		entries := slices.DeleteFunc(rec.Sorted(), func(entry record.Entry) bool { return entry.Kept && !entry.Withheld && !purge })
		if len(entries)+len(rec.Journals) > 0 && chosen(rec.Addon) {
			removals = append(removals, &Removal{Record: rec, Entries: entries, Edited: rec.Edited(), Whole: true, Requested: true})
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
	MayHaveMoved Reason = "its objects may have moved to an addon that could not be read"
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
	case removal.Size() == 0:
		return Decision{Operation: Forget, Reason: OnlyMoved}
	case removal.LosesCNI:
		return Decision{Operation: Keep, Reason: IsCNI, Message: "`up` never removes the CNI; " + down + " does"}
	case !policy.Prune:
		return Decision{Operation: Keep, Reason: PruningOff, Message: "pruning is off for this run"}
	case len(removal.Unread) > 0:
		return Decision{Operation: Keep, Reason: MayHaveMoved, Message: "they may have moved to an addon that could not be read: " + strings.Join(removal.Unread, ", ")}
	case removal.Whole && !policy.WholeAddons && !removal.isOnlyRenamed():
		return Decision{Operation: Keep, Reason: NotConfirmed, Message: "to remove a whole addon, pass -y or run " + down}
	}
	return Decision{Operation: Delete, Reason: LeftConfig}
}

// DecideDisplaced says whether `up` prunes those of a removal's entries that are marked Displaced (Delete), or leaves them in place and in the record (Keep).
func DecideDisplaced(removal *Removal, policy PrunePolicy) Decision {
	if policy.WholeAddons || removal.Whole || !slices.ContainsFunc(removal.Entries, func(entry record.Entry) bool { return entry.Displaced && !staysAnyway(entry) }) {
		return Decision{Operation: Delete, Reason: LeftConfig}
	}
	return Decision{
		Operation: Keep, Reason: NotConfirmed,
		Message: "all the addon's former objects left at once, so to remove them is to remove a whole addon, which needs a yes or -y; " +
			"if they are another file's, give each file its own `name`",
	}
}

// isOnlyRenamed reports whether an addon lives on under another name, and its removal would delete nothing.
func (r *Removal) isOnlyRenamed() bool {
	return r.Renamed && len(r.Edited) == 0 && !slices.ContainsFunc(r.Entries, func(entry record.Entry) bool { return !staysAnyway(entry) })
}

func staysAnyway(entry record.Entry) bool { return entry.Withheld || isIrreplaceableSecret(entry) }

// wanted indexes all that the whole config asks for, in the addons outside this run too.
type wanted struct {
	addons map[string]*graph.Addon
	// byName has only kinds and names in its keys. A namespace is a guess while a kind is not served.
	byName     map[manifest.ID][]*graph.Node
	createOnly []manifest.Target
}

func indexWanted(g *graph.Graph) wanted {
	w := wanted{addons: map[string]*graph.Addon{}, byName: map[manifest.ID][]*graph.Node{}}
	for _, addon := range slices.Concat(g.Addons, g.Others) {
		w.addons[addon.Name], w.createOnly = addon, append(w.createOnly, addon.CreateOnly...)
		for _, n := range addon.Nodes {
			key := manifest.ID{Kind: n.ID.Kind, Name: n.ID.Name}
			w.byName[key] = append(w.byName[key], n)
		}
	}
	return w
}

// nodesFor lists the nodes that stand for an object.
func (w wanted) nodesFor(id manifest.ID) []*graph.Node {
	return slices.DeleteFunc(w.inAnyGroup(id), func(n *graph.Node) bool { return n.ID.Group != id.Group })
}

// regrouped lists the objects of the config that differ from an object only by their API group.
func (w wanted) regrouped(id manifest.ID) []manifest.ID {
	var ids []manifest.ID
	for _, n := range w.inAnyGroup(id) {
		if n.ID.Group != id.Group {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// inAnyGroup lists the nodes with an object's kind, namespace and name. An empty namespace on either side matches any.
func (w wanted) inAnyGroup(id manifest.ID) []*graph.Node {
	var nodes []*graph.Node
	for _, n := range w.byName[manifest.ID{Kind: id.Kind, Name: id.Name}] {
		if n.ID.Namespace == id.Namespace || n.ID.Namespace == "" || id.Namespace == "" {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
