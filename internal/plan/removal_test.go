package plan

import (
	"fmt"
	"testing"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// describe gives a line for each removal: its addon, its flags, and the names of its entries.
func describe(removals []*Removal) []string {
	var lines []string
	for _, removal := range removals {
		line := removal.Record.Addon
		if removal.Whole {
			line += " whole"
		}
		if removal.Requested {
			line += " requested"
		}
		if removal.LosesCNI {
			line += " loses-cni"
		}
		line += ":"
		for _, e := range removal.Entries {
			line += fmt.Sprintf(" %s/%s", e.Namespace, e.Name)
		}
		for _, moved := range removal.Moved {
			line += fmt.Sprintf(" moved(%s/%s)", moved.Namespace, moved.Name)
		}
		lines = append(lines, line)
	}
	return lines
}

func except(skipped string) func(string) bool {
	return func(addon string) bool { return addon != skipped }
}

func TestLeftovers(t *testing.T) {
	type addons = []*graph.Addon
	a, b := configMap("a"), configMap("b")
	guessed, clusterScoped := entry(widget, "w"), inNamespace("", entry(widget, "w"))
	chart := addonOf("app", a)
	chart.Release = &graph.Release{}

	for _, c := range []struct {
		name           string
		addons, others addons
		records        record.Set
		confirmedAs    manifest.ID // the identity under which the run has recorded the first node, if any
		want           []string
	}{
		{name: "nothing has left", addons: addons{addonOf("app", a, b)}, records: setOf(recordOf("app", a))},
		{name: "an object has left", addons: addons{addonOf("app", a)}, records: setOf(recordOf("app", a, b)), want: []string{"app: ns/b"}},
		{name: "whole addons have left", records: setOf(recordOf("web", b, a), recordOf("db", a), recordOf("empty")),
			want: []string{"db whole: ns/a", "web whole: ns/a ns/b"}},
		{name: "an addon that is not chosen is not compared", records: setOf(recordOf("skipped", a))},
		{name: "a kept object is not removed again", records: setOf(recordOf("app", kept(a)))},
		{name: "the same name in another namespace is another object", addons: addons{addonOf("app", inNamespace("new", a))},
			records: setOf(recordOf("app", a)), want: []string{"app: ns/a"}},
		{name: "the same name of another kind is another object", addons: addons{addonOf("app", entry(manifest.Secret, "a"))},
			records: setOf(recordOf("app", a)), want: []string{"app: ns/a"}},

		{name: "a hook's object stays with its chart", addons: addons{chart}, records: setOf(recordOf("app", a, leftByHook(b)))},
		{name: "a hook's object goes once the addon has no chart", addons: addons{addonOf("app", a)},
			records: setOf(recordOf("app", a, leftByHook(b))), want: []string{"app: ns/b"}},
		{name: "a hook's object goes with its addon", records: setOf(recordOf("app", leftByHook(b))), want: []string{"app whole: ns/b"}},

		{name: "an object has moved to another addon", addons: addons{addonOf("new", a)},
			records: setOf(recordOf("old", a), recordOf("new", a)), want: []string{"old whole: moved(ns/a)"}},
		{name: "a kept object has moved too", addons: addons{addonOf("new", a)},
			records: setOf(recordOf("old", kept(a)), recordOf("new", a)), want: []string{"old whole: moved(ns/a)"}},
		{name: "a move waits for the new addon's entry", addons: addons{addonOf("new", a)}, records: setOf(recordOf("old", a), recordOf("new"))},
		{name: "an object that an addon outside the run wants stays", others: addons{addonOf("skipped", a)}, records: setOf(recordOf("old", a))},
		{name: "two addons that have one object both keep its entry", addons: addons{addonOf("one", a), addonOf("two", a)},
			records: setOf(recordOf("one", a), recordOf("two", a))},

		{name: "a guessed namespace matches an entry with none", addons: addons{addonOf("app", guessed)}, records: setOf(recordOf("app", clusterScoped))},
		{name: "an entry with a guessed namespace gives way to the true one", addons: addons{addonOf("app", clusterScoped)},
			records: setOf(recordOf("app", guessed, clusterScoped)), want: []string{"app: moved(ns/w)"}},
		{name: "the confirmed identity comes before the node's guess", addons: addons{addonOf("app", guessed)}, confirmedAs: clusterScoped.ID,
			records: setOf(recordOf("app", guessed, clusterScoped)), want: []string{"app: moved(ns/w)"}},
		{name: "a guess outside the run moves nothing", others: addons{addonOf("app", guessed)}, records: setOf(recordOf("app", guessed, clusterScoped))},

		{name: "the CNI's addon has left", records: setOf(recordOf("net", cni("agent"), entry(widget, "w"))), want: []string{"net whole loses-cni: ns/agent ns/w"}},
		{name: "the CNI has left its addon", addons: addons{addonOf("net", a)}, records: setOf(recordOf("net", a, cni("agent"))), want: []string{"net loses-cni: ns/agent"}},
		{name: "the addon brings another CNI", addons: addons{addonOf("net", cni("new"))}, records: setOf(recordOf("net", cni("old"))), want: []string{"net: ns/old"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var confirmed map[*graph.Node]manifest.ID
			if c.confirmedAs.Name != "" {
				confirmed = map[*graph.Node]manifest.ID{c.addons[0].Nodes[0]: c.confirmedAs}
			}
			expectLines(t, describe(Leftovers(&graph.Graph{Addons: c.addons, Others: c.others}, c.records, except("skipped"), confirmed)), c.want)
		})
	}
}

func TestRequested(t *testing.T) {
	records := setOf(recordOf("web", kept(configMap("b")), configMap("a")), recordOf("db", kept(configMap("c"))), recordOf("empty"))
	for _, c := range []struct {
		name, skipped string
		purge         bool
		want          []string
	}{
		{"what is kept stays", "", false, []string{"web whole requested: ns/a"}},
		{"a purge takes what is kept", "", true, []string{"db whole requested: ns/c", "web whole requested: ns/a ns/b"}},
		{"an addon that is not chosen stays", "web", true, []string{"db whole requested: ns/c"}},
	} {
		t.Run(c.name, func(t *testing.T) { expectLines(t, describe(Requested(records, except(c.skipped), c.purge)), c.want) })
	}
}

func TestDecidePrune(t *testing.T) {
	var (
		entries                = []record.Entry{configMap("x")}
		off, objects, anything = PrunePolicy{}, PrunePolicy{Prune: true}, PrunePolicy{Prune: true, WholeAddons: true}

		remove  = Decision{Operation: Delete, Reason: LeftConfig}
		forget  = Decision{Operation: Forget, Reason: OnlyMoved}
		isOff   = Decision{Operation: Keep, Reason: PruningOff, Message: "pruning is off for this run"}
		keepCNI = Decision{Operation: Keep, Reason: IsCNI, Message: "`up` never removes the CNI; `bootstrap down app` does"}
	)
	for _, c := range []struct {
		name    string
		removal Removal
		policy  PrunePolicy
		want    Decision
	}{
		{"objects are pruned unasked", Removal{Entries: entries}, objects, remove},
		{"a whole addon needs a yes", Removal{Entries: entries, Whole: true}, objects,
			Decision{Operation: Keep, Reason: NotConfirmed, Message: "to remove a whole addon, pass -y or run `bootstrap down app`"}},
		{"a whole addon goes with a yes", Removal{Entries: entries, Whole: true}, anything, remove},
		{"nothing goes while pruning is off", Removal{Entries: entries}, off, isOff},
		{"pruning off comes before a yes", Removal{Entries: entries, Whole: true}, PrunePolicy{WholeAddons: true}, isOff},
		{"pruning off comes before the want of a yes", Removal{Entries: entries, Whole: true}, off, isOff},
		{"the CNI comes before a yes", Removal{Entries: entries, Whole: true, LosesCNI: true}, anything, keepCNI},
		{"the CNI comes before pruning off", Removal{Entries: entries, LosesCNI: true}, off, keepCNI},
		{"a move needs no permission", Removal{Moved: []manifest.ID{entries[0].ID}, Whole: true}, off, forget},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.removal.Record = recordOf("app")
			expectDecision(t, DecidePrune(&c.removal, c.policy), c.want)
		})
	}
}
