package apply

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

var settings = ct.InNamespace(ct.ConfigMaps, "settings")

func settingsWith(data string) string { return ct.ConfigMap("settings", data) }
func frozenSettings(data string) string {
	return configMap("settings", "immutable: true, data: {"+data+"}")
}

func installOld(e *env) { e.install(settingsWith("a: old, b: extra")) }

func installWithHelm(e *env) {
	e.CreateAs("helm", ct.ConfigMap("settings, annotations: {meta.helm.sh/release-name: web}", "a: old, b: extra"))
}

func TestDryRunWritesNothingAndAgreesWithExecute(t *testing.T) {
	const (
		marked  = `metadata.annotations[bootstrap/owner]: -> "demo"`
		changed = `data.a: "old" -> "new"`
		both    = changed + `; data.b: "extra" ->`
		shared  = "it existed already, so it is shared and will never be deleted"
	)
	for name, c := range map[string]struct {
		before   func(*env)
		manifest string // the default sets a: new
		options  func(*Object)

		action           event.Action
		fields, planNote string
		drift            bool

		result  event.Result
		note    string
		data    string // the default is map[a:new]
		unowned bool   // the object ends without our owner annotation
	}{
		"create": {action: event.Create, result: event.Created},
		"leave":  {before: func(e *env) { e.install(settingsWith("a: new")) }, result: event.Unchanged},
		"update": {before: installOld, action: event.Update, fields: both, result: event.Configured},
		"a lost record": {
			before: func(e *env) { e.install(settingsWith("a: new")); e.recorded.UID, e.recorded.Hash = "", "" },
			result: event.Unchanged,
		},
		"repair an edit": {
			before: func(e *env) { e.install(settingsWith("a: new")); e.Patch("editor", settings, "data: {a: old}") },
			action: event.Update, fields: changed, drift: true, planNote: "changed by editor",
			result: event.Configured, note: "repaired: changed by editor",
		},
		"repair a deletion": {
			before: func(e *env) { e.install(settingsWith("a: new")); e.Delete(settings) },
			action: event.Create, drift: true, planNote: "deleted outside bootstrap", result: event.Created,
		},
		"create only": {
			before: func(e *env) { e.Create(settingsWith("a: old")) }, options: func(o *Object) { o.Desired.CreateOnly = true },
			result: event.Unchanged, data: "map[a:old]", unowned: true,
		},
		"share": {
			before: func(e *env) { e.Create(settingsWith("a: old, b: extra")) },
			action: event.Update, fields: changed, result: event.Configured, note: shared, data: "map[a:new b:extra]", unowned: true,
		},
		"take over from kubectl": {
			before: func(e *env) { e.CreateAs("kubectl-create", settingsWith("a: old, b: extra")) },
			action: event.Update, fields: both + "; " + marked, result: event.Configured, note: "taken over from kubectl-create; removed data.b",
		},
		"adopt from Helm": {
			before: installWithHelm, options: func(o *Object) { o.Desired.Adopt = true },
			action: event.Update, fields: both + "; " + marked + `; metadata.annotations[meta.helm.sh/release-name]: "web" ->`, planNote: "adopted from Helm (web)",
			result: event.Configured, note: "adopted from Helm (web); removed data.b",
		},
		"hand over to Helm": {
			before: installWithHelm, options: func(o *Object) { o.Policy.Handover = true },
			result: event.Skipped, note: "handed over to Helm (web)", data: "map[a:old b:extra]", unowned: true,
		},
		"recreate": {
			before: func(e *env) { e.install(frozenSettings("a: old")) }, manifest: frozenSettings("a: new"), options: func(o *Object) { o.Desired.Recreate = true },
			action: event.Recreate, fields: changed, planNote: "data can't change", result: event.Configured, note: "recreated, because data can't change",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			if c.before != nil {
				c.before(e)
			}
			object := func() *Object {
				o := e.object(cmp.Or(c.manifest, settingsWith("a: new")))
				if c.options != nil {
					c.options(o)
				}
				return o
			}
			writes := len(e.Writes(""))
			change, err := e.dryRun(object())
			ct.Must(t, err)
			e.ExpectWrites("", writes)
			if change.Action != c.action || describeFields(change.Fields) != c.fields || change.Drift != c.drift || change.Note != c.planNote {
				t.Errorf("the dry run gives %q of %s, with drift %t and the note %q", change.Action, describeFields(change.Fields), change.Drift, change.Note)
			}

			confirmation, err := e.execute(object())
			ct.Must(t, err)
			e.expectResult(confirmation, c.result, c.note)
			e.ExpectField(settings, cmp.Or(c.data, "map[a:new]"), "data")
			if isMarked := e.applier.Owner.Marked(e.Get(settings)); isMarked == c.unowned || confirmation.Entry.Shared != (c.note == shared) {
				t.Errorf("marked: %t; the entry is %+v", isMarked, confirmation.Entry)
			}

			// The confirmed entry settles the next run.
			e.recorded, writes = confirmation.Entry, len(e.Writes(""))
			_, err = e.execute(object())
			ct.Must(t, err)
			e.ExpectWrites("", writes)
		})
	}
}

