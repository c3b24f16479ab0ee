package plan

import (
	"fmt"
	"regexp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func withMarks(e record.Entry, marks record.Marks) record.Entry { e.Marks = marks; return e }

func TestWhatCannotBeMadeAgainGoesOnlyInAPurge(t *testing.T) {
	holds := func(manager, fields string) edit {
		return managedBy(manager, metav1.ManagedFieldsOperationApply, "", fields)
	}
	const password, user = `{"f:data": {".": {}, "f:password": {}}}`, `{"f:data": {"f:user": {}}}`
	secret, x := entry(manifest.Secret, "x"), configMap("x")
	for _, c := range []struct {
		name  string
		entry record.Entry
		live  edit
		want  Reason
	}{
		{"a Secret from the config", secret, holds("bootstrap/demo", password), LeftConfig},
		{"a create_only Secret", withMarks(secret, record.Marks{CreateOnly: true}), ours, SecretValues},
		{"a create_only ConfigMap", withMarks(x, record.Marks{CreateOnly: true}), ours, LeftConfig},
		{"a generated Secret", withMarks(secret, record.Marks{Generated: true}), ours, SecretValues},
		{"a filled key", secret, all(holds("bootstrap/demo", user), holds("kubectl-edit", password)), SecretValues},
		{"a key filled through stringData", secret, all(holds("bootstrap/demo", password), holds("kubectl", `{"f:stringData": {"f:password": {}}}`)), SecretValues},
		{"a key that another holds with us", secret, all(holds("bootstrap/demo", password), holds("kubectl", password)), LeftConfig},
		{"a label from someone else", secret, holds("kubectl-label", `{"f:metadata": {"f:labels": {"f:a": {}}}}`), LeftConfig},
		{"a ServiceAccount's token", secret, all(annotated("kubernetes.io/service-account.name", "a"), holds("kube-controller-manager", password)), LeftConfig},
		{"a ConfigMap with a further key", x, holds("kubectl-edit", password), LeftConfig},
		{"a keep policy in another spelling", x, annotated("helm.sh/resource-policy", " Keep\n"), MarkedToKeep},
		{"another policy", x, annotated("helm.sh/resource-policy", "keeping"), LeftConfig},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, removal := range []*Removal{{Record: recordOf("app")}, {Record: recordOf("app"), Whole: true, Requested: true}} {
				got := DecideDeletion(removal, c.entry, metadataOnly(marked, c.live), DeletionPolicy{Owner: demo})
				if got.Reason != c.want || (got.Operation == Delete) != (c.want == LeftConfig) {
					t.Errorf("got %+v, want the reason %q", got, c.want)
				}
				expectDecision(t, DecideDeletion(removal, c.entry, metadataOnly(marked, c.live), DeletionPolicy{Owner: demo, Purge: true}), Decision{Operation: Delete, Reason: LeftConfig})
			}
		})
	}
}

func TestANodeIsNotDeletedEvenByAPurge(t *testing.T) {
	got := DecideDeletion(&Removal{Record: recordOf("app"), Requested: true}, entry(manifest.Node, "x"), metadataOnly(ours), DeletionPolicy{Owner: demo, Purge: true})
	expectDecision(t, got, Decision{Operation: Skip, Reason: IsNode, Message: "a Node is never deleted"})
}

func TestARecordOfTheSameNameElsewhereIsAnotherConfigs(t *testing.T) {
	x := configMap("x")
	for namespace, want := range map[string]Operation{"": Skip, "state": Skip, "elsewhere": Delete} {
		other := recordOf("db", x)
		other.Namespace = namespace
		policy := DeletionPolicy{Owner: demo, StateNamespace: "state", Staying: []*record.Record{other}}
		if got := DecideDeletion(&Removal{Record: recordOf("app")}, x, metadataOnly(ours), policy); got.Operation != want {
			t.Errorf("with a record in %q: got %+v, want %s", namespace, got, want)
		}
	}
}

func TestThePromptOmitsTheSecretsThatAreKept(t *testing.T) {
	removal := &Removal{Record: recordOf("app"), Entries: []record.Entry{
		entry(manifest.Secret, "plain"), entry(manifest.Node, "node"),
		withMarks(entry(manifest.Secret, "a"), record.Marks{CreateOnly: true}), withMarks(entry(manifest.Secret, "b"), record.Marks{Generated: true}),
	}}
	if got := PossibleDeletions([]*Removal{removal}, demo, false); len(got) != 1 || got[0].Object.Name != "plain" {
		t.Errorf("got %v, want only the plain Secret", got)
	}
}

