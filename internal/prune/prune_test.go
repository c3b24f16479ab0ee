package prune

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

func TestMain(m *testing.M) { ct.Main(m) }

var (
	demo   = plan.Owner{Name: "demo"}
	widget = schema.GroupKind{Group: "$N.test", Kind: "Widget"}
)

// env is a cluster and the records of the config "demo".
type env struct {
	*runtest.Env
	records record.Set
	state   *runtest.MemoryState
}

func newEnv(t *testing.T) env { return env{runtest.New(t), record.Set{}, &runtest.MemoryState{}} }

// install creates objects with the config's owner annotation, and records them for an addon. It bypasses the proxy.
func (e env) install(addon string, documents ...string) *record.Record {
	e.T.Helper()
	e.Create(documents...)
	rec := e.records.Ensure(demo.Name, addon)
	err := e.NewApplier(e.Cluster.Config, "").Each(documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, plan.OwnerAnnotation, demo.Name)
		live, err := client.Patch(e.T.Context(), object.GetName(), types.MergePatchType, mark, metav1.PatchOptions{})
		if err == nil {
			rec.Entries[manifest.IDOf(live)] = record.Entry{ID: manifest.IDOf(live), UID: live.GetUID()}
		}
		return err
	})
	ct.Must(e.T, err)
	return rec
}

func (e env) editEntry(rec *record.Record, kind schema.GroupKind, name string, edit func(*record.Entry)) {
	entry := rec.Entries[e.ID(kind, name)]
	edit(&entry)
	rec.Entries[entry.ID] = entry
}

// remover gives the Remover of a `down` of every addon.
func (e env) remover(purge bool) *Remover {
	removals := plan.Requested(e.records, func(string) bool { return true }, purge)
	return &Remover{
		Runner: e.Runner, Applier: &apply.Applier{Client: e.Runner.Client, Owner: demo}, State: e.state, Removals: removals,
		Policy: plan.DeletionPolicy{Owner: demo, Purge: purge, Staying: plan.Staying(e.records, removals)}, Summary: &event.Summary{},
	}
}

// start removes and commits in the background. The function that it gives waits for the end,
// and compares each addon's outcome, as "NAME STATE COUNTS".
func (e env) start(ctx context.Context, r *Remover) (expect func(outcomes ...string)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.Start()
		r.Remove(ctx)
		r.Commit(ctx)
	}()
	e.T.Cleanup(func() { <-done })
	return func(want ...string) {
		e.T.Helper()
		<-done
		var got []string
		for _, o := range r.Summary.Addons {
			got = append(got, fmt.Sprint(o.Addon, " ", o.State, " ", o.Counts))
			for _, f := range o.Failures {
				e.T.Logf("%s: %v", o.Addon, &f)
			}
		}
		e.ExpectLines("the outcomes", got, want...)
	}
}

func (e env) expectRemoval(r *Remover, outcomes ...string) {
	e.T.Helper()
	e.start(e.T.Context(), r)(outcomes...)
}

// expectRecord compares the names of an addon's saved entries, with " (kept)" after each that is kept.
func (e env) expectRecord(addon string, want ...string) {
	e.T.Helper()
	saved := e.state.Load()[addon]
	if saved == nil {
		e.T.Fatalf("the record of %s was never saved", addon)
	}
	var got []string
	for _, entry := range saved.Sorted() {
		if entry.Kept {
			entry.Name += " (kept)"
		}
		got = append(got, entry.Name)
	}
	e.ExpectLines("the record of "+addon, got, want...)
}

