package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func handoverRecord(addon string) *record.Record {
	rec := recordOf(addon)
	rec.Handover = true
	return rec
}

func TestDecideDeletion(t *testing.T) {
	// foreign is a record of another config, whose own records are in the namespace stateNamespace.
	foreign := func(stateNamespace string, entries ...record.Entry) *record.Record {
		rec := recordOf("db", entries...)
		rec.Name, rec.Namespace = "other", stateNamespace
		return rec
	}
	normal := func(staying ...*record.Record) DeletionPolicy {
		return DeletionPolicy{Owner: demo, StateNamespace: "state", Staying: staying}
	}
	purge := func(staying ...*record.Record) DeletionPolicy {
		return DeletionPolicy{Owner: demo, StateNamespace: "state", Staying: staying, Purge: true}
	}
	skip := func(reason Reason, message string) Decision {
		return Decision{Operation: Skip, Reason: reason, Message: message}
	}
	inUse := func(message string) Decision { return Decision{Operation: Keep, Reason: InUse, Message: message} }
	var (
		x, claim, namespace, crd = configMap("x"), entry(manifest.Claim, "x"), entry(manifest.Namespace, "ns"), entry(manifest.CRD, "x")
		definesWidget            = all(field(widget.Group, "spec", "group"), field(widget.Kind, "spec", "names", "kind"))

		pruned       = &Removal{Record: recordOf("app")}
		handover     = &Removal{Record: handoverRecord("app")}
		handoverDown = &Removal{Record: handoverRecord("app"), Requested: true}

		remove     = Decision{Operation: Delete, Reason: LeftConfig}
		finish     = Decision{Operation: Delete, Reason: Terminating}
		holdsData  = Decision{Operation: Keep, Reason: MayHoldData, Message: "it may hold data; `bootstrap down --purge app` deletes it"}
		handedOver = Decision{Operation: Keep, Reason: HandedOver, Message: "an addon with `handover` is never pruned"}
		notOurs    = skip(NotOurs, "this config did not create it")
		replaced   = skip(Replaced, "it is not the object that this config wrote")
		helmHasIt  = skip(OwnedByOther, "it now belongs to Helm (web)")
	)
	for _, c := range []struct {
		name    string
		removal *Removal
		entry   record.Entry
		live    Live
		policy  DeletionPolicy
		want    Decision
	}{
		{"our object is deleted", pruned, x, metadataOnly(ours), normal(), remove},
		{"the UID suffices without our marks", pruned, x, metadataOnly(), normal(), remove},
		{"an absent object is forgotten", pruned, x, Live{}, normal(), Decision{Operation: Forget, Reason: Absent}},
		{"absence comes before keeping", handover, claim, Live{}, normal(), Decision{Operation: Forget, Reason: Absent}},
		{"a Namespace that may not be read is forgotten", pruned, intent(namespace), Live{Forbidden: true}, purge(), Decision{Operation: Forget, Reason: NotReadable}},

		// Objects that are not ours to delete.
		{"a shared object stays, even under a purge", pruned, shared(x), metadataOnly(applied), purge(), notOurs},
		{"a Namespace needs our mark besides its UID", pruned, namespace, metadataOnly(applied), purge(), notOurs},
		{"another installer's object stays", pruned, x, metadataOnly(ours, helms), purge(), helmHasIt},
		{"another config's object stays", pruned, x, metadataOnly(otherConfig), purge(), skip(OwnedByOther, "it now belongs to bootstrap (name: other)")},
		{"a copy with another UID stays, despite our mark", pruned, x, metadataOnly(ours, withUID("new")), purge(), replaced},
		{"an intent whose write went through is deleted", pruned, intent(x), metadataOnly(ours), normal(), remove},
		{"an intent gives no right to an unmarked object", pruned, intent(x), metadataOnly(applied), normal(), replaced},
		{"an object that the run confirmed under another group stays", pruned, x, metadataOnly(ours), DeletionPolicy{Owner: demo, ConfirmedUIDs: sets.New[types.UID]("uid")},
			skip(StillWanted, "the config still has it, under another API group")},
		{"an object that another addon has stays", pruned, x, metadataOnly(ours), normal(recordOf("db", x)), skip(StillWanted, "addon db has it too")},
		{"another addon's kept entry holds nothing", pruned, x, metadataOnly(ours), normal(recordOf("db", kept(x))), remove},
		{"another config's entry holds no ordinary object", pruned, x, metadataOnly(ours), purge(foreign("", shared(x))), remove},
		{"being shared comes before another owner", pruned, shared(x), metadataOnly(helms), normal(), notOurs},
		{"another owner comes before another UID", pruned, x, metadataOnly(helms, withUID("new")), normal(), helmHasIt},
		{"another owner comes before termination", pruned, x, metadataOnly(helms, terminating), normal(), helmHasIt},
		{"another owner comes before handover", handover, x, metadataOnly(helms), normal(), helmHasIt},
		{"another UID comes before data", pruned, claim, metadataOnly(withUID("new")), normal(), replaced},

		// Objects that are kept.
		{"a claim is kept", pruned, claim, metadataOnly(ours), normal(), holdsData},
		{"a volume is kept", pruned, entry(manifest.Volume, "x"), metadataOnly(ours), normal(), holdsData},
		{"a Namespace is kept", pruned, namespace, metadataOnly(ours), normal(), holdsData},
		{"a CRD is kept with no further read", pruned, crd, metadataOnly(ours), normal(), holdsData},
		{"a claim that another addon has is kept, not skipped", pruned, claim, metadataOnly(ours), normal(recordOf("db", claim)), holdsData},
		{"Helm's keep policy keeps", pruned, x, metadataOnly(ours, keepPolicy), normal(),
			Decision{Operation: Keep, Reason: MarkedToKeep, Message: "it is marked helm.sh/resource-policy: keep"}},
		{"data comes before the keep policy", pruned, claim, metadataOnly(ours, keepPolicy), normal(), holdsData},
		{"handover is never pruned", handover, x, metadataOnly(ours), normal(), handedOver},
		{"handover comes before data", handover, claim, metadataOnly(ours), normal(), handedOver},
		{"down removes what handover still has", handoverDown, x, metadataOnly(ours), normal(), remove},
		{"termination comes before handover", handover, x, metadataOnly(ours, terminating), normal(), finish},
		{"termination comes before data", pruned, claim, metadataOnly(ours, terminating, keepPolicy), normal(), finish},
		{"termination comes before use", pruned, namespace, metadataOnly(ours, terminating), purge(recordOf("db", x)), finish},

		// A purge.
		{"a purge deletes a claim", pruned, kept(claim), metadataOnly(ours), purge(), remove},
		{"a purge overrides the keep policy", pruned, x, metadataOnly(ours, keepPolicy), purge(), remove},
		{"a claim that another addon has survives a purge", pruned, claim, metadataOnly(ours), purge(recordOf("db", claim)), inUse("addon db of the config named demo uses it")},
		{"a claim that another addon only keeps does not", pruned, claim, metadataOnly(ours), purge(recordOf("db", kept(claim))), remove},
		{"an unused Namespace is purged", pruned, namespace, metadataOnly(ours), purge(recordOf("db", inNamespace("elsewhere", x))), remove},
		{"a Namespace with another config's object is kept", pruned, namespace, metadataOnly(ours), purge(foreign("", x)), inUse("addon db of the config named other uses it")},
		{"a Namespace with a kept claim is kept", pruned, namespace, metadataOnly(ours), purge(recordOf("db", kept(claim))), inUse("addon db of the config named demo uses it")},
		{"the state namespace is kept", pruned, entry(manifest.Namespace, "state"), metadataOnly(ours), purge(), inUse("records are kept in it")},
		{"another config's records come before its objects", pruned, namespace, metadataOnly(ours), purge(foreign("ns", x)), inUse("records are kept in it")},
		{"a CRD is read for its kind", pruned, crd, metadataOnly(ours), purge(), Decision{Operation: ReadWhole, Reason: MayHoldData}},
		{"an unused CRD is purged", pruned, crd, whole(ours, definesWidget), purge(recordOf("db", x)), remove},
		{"a CRD whose kind a record lists is kept", pruned, crd, whole(ours, definesWidget), purge(foreign("", entry(widget, "w"))), inUse("addon db of the config named other uses it")},
	} {
		t.Run(c.name, func(t *testing.T) { expectDecision(t, DecideDeletion(c.removal, c.entry, c.live, c.policy), c.want) })
	}
}