func TestMarksOf(t *testing.T) {
	node := func(generated, createOnly bool) *graph.Node {
		return &graph.Node{ID: id(manifest.Secret, "x"), Object: &manifest.Object{Generated: generated}, CreateOnly: createOnly}
	}
	for _, c := range []struct {
		name         string
		node         *graph.Node
		former, want record.Marks
	}{
		{"a plain Secret", node(false, false), record.Marks{}, record.Marks{Repeatable: true}},
		{"a generated one", node(true, false), record.Marks{Repeatable: true}, record.Marks{Generated: true}},
		{"a create_only one", node(false, true), record.Marks{}, record.Marks{CreateOnly: true}},
		{"only Generated lasts", node(false, false), record.Marks{Generated: true, CreateOnly: true, Displaced: true, Withheld: true}, record.Marks{Generated: true}},
	} {
		if got := MarksOf(c.node, withMarks(record.Entry{}, c.former)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestMarksAreInferredForTheSecretsOfAnEarlierRelease(t *testing.T) {
	secret := entry(manifest.Secret, "x")
	named := func(name string) []manifest.Target {
		return []manifest.Target{{Name: regexp.MustCompile("^" + name + "$"), Namespace: regexp.MustCompile("^mistyped$")}}
	}
	for _, c := range []struct {
		name       string
		entry      record.Entry
		rounds     int
		createOnly []manifest.Target
		want       record.Marks
	}{
		{"nothing tells", secret, 0, named("y"), record.Marks{}},
		{"the addon had a chart", secret, 1, nil, record.Marks{Generated: true}},
		{"create_only has its name", secret, 0, named("x"), record.Marks{CreateOnly: true}},
		{"it has marks of its own", withMarks(secret, record.Marks{Repeatable: true}), 1, named("x"), record.Marks{Repeatable: true}},
		{"it is no Secret", configMap("x"), 1, named("x"), record.Marks{}},
	} {
		removal := &Removal{Record: recordOf("app"), Entries: []record.Entry{c.entry}}
		removal.Record.Chart.Rounds = c.rounds
		if InferMarks(removal, c.createOnly, false); removal.Entries[0].Marks != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, removal.Entries[0].Marks, c.want)
		}
	}
}

func TestWhichLeftoversArePrunedWithoutAYes(t *testing.T) {
	a, b, c, namespace := configMap("a"), configMap("b"), configMap("c"), entry(manifest.Namespace, "ns")
	displaced := func(e record.Entry) record.Entry { e.Displaced = true; return e }
	generated, regrouped := withMarks(entry(manifest.Secret, "s"), record.Marks{Generated: true}), a
	regrouped.Group = "new.test"
	for _, tc := range []struct {
		name     string
		addon    *graph.Addon
		unread   []string
		recorded []record.Entry
		want     string // the operations of DecidePrune and DecideDisplaced, and the entries that are displaced
	}{
		{"something remains", addonOf("app", a), nil, []record.Entry{a, b}, "delete delete []"},
		{"only a Namespace remains", addonOf("app", namespace, c), nil, []record.Entry{namespace, a, b}, "delete keep [a b]"},
		{"the second file runs again, less an object", addonOf("app", b), nil, []record.Entry{displaced(a), b, c}, "delete keep [a]"},
		{"the first file runs again", addonOf("app", a), nil, []record.Entry{displaced(a), b}, "delete keep [b]"},
		{"an object that comes back was not among what remained", addonOf("app", a), nil, []record.Entry{kept(a), b}, "delete keep [b]"},
		{"an object remains under another API group", addonOf("app", regrouped), nil, []record.Entry{a}, "delete delete []"},
		{"what is kept anyway needs no yes", addonOf("app"), nil, []record.Entry{generated}, "delete delete [s]"},
		{"nor does it after a renaming", addonOf("new", a), nil, []record.Entry{a, generated}, "delete delete []"},
		{"anything else does", addonOf("new", a), nil, []record.Entry{a, b, generated}, "keep delete []"},
		{"an addon could not be read", addonOf("app", a), []string{"other"}, []record.Entry{a, b}, "keep delete []"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := &graph.Graph{Addons: []*graph.Addon{tc.addon}, Unread: tc.unread}
			removal, policy := Leftovers(g, setOf(recordOf("app", tc.recorded...)), except(""), nil)[0], PrunePolicy{Prune: true}
			var names []string
			for _, e := range removal.Entries {
				if e.Displaced {
					names = append(names, e.Name)
				}
			}
			expectLines(t, []string{fmt.Sprintf("%s %s %v", DecidePrune(removal, policy).Operation, DecideDisplaced(removal, policy).Operation, names)}, []string{tc.want})
			policy.WholeAddons = true
			if (DecidePrune(removal, policy).Operation == Keep) != (tc.unread != nil) || DecideDisplaced(removal, policy).Operation == Keep {
				t.Error("a yes must allow all but what may have moved to an unread addon")
			}
		})
	}
}