func TestAPurgeDeletesStageByStage(t *testing.T) {
	e := newEnv(t)
	e.install("app", ct.Namespace("$N-app"), ct.Claim("data", ""), ct.ConfigMap("settings", ""), ct.Deployment("web", "web"),
		ct.Webhook("$N", "unused.test", "things", ""), ct.WidgetCRD, ct.Widget("one", ""))
	expect := e.start(t.Context(), e.remover(true))

	// The namespace controller takes seconds over even an empty Namespace, so the test stands in for it.
	namespace := ct.InCluster(ct.Namespaces, "$N-app")
	e.Eventually("the Namespace's deletion", func() bool { live := e.Find(namespace); return live == nil || live.GetDeletionTimestamp() != nil })
	_, _ = e.Typed.CoreV1().Namespaces().Finalize(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Expand(namespace.Name)}}, metav1.UpdateOptions{})

	expect("app removed map[deleted:7]")
	e.ExpectLines("the writes", e.WriteLog(), "delete widgets/one", "delete customresourcedefinitions/widgets.$N.test", "delete validatingwebhookconfigurations/$N",
		"delete deployments/web", "delete configmaps/settings", "delete persistentvolumeclaims/data", "delete namespaces/$N-app")
	e.ExpectGone(namespace, ct.InNamespace(ct.Claims, "data"))
	e.expectRecord("app")
}

func TestCustomObjectsGoFirstThenDependentsAndTheCNILast(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.WidgetCRD)
	e.editEntry(e.install("cni", ct.Deployment("network", "network")), manifest.Deployment, "network", func(entry *record.Entry) { entry.CNI = true })
	e.install("operator", ct.Deployment("operator", "operator"), ct.Widget("one", ""))
	e.install("web", ct.ConfigMap("web", "")).DependsOn = []string{"operator"}

	e.expectRemoval(e.remover(false), "cni removed map[deleted:1]", "operator removed map[deleted:2]", "web removed map[deleted:1]")
	e.ExpectLines("the writes", e.WriteLog(), "delete widgets/one", "delete configmaps/web", "delete deployments/operator", "delete deployments/network")
}

func TestKeptObjectsStayRecordedAndSkippedOnesDoNot(t *testing.T) {
	e := newEnv(t)
	rec := e.install("app", ct.Claim("data", ""), ct.ConfigMap("precious, annotations: {helm.sh/resource-policy: keep}", ""),
		ct.ConfigMap("gone", ""), ct.ConfigMap("moved", ""), ct.ConfigMap("ours", ""), ct.ConfigMap("replaced", ""), ct.ConfigMap("shared", ""))
	e.editEntry(rec, manifest.ConfigMap, "shared", func(entry *record.Entry) { entry.Shared = true })
	e.Delete(ct.InNamespace(ct.ConfigMaps, "gone"))
	e.Delete(ct.InNamespace(ct.ConfigMaps, "replaced"))
	e.Create(ct.ConfigMap("replaced", ""))
	r, moved := e.remover(false), e.ID(manifest.ConfigMap, "moved")
	r.Removals[0].Moved = []manifest.ID{moved}
	r.Removals[0].Entries = slices.DeleteFunc(r.Removals[0].Entries, func(entry record.Entry) bool { return entry.ID == moved })

	e.expectRemoval(r, "app removed map[deleted:1 kept:2 skipped:2]")
	e.ExpectLines("the writes", e.WriteLog(), "delete configmaps/ours")
	e.expectRecord("app", "precious (kept)", "data (kept)")
	var reported []string
	for _, object := range e.Events.Of(event.TypeObject) {
		reported = append(reported, fmt.Sprintf("%s %s: %s", object.Object.Name, object.Result, object.Message))
	}
	e.ExpectLines("the events", slices.Sorted(slices.Values(reported)),
		"data kept: it may hold data; `bootstrap down --purge app` deletes it", "ours deleted: ", "precious kept: it is marked helm.sh/resource-policy: keep",
		"replaced skipped: it is not the object that this config wrote", "shared skipped: this config did not create it")

	e.expectRemoval(e.remover(true), "app removed map[deleted:2]")
	e.expectRecord("app")
}

func TestAnObjectOfAKindThatIsGoneIsForgotten(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.CRD("Gadget", "gadgets", "Namespaced")) // Another kind of the same group must not count.
	id := e.ID(widget, "one")
	e.records.Ensure(demo.Name, "app").Entries[id] = record.Entry{ID: id, UID: "uid"}

	e.expectRemoval(e.remover(false), "app removed map[]")
	e.expectRecord("app")
}