func TestStayingIsACopyOfTheRecordsLessTheRemovals(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	records := setOf(recordOf("web", a, b), recordOf("db", a))
	records["web"].DependsOn = []string{"db"}
	for _, c := range []struct {
		name     string
		removals []*Removal
		want     []string
	}{
		{"no removal", nil, []string{"db: ns/a", "web: ns/a ns/b"}},
		{"an entry leaves only its own record", []*Removal{{Record: records["web"], Entries: []record.Entry{a}}}, []string{"db: ns/a", "web: ns/b"}},
		{"a whole addon leaves an empty record", Requested(records, except("web"), false), []string{"db:", "web: ns/a ns/b"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			staying := Staying(records, c.removals)
			var contents []*Removal
			for _, rec := range staying {
				contents = append(contents, &Removal{Record: rec, Entries: rec.Sorted()})
			}
			expectLines(t, describe(contents), c.want)
			expectLines(t, append([]string{staying[1].Name}, staying[1].DependsOn...), []string{"demo", "db"})
			if len(records["web"].Entries) != 2 || len(records["db"].Entries) != 1 {
				t.Error("the records themselves have lost entries")
			}
		})
	}
}

func TestPossibleDeletions(t *testing.T) {
	type entries = []record.Entry
	app, x := recordOf("app"), configMap("x")
	data := entries{entry(manifest.Claim, "c"), entry(manifest.Namespace, "ns"), entry(manifest.CRD, "d")}
	for _, c := range []struct {
		name    string
		removal Removal
		purge   bool
		want    []string
	}{
		{"objects, intents and whole addons are listed", Removal{Record: app, Entries: entries{x, intent(configMap("y"))}, Whole: true}, false,
			[]string{"app: ConfigMap ns/x", "app: ConfigMap ns/y"}},
		{"a shared object is not", Removal{Record: app, Entries: entries{shared(x)}}, true, nil},
		{"data is not", Removal{Record: app, Entries: data}, false, nil},
		{"data is under a purge", Removal{Record: app, Entries: data}, true,
			[]string{"app: PersistentVolumeClaim ns/c", "app: Namespace ns", "app: CustomResourceDefinition d"}},
		{"nothing of an addon that loses the CNI is", Removal{Record: app, Entries: entries{x, cni("agent")}, LosesCNI: true}, false, nil},
		{"handover is not under up", Removal{Record: handoverRecord("app"), Entries: entries{x}}, false, nil},
		{"handover is under down", Removal{Record: handoverRecord("app"), Entries: entries{x}, Requested: true}, false, []string{"app: ConfigMap ns/x"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, deletion := range PossibleDeletions([]*Removal{&c.removal}, demo, c.purge) {
				got = append(got, deletion.Addon+": "+deletion.Object.String())
			}
			expectLines(t, got, c.want)
		})
	}
}
