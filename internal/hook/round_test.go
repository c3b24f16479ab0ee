package hook

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/snapshot"
)

// offlineChart builds an addon with no cluster. The manifests are its chart's templates.
func offlineChart(t *testing.T, release graph.Release, documents ...string) *graph.Addon {
	t.Helper()
	objects, err := manifest.Parse("app.yml", []byte(strings.Join(documents, "\n---\n")))
	ct.Must(t, err)
	for _, o := range objects {
		o.Origin = manifest.ChartTemplate
	}
	g, err := graph.Build([]*graph.Stack{{Name: "app", Namespace: "ns", Objects: objects, Release: &release}}, graph.Discovery{}, nil)
	ct.Must(t, err)
	return g.Addons[0]
}

func TestOnlyTheSameInputsAndCountAndPhaseAreTheSameRound(t *testing.T) {
	idsOf := func(inputs string, rounds int) (pre, post string) {
		release := install
		release.Inputs = inputs
		addon := offlineChart(t, release, ct.Job(hookNamed("both", "pre-install,post-install", 0), "job", ""))
		round := NewRound(addon, record.Chart{Rounds: rounds})
		if _, changed := addon.PreHooks[0].GetAnnotations()[plan.RoundAnnotation]; changed {
			t.Error("NewRound has changed the graph's manifest")
		}
		return round.Pre[0].Desired.GetAnnotations()[plan.RoundAnnotation], round.Post[0].Desired.GetAnnotations()[plan.RoundAnnotation]
	}
	first, post := idsOf("a", 0)
	again, _ := idsOf("a", 0)
	otherInputs, _ := idsOf("b", 0)
	nextRound, _ := idsOf("a", 1)
	if first != again || slices.Contains([]string{"", post, otherInputs, nextRound}, first) {
		t.Errorf("the round %q is %q again, %q after the objects, %q with other inputs and %q next time", first, again, post, otherInputs, nextRound)
	}
}

func TestDecideGoesByTheSnapshotOfTheChartsObjects(t *testing.T) {
	ownedBy := func(config string) snapshot.Entry {
		return snapshot.Entry{Known: true, Metadata: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{plan.OwnerAnnotation: config}}}}
	}
	settings, absent, written := ct.ConfigMap("settings", ""), snapshot.Entry{Known: true}, &record.Entry{UID: "uid"}
	for _, c := range []struct {
		name           string
		object         string
		outsideChart   bool
		recorded       *record.Entry
		seen           snapshot.Entry
		want           plan.Reason
		keepsFirstCopy bool
	}{
		{name: "the object exists", object: settings, recorded: written, seen: ownedBy("demo"), want: plan.InputsUnchanged, keepsFirstCopy: true},
		{name: "the object is another's", object: settings, recorded: written, seen: ownedBy("other"), want: plan.HandedOver, keepsFirstCopy: true},
		{name: "a recorded object is gone", object: settings, recorded: written, seen: absent, want: plan.ObjectMissing},
		{name: "an object that was never recorded is absent", object: settings, seen: absent, want: plan.InputsUnchanged},
		{name: "the object could not be read", object: settings, recorded: written, want: plan.InputsUnchanged},
		{name: "an object from outside the chart is gone", object: settings, outsideChart: true, recorded: written, seen: absent, want: plan.InputsUnchanged},
		{name: "a completed Job is gone", object: ct.Job("once", "job", ""), recorded: &record.Entry{Completed: "addon hash"}, seen: absent, want: plan.InputsUnchanged},
	} {
		t.Run(c.name, func(t *testing.T) {
			addon := offlineChart(t, install, c.object, ct.ConfigMap(hookNamed("password", "pre-install", 0), ""))
			n, rec, policy := addon.Nodes[0], record.New("demo", "app"), plan.Policy{Owner: demo, Handover: true}
			if c.outsideChart {
				n.Origin = manifest.Inline
			}
			if rec.Chart.Inputs = install.Inputs; c.recorded != nil {
				rec.Entries[n.ID] = *c.recorded
			}
			o := &apply.Object{Node: n, Desired: payload.Prepare(n.Object), Recorded: rec.Entries[n.ID], Policy: policy, Snapshot: c.seen}
			o.Desired.AddonHash = "addon hash"

			round := NewRound(addon, rec.Chart)
			round.Decide(rec, []*apply.Object{o}, policy)
			if round.Decision.Reason != c.want || round.Pre[0].Desired.CreateOnly != c.keepsFirstCopy || round.Precedes(n) != (c.want == plan.ObjectMissing) {
				t.Errorf("the decision is %+v, the hook is create-only: %t, and it precedes the object: %t", round.Decision, round.Pre[0].Desired.CreateOnly, round.Precedes(n))
			}
		})
	}
}

func TestRecordIntent(t *testing.T) {
	const either = "pre-install,pre-upgrade"
	documents := []string{
		ct.ConfigMap(hookNamed("stays", either, 0), ""),
		ct.ConfigMap(hookNamed("goes", either, 0, "hook-succeeded"), ""),
		ct.ConfigMap(hookNamed("twin", either, 0), ""), ct.ConfigMap("twin", ""),
		ct.ConfigMap(hookNamed("last", "post-delete", 0), ""),
	}
	hooks, postDelete := []string{"goes", "stays (hook)"}, []manifest.Phase{manifest.PostDelete}
	for _, c := range []struct {
		name    string
		addon   *graph.Addon
		inputs  string // as recorded
		want    record.Chart
		entries []string
	}{
		{"an install counts as not installed", offlineChart(t, install, documents...), "old", record.Chart{Rounds: 2, DeleteHooks: postDelete}, hooks},
		{"an upgrade stays installed, and loses its inputs", offlineChart(t, upgrade, documents...), "old", record.Chart{Installed: true, Rounds: 2, DeleteHooks: postDelete}, hooks},
		{"with no round only the delete hooks are noted", offlineChart(t, upgrade, documents...), "inputs",
			record.Chart{Installed: true, Rounds: 2, Inputs: "inputs", DeleteHooks: postDelete}, nil},
		{"an addon with no chart forgets its former chart", &graph.Addon{Stack: &graph.Stack{}}, "old", record.Chart{}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			rec := record.New("demo", "app")
			rec.Chart = record.Chart{Installed: true, Rounds: 2, Inputs: c.inputs, DeleteHooks: []manifest.Phase{manifest.PreDelete}}
			round := NewRound(c.addon, rec.Chart)
			round.Decide(rec, nil, plan.Policy{Owner: demo})
			round.RecordIntent(rec)
			if !round.Runs() {
				round.RecordSuccess(rec) // It must change nothing.
			}
			if !reflect.DeepEqual(rec.Chart, c.want) || !slices.Equal(entriesOf(rec), c.entries) {
				t.Errorf("the record has %+v and %q, want %+v and %q", rec.Chart, entriesOf(rec), c.want, c.entries)
			}
		})
	}
}