func TestDryRunAndExecuteFailAlikeAndChangeNothing(t *testing.T) {
	misspelt := configMap("settings", "dta: {a: new}")
	for name, c := range map[string]struct {
		before         func(*env)
		manifest, want string
		adopt          bool
	}{
		"another's object":         {before: installWithHelm, manifest: settingsWith("a: new"), want: "it belongs to Helm (web)"},
		"an immutable field":       {before: func(e *env) { e.install(frozenSettings("a: old")) }, manifest: frozenSettings("a: new"), want: "data can't be changed"},
		"a bad creation":           {before: func(*env) {}, manifest: misspelt, want: "dta: field not declared in schema"},
		"a bad update":             {before: installOld, manifest: misspelt, want: "dta: field not declared in schema"},
		"a bad manifest, adopting": {before: installWithHelm, manifest: misspelt, adopt: true, want: "dta: field not declared in schema"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			c.before(e)
			before := fmt.Sprint(e.Find(settings))
			forPlan, forUp := e.object(c.manifest), e.object(c.manifest)
			forPlan.Desired.Adopt, forUp.Desired.Adopt = c.adopt, c.adopt
			_, planned := e.dryRun(forPlan)
			_, executed := e.execute(forUp)
			for _, err := range []error{planned, executed} {
				if !kube.IsPermanent(err) || !strings.HasPrefix(kube.Describe(err), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			}
			if after := fmt.Sprint(e.Find(settings)); after != before {
				t.Errorf("the object has changed from %s to %s", before, after)
			}
		})
	}
}

func TestDryRunPassesARejectionThatTheRunMayCure(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.WidgetCRD, ct.Widget("other", ""))
	o := e.object(ct.Widget("a", "colour: red"))
	e.Eventually("the kind", func() bool {
		_, err := e.applier.Client.Finder(o.Node.GroupVersionKind())(t.Context())
		return err == nil
	})
	if _, err := e.dryRun(o); !kube.IsSchemaError(err) {
		t.Errorf("with the CRD as it is: %v", err)
	}
	if preview, err := e.applier.DryRun(t.Context(), o, plan.Writes{AfterHooks: sets.New(o.Node)}); err != nil || preview.Change.Action != event.Create || preview.Unchecked == "" {
		t.Errorf("after a hook that may change the CRD: %+v, %v", preview, err)
	}
}

func TestDryRunCreatesAnObjectWhoseCRDTheRunBrings(t *testing.T) {
	e := newEnv(t)
	o := e.object(ct.Widget("a", ""))
	for _, n := range e.Graph(e.Stack("app", ct.WidgetCRD, ct.Widget("a", ""))).Nodes() {
		if n.ID.Kind == "Widget" {
			o.Node = n
		}
	}
	if change, err := e.dryRun(o); err != nil || change.Action != event.Create || change.Note != "" {
		t.Fatalf("got %+v, %v", change, err)
	}
}

func TestTerminatingObjectIsAwaitedAndThenCreated(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.ConfigMap("settings, finalizers: [a.test/hold]", "a: old"))
	e.StartDeleting(settings)
	if change, err := e.dryRun(e.object(settingsWith("a: new"))); err != nil || change.Action != event.Create {
		t.Fatalf("the dry run gives %+v, %v", change, err)
	}
	o := e.object(settingsWith("a: new"))
	if _, err := e.attempt(o, ""); !errors.Is(err, TerminatingError{e.Find(settings).GetUID()}) {
		t.Fatalf("got %v", err)
	}
	e.ExpectWrites("", 0)
	e.Patch("someone", settings, "metadata: {finalizers: null}")
	confirmation, err := e.execute(o)
	ct.Must(t, err)
	e.expectResult(confirmation, event.Created, "")
}

func TestStaleDefaultIsClearedForANewStrategy(t *testing.T) {
	e := newEnv(t)
	ref, recreating := ct.InNamespace(ct.Deployments, "web"), ct.Workload("Deployment", "web", "web", "", "replicas: 0, strategy: {type: Recreate}")
	e.install(ct.Workload("Deployment", "web", "web", "", "replicas: 0"))
	change, err := e.dryRun(e.object(recreating))
	if got := describeFields(change.Fields); err != nil || got != `spec.strategy.rollingUpdate.maxSurge: "25%" ->; spec.strategy.rollingUpdate.maxUnavailable: "25%" ->; spec.strategy.type: "RollingUpdate" -> "Recreate"` {
		t.Fatalf("the dry run gives %s, %v", got, err)
	}
	e.install(recreating)
	e.ExpectField(ref, "map[type:Recreate]", "spec", "strategy")
	for _, entry := range e.Get(ref).GetManagedFields() {
		if entry.Manager == e.applier.Owner.Manager() && entry.Operation != "Apply" {
			t.Fatalf("the patch has left the entry %v", entry)
		}
	}
}