func TestAKindThatDiscoveryOmitsIsNotTakenForGone(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.WidgetCRD)
	e.install("app", ct.Widget("one", ""))
	reveal := e.Proxy.HideKind(e.Expand(widget.Group), widget.Kind)
	r := e.remover(false)

	finding, err := Decide(t.Context(), e.Runner.Client, r.Removals[0], r.Removals[0].Entries[0], r.Policy)
	if err == nil || kube.IsPermanent(err) || !strings.HasPrefix(err.Error(), e.Expand("CustomResourceDefinition widgets.$N.test exists, but ")) {
		t.Fatalf("got %+v and %v, want a transient error that names the CRD", finding.Decision, err)
	}
	reveal()
	e.expectRemoval(r, "app removed map[deleted:1]")
}

func TestAHeldFinalizerHoldsBackLaterStagesButNotItsOwn(t *testing.T) {
	e := newEnv(t)
	e.install("app", ct.ConfigMap("held, finalizers: [example.test/hold]", ""), ct.ConfigMap("sibling", ""), ct.Claim("data", ""))
	expect := e.start(t.Context(), e.remover(true))

	e.Eventually("a report that names the finalizer", func() bool {
		return slices.ContainsFunc(e.Events.Of(event.TypeWaiting), func(w event.Event) bool { return strings.Contains(w.Reason, "example.test/hold") })
	})
	e.ExpectLines("the writes", slices.Sorted(slices.Values(e.WriteLog())), "delete configmaps/held", "delete configmaps/sibling")
	e.Patch("operator", ct.InNamespace(ct.ConfigMaps, "held"), "metadata: {finalizers: null}")
	expect("app removed map[deleted:3]")
}

func TestAnInterruptedRemovalIsSafeToRerunFrom(t *testing.T) {
	e := newEnv(t)
	rec := e.install("app", ct.Deployment("web", "web"), ct.ConfigMap("held, finalizers: [example.test/hold]", ""))
	rec.Chart = record.Chart{Installed: true, Rounds: 1, Inputs: "inputs"}
	e.editEntry(rec, manifest.ConfigMap, "held", func(entry *record.Entry) { entry.Completed = "addon hash" })
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	expect := e.start(ctx, e.remover(false))

	e.Eventually("the second deletion", func() bool { return len(e.WriteLog()) == 2 })
	if saved := e.state.Load()["app"]; saved.Chart.Installed || saved.Chart.Inputs != "" || saved.Chart.Rounds != 2 || saved.Sorted()[0].Completed != "" {
		t.Errorf("a kill would leave %+v with %+v, as if nothing had been deleted", saved.Chart, saved.Sorted())
	}
	interrupt()
	expect("app interrupted map[deleted:1]")
	e.expectRecord("app", "held")
}

func TestARefusedDeletionFailsItsAddonAndBlocksItsDependencies(t *testing.T) {
	e := newEnv(t)
	e.install("base", ct.ConfigMap("base", ""))
	e.install("web", ct.ConfigMap("web", "")).DependsOn = []string{"base"}
	ct.Must(t, e.Runner.Client.Ready(t.Context())) // Until it has seen the server ready, the client doubts a 403 and asks again.
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "delete" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, req)
	})
	r := e.remover(false)

	e.expectRemoval(r, "base blocked map[]", "web failed map[]")
	e.ExpectLines("the writes", e.WriteLog(), "delete configmaps/web")
	e.ExpectLines("the failure's object", []string{fmt.Sprint(r.Summary.Addons[1].Failures[0].Object)}, "ConfigMap $N/web")
	e.expectRecord("web", "web")
}

func TestADeletionWhoseReplyIsLostIsStillReported(t *testing.T) {
	e := newEnv(t)
	e.install("app", ct.ConfigMap("settings", ""))
	var lost atomic.Bool
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "delete" && !lost.Swap(true) {
			next.ServeHTTP(httptest.NewRecorder(), req)
			http.Error(w, "the reply is lost", http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, req)
	})
	e.expectRemoval(e.remover(false), "app removed map[deleted:1]")
	e.ExpectWrites("configmaps", 2)
}

func TestNothingIsDeletedOnceTheLeaseIsLost(t *testing.T) {
	e := newEnv(t)
	e.install("app", ct.ConfigMap("settings", ""))
	e.state.LeaseErr = &event.Failure{Message: "the Lease is lost"}
	e.expectRemoval(e.remover(false), "app failed map[]")
	e.ExpectWrites("", 0)
}

func TestDeleteHooks(t *testing.T) {
	const noHooks = "`bootstrap down --no-hooks app` removes it without them"
	pre, post := ct.ServiceAccount("pre, annotations: {helm.sh/hook: pre-delete}"), ct.ServiceAccount("post, annotations: {helm.sh/hook: post-delete}")
	both := []manifest.Phase{manifest.PreDelete, manifest.PostDelete}
	for _, c := range []struct {
		name          string
		hooks         []string
		renderErr     error
		due, stillDue []manifest.Phase
		outcome       string
		writes        []string // of hooks and ordinary objects, up to the deletion of what the hooks left
		advice        string
		warnings      int
	}{
		{name: "they run before and after the objects", hooks: []string{pre, post}, due: both, outcome: "app removed map[deleted:3]",
			writes: []string{"write serviceaccounts/pre", "delete configmaps/settings", "write serviceaccounts/post"}},
		{name: "a phase that has run does not run again", hooks: []string{pre, post}, due: both[1:], outcome: "app removed map[deleted:2]",
			writes: []string{"delete configmaps/settings", "write serviceaccounts/post"}},
		{name: "a failed hook stops the removal", hooks: []string{ct.Job("pre, annotations: {helm.sh/hook: pre-delete}", testcluster.ImageFailing, "")},
			due: both, stillDue: both, outcome: "app failed map[]", writes: []string{"write jobs/pre"}, advice: noHooks},
		{name: "hooks that fail to render stop the removal", renderErr: errors.New("bad template"), due: both, stillDue: both, outcome: "app failed map[]", advice: noHooks},
		{name: "hooks whose chart is gone get a warning", due: both, stillDue: both, outcome: "app removed map[deleted:1]", writes: []string{"delete configmaps/settings"}, warnings: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newEnv(t)
			e.install("app", ct.ConfigMap("settings", "")).Chart = record.Chart{Installed: true, DeleteHooks: slices.Clone(c.due)}
			hooks := DeleteHooks{Err: c.renderErr}
			if c.hooks != nil {
				hooks.Graph = e.Graph(e.Chart("app", graph.Release{Pre: manifest.PreDelete, Post: manifest.PostDelete}, c.hooks...))
			}
			r := e.remover(false)
			r.DeleteHooks = map[string]DeleteHooks{"app": hooks}

			e.expectRemoval(r, c.outcome)
			writes := e.WriteLog()
			for len(writes) > 0 && strings.HasPrefix(writes[len(writes)-1], "delete serviceaccounts/") {
				writes = writes[:len(writes)-1]
			}
			e.ExpectLines("the writes", writes, c.writes...)
			e.ExpectGone(ct.InNamespace(ct.ServiceAccounts, "pre"), ct.InNamespace(ct.ServiceAccounts, "post"))
			if got := e.state.Load()["app"].Chart.DeleteHooks; !slices.Equal(got, c.stillDue) {
				t.Errorf("the record has the phases %v yet to run, want %v", got, c.stillDue)
			}
			if failures := r.Summary.Addons[0].Failures; c.advice != "" && !strings.HasSuffix(failures[0].Advice, c.advice) {
				t.Errorf("the advice is %q, want it to end in %q", failures[0].Advice, c.advice)
			}
			if got := e.Events.Messages(event.TypeWarning); len(got) != c.warnings {
				t.Errorf("the warnings are %q, want %d", got, c.warnings)
			}
		})
	}
}