// knownAbsent prepares an object that the snapshot has seen to be absent.
func (e *env) knownAbsent(document string) *Object {
	o := e.object(document)
	o.Snapshot.Known = true
	return o
}

func TestObjectKnownToBeAbsentIsCreatedInOneRequest(t *testing.T) {
	e := newEnv(t)
	o := e.knownAbsent(settingsWith("a: new"))
	before := len(e.Proxy.Requests())
	o.RecheckSnapshot(t.Context(), e.resource(o))
	confirmation, err := e.attempt(o, "")
	ct.Must(t, err)
	e.expectResult(confirmation, event.Created, "")
	e.ExpectField(settings, string(confirmation.Entry.UID), "metadata", "uid")
	if requests := e.Proxy.Requests()[before:]; len(requests) != 1 {
		t.Fatalf("the requests are %v", requests)
	}
}

func TestCreationWithNoReadSparesAnObjectMadeMeanwhile(t *testing.T) {
	e := newEnv(t)
	o := e.knownAbsent(settingsWith("a: new"))
	installWithHelm(e)
	version := e.Get(settings).GetResourceVersion()
	if _, err := e.attempt(o, ""); !errors.Is(err, ErrReadFirst) {
		t.Fatalf("the first attempt gives %v", err)
	}
	if _, err := e.attempt(o, ""); err == nil || !strings.Contains(err.Error(), "it belongs to Helm") {
		t.Fatalf("the second attempt gives %v", err)
	}
	e.ExpectField(settings, version, "metadata", "resourceVersion")
}

func TestResultSurvivesALostReply(t *testing.T) {
	for name, c := range map[string]struct {
		object func(*env) *Object
		want   event.Result
	}{
		"creation":        {func(e *env) *Object { return e.object(settingsWith("a: new")) }, event.Created},
		"unread creation": {func(e *env) *Object { return e.knownAbsent(settingsWith("a: new")) }, event.Created},
		"create only":     {func(e *env) *Object { o := e.object(settingsWith("a: new")); o.Desired.CreateOnly = true; return o }, event.Created},
		"update":          {func(e *env) *Object { installOld(e); return e.object(settingsWith("a: new")) }, event.Configured},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			o := c.object(e)
			repair := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
				if r.IsWrite {
					next.ServeHTTP(httptest.NewRecorder(), req)
					panic(http.ErrAbortHandler)
				}
				next.ServeHTTP(w, req)
			})
			if _, err := e.attempt(o, ""); err == nil || kube.IsPermanent(err) {
				t.Fatalf("the first attempt gives %v", err)
			}
			e.ExpectField(settings, "map[a:new]", "data")
			repair()
			confirmation, err := e.attempt(o, "")
			ct.Must(t, err)
			e.expectResult(confirmation, c.want, "")
		})
	}
}

func TestMetadataAloneShowsWhetherAnObjectWasTouched(t *testing.T) {
	e := newEnv(t)
	installOld(e)
	expectReason := func(want plan.Reason) {
		t.Helper()
		o := e.object(settingsWith("a: old, b: extra"))
		metadata, err := e.resource(o).GetMetadata(t.Context(), e.Name, "settings")
		ct.Must(t, err)
		o.Snapshot.Known, o.Snapshot.Metadata = true, metadata
		if live, err := e.applier.ObserveSnapshot(t.Context(), o); err != nil || o.Decide(live).Reason != want {
			t.Fatalf("got %+v, %v; want %q", o.Decide(live), err, want)
		}
	}
	expectReason(plan.AsRecorded)
	e.Patch("editor", settings, "data: {b: null}")
	expectReason(plan.Touched)
}

func TestImpliedNamespaceIsLeftByAUserWhoMayNotReadIt(t *testing.T) {
	e := newEnv(t)
	client, err := kube.NewClient(e.UserConfig("$N"), kube.Hooks{})
	ct.Must(t, err)
	defer client.Close()
	e.applier.Client = client
	o := e.object(ct.Namespace("$N"))
	o.Desired.Implied = true
	confirmation, err := e.attempt(o, "")
	if err != nil || confirmation.Result != event.Unchanged || confirmation.Entry.UID != "" {
		t.Fatalf("got %+v, %v", confirmation, err)
	}
}

func TestDeleteSparesAnObjectThatHasTakenTheName(t *testing.T) {
	e := newEnv(t)
	installOld(e)
	resource, id := e.resource(e.object(settingsWith(""))), e.ID(manifest.ConfigMap, "settings")
	for range 2 { // The second deletion finds nothing, which is no error.
		ct.Must(t, Delete(t.Context(), resource, id, e.recorded.UID))
		e.ExpectGone(settings)
	}
	e.Create(settingsWith("a: theirs"))
	ct.Must(t, Delete(t.Context(), resource, id, e.recorded.UID))
	e.ExpectField(settings, "theirs", "data", "a")
}
