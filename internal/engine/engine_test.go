package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
)

func TestObjectsAreWrittenAfterWhatTheyDependOnInAnyAddon(t *testing.T) {
	e := newEnv(t)
	result := e.prepare(
		e.Stack("app", ct.Widget("one, namespace: $N-app", "size: 1"), ct.Namespace("$N-app")),
		e.Stack("kinds", ct.WidgetCRD),
	).run()

	e.expectOutcomes(result, "app ready map[created:2]", "kinds ready map[created:1]")
	e.ExpectOrder("patch", "customresourcedefinitions", "widgets")
	e.ExpectOrder("patch", "namespaces", "widgets")
	e.ExpectLines("the retries", e.Events.Messages(event.TypeRetry))
	e.ExpectLines("the recorded dependencies", e.state.Load()["app"].DependsOn, "kinds")
	uid := e.Get(ct.Ref{Resource: ct.Widgets, Namespace: "$N-app", Name: "one"}).GetUID()
	if !result.ConfirmedUIDs.Has(uid) || len(result.ConfirmedIDs) != 3 {
		t.Errorf("the result confirms %v with the UIDs %v, want three objects with %s", result.ConfirmedIDs, result.ConfirmedUIDs, uid)
	}
}

func TestANeededAddonIsAwaitedEvenInARunThatDoesNotWait(t *testing.T) {
	e := newEnv(t)
	startPods := e.Cluster.HoldImage(e.Expand("$N-db"))
	app := e.Stack("app", ct.Deployment("web", testcluster.ImageMissing))
	app.Needs = []string{"db"}
	x := e.prepare(app, e.Stack("db", ct.Deployment("db", "$N-db")))
	x.engine.AwaitReadiness = false
	await := x.start(t.Context())

	e.Eventually("a report of the wait", func() bool {
		return slices.ContainsFunc(e.Events.Of(event.TypeWaiting), func(w event.Event) bool { return w.Wait == "addon db to be ready" })
	})
	e.awaitWrite("write deployments/db")
	e.ExpectWrites("", 1)
	startPods()
	e.expectOutcomes(await(), "app applied map[created:1]", "db ready map[created:1]")
}

func TestHooksRunBeforeAndAfterTheObjectsAndOnlyOnce(t *testing.T) {
	e := newEnv(t)
	chart := e.Chart("app", graph.Release{Inputs: "inputs", Pre: manifest.PreInstall, Post: manifest.PostInstall},
		ct.ConfigMap("after, annotations: {helm.sh/hook: post-install}", ""),
		ct.ConfigMap("settings", ""),
		ct.ConfigMap("before, annotations: {helm.sh/hook: pre-install}", ""))
	e.expectOutcomes(e.prepare(chart).run(), "app ready map[created:1]")
	e.expectOutcomes(e.prepare(chart).run(), "app ready map[unchanged:1]")
	e.ExpectLines("the writes", e.WriteLog(), "write configmaps/before", "write configmaps/settings", "write configmaps/after")
}

func TestATransientFaultIsRetriedWithFreshDiscoveryAndResendsNothingElse(t *testing.T) {
	e := newEnv(t)
	var tries atomic.Int32
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "flaky" && tries.Add(1) <= 2 {
			http.Error(w, "try later", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, req)
	})
	result := e.prepare(e.Stack("app", ct.ConfigMap("flaky", ""), ct.ConfigMap("steady", ""))).run()
	e.expectOutcomes(result, "app ready map[created:2]")

	var flaky, steady []string
	for _, r := range e.Proxy.Requests() {
		switch {
		case r.Name == "steady":
			steady = append(steady, r.Verb)
		case r.Name == "flaky" && r.IsWrite:
			flaky = append(flaky, "write")
		case r.IsDiscovery && r.Path == "/apis":
			flaky = append(flaky, "discovery")
		}
	}
	e.ExpectLines("the requests for the failing object", flaky, "discovery", "write", "discovery", "write", "discovery", "write")
	e.ExpectLines("the requests for the confirmed object", steady, "get", "patch")
	if retries := e.Events.Messages(event.TypeRetry); len(retries) != 2 || !strings.HasPrefix(retries[0], e.Expand("ConfigMap $N/flaky: ")) {
		t.Errorf("the retries are %q, want two that name the object", retries)
	}
}

func TestAPermanentFailureBlocksDependentsAndSparesOthers(t *testing.T) {
	e := newEnv(t)
	needy := e.Stack("needy", ct.ConfigMap("needy", ""))
	needy.Needs = []string{"broken"}
	result := e.prepare(
		e.Stack("broken", ct.ConfigMap("sound", ""), ct.Namespace("$N-bad, labels: {a: 'not a label value'}")),
		e.Stack("bystander", ct.ConfigMap("bystander", "")),
		e.Stack("inside", ct.ConfigMap("inside, namespace: $N-bad", "")),
		needy,
	).run()

	e.expectOutcomes(result, "broken failed map[created:1]", "bystander ready map[created:1]", "inside blocked map[]", "needy blocked map[]")
	e.ExpectLines("the writes", slices.Sorted(slices.Values(e.WriteLog())), "write configmaps/bystander", "write configmaps/sound", "write namespaces/$N-bad")
	cause := result.Summary.Addons[0].Failures[0]
	e.ExpectLines("the failures", []string{
		fmt.Sprint(cause.Position, " ", cause.Object, " ", cause.Field), result.Summary.Addons[2].Failures[0].Message, result.Summary.Addons[3].Failures[0].Message,
	}, "broken.yml:3 Namespace $N-bad metadata.labels",
		"it waits for Namespace $N-bad, but addon broken has failed", "it waits for addon broken to be ready, but addon broken has failed")
	e.expectRecord("broken", "sound confirmed", "$N-bad intended")
}

func TestAnAddonThatRunsOutOfTimeSaysWhatItWaitedFor(t *testing.T) {
	e := newEnv(t)
	stuck := e.Stack("stuck", ct.ConfigMap("settings, namespace: $N-missing", ""))
	stuck.Timeout = 2 * time.Second
	result := e.prepare(stuck).run()

	e.expectOutcomes(result, "stuck failed map[]")
	if f := result.Summary.Addons[0].Failures[0]; !strings.Contains(f.Message, e.Expand("$N-missing")) {
		t.Errorf("the failure is %v, want one that names the missing namespace", &f)
	}
}

func TestIntentIsRecordedBeforeTheWrite(t *testing.T) {
	e := newEnv(t)
	e.prepare(e.Stack("app", ct.ConfigMap("changed", "a: old"))).run()
	e.expectRecord("app", "changed confirmed")

	release := e.HoldWrites("configmaps")
	await := e.prepare(e.Stack("app", ct.ConfigMap("changed", "a: new"), ct.ConfigMap("new", ""))).start(t.Context())
	e.awaitWrite("write configmaps/new")
	e.expectRecord("app", "changed intended", "new intended")
	release()
	e.expectOutcomes(await(), "app ready map[configured:1 created:1]")
	e.expectRecord("app", "changed confirmed", "new confirmed")
}

func TestAnInterruptedAddonRecordsWhatItHasConfirmed(t *testing.T) {
	e := newEnv(t)
	e.Hold(writesTo("slow"))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	await := e.prepare(e.Stack("app", ct.ConfigMap("quick", ""), ct.ConfigMap("slow", ""))).start(ctx)
	e.Eventually("the first confirmation", func() bool { return len(e.Events.Of(event.TypeObject)) == 1 })
	interrupt()

	e.expectOutcomes(await(), "app interrupted map[created:1]")
	e.expectRecord("app", "quick confirmed", "slow intended")
}

func TestAnObjectThatMovesLosesItsHashInTheOldRecord(t *testing.T) {
	e := newEnv(t)
	e.prepare(e.Stack("old", ct.ConfigMap("moves", "a: old"), ct.ConfigMap("stays", ""))).run()
	e.expectOutcomes(e.prepare(e.Stack("new", ct.ConfigMap("moves", "a: new"))).run(), "new ready map[configured:1]")
	e.expectRecord("old", "moves intended", "stays confirmed")
}

func TestOnlyAJobThatCompletesIsRecordedAsCompleted(t *testing.T) {
	e := newEnv(t)
	result := e.prepare(e.Stack("bad", ct.Job("bad", testcluster.ImageFailing, "")), e.Stack("good", ct.Job("good", "job", ""))).run()
	e.expectOutcomes(result, "bad failed map[created:1]", "good ready map[created:1]")
	e.ExpectLines("the completions", []string{e.saved("bad", e.ID(manifest.Job, "bad")).Completed, e.saved("good", e.ID(manifest.Job, "good")).Completed}, "", "addon hash")
}

func TestAnImmutableFieldLeadsToANewDecision(t *testing.T) {
	e := newEnv(t)
	frozen := func(value string) *graph.Stack {
		return e.Stack("app", ct.Object("v1", "ConfigMap", "frozen", "immutable: true, data: {a: "+value+"}"))
	}
	e.prepare(frozen("old")).run()
	e.expectOutcomes(e.prepare(frozen("new")).run(), "app failed map[]")
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "frozen"), "old", "data", "a")

	x := e.prepare(frozen("new"))
	x.addons[0].Objects[0].Desired.Recreate = true
	e.expectOutcomes(x.run(), "app ready map[configured:1]")
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "frozen"), "new", "data", "a")
}

func TestASettledObjectPassesNoGateAndCostsNoRequest(t *testing.T) {
	e := newEnv(t)
	// The gate for the missing namespace would never open.
	x := e.prepare(e.Stack("app", ct.ConfigMap("settled, namespace: $N-missing", "")))
	o := x.addons[0].Objects[0]
	o.Recorded.UID, o.Recorded.Hash = "uid", o.Desired.Hash
	x.addons[0].Unwritten[o] = o.ConfirmUnwritten(plan.Live{}, plan.Decision{Operation: plan.Leave})
	before := len(e.Proxy.Requests())

	e.expectOutcomes(x.run(), "app ready map[unchanged:1]")
	e.expectRecord("app", "settled confirmed")
	if requests := e.Proxy.Requests()[before:]; len(requests) > 0 {
		t.Errorf("it made the requests %+v", requests)
	}
}

func TestNothingIsWrittenOnceTheLeaseIsLost(t *testing.T) {
	e := newEnv(t)
	e.state.LeaseErr = &event.Failure{Message: "the Lease is lost"}
	e.expectOutcomes(e.prepare(e.Stack("app", ct.ConfigMap("settings", ""))).run(), "app failed map[]")
	e.ExpectWrites("", 0)
}

func TestAllAddonsShareOneBoundOnWritesInFlight(t *testing.T) {
	e := newEnv(t)
	const each = parallel.Limit - 2
	var stacks []*graph.Stack
	for _, addon := range []string{"a", "b"} {
		var documents []string
		for i := range each {
			documents = append(documents, ct.ConfigMap(fmt.Sprint(addon, i), ""))
		}
		stacks = append(stacks, e.Stack(addon, documents...))
	}
	pass := make(chan struct{})
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite {
			select {
			case <-pass:
			case <-req.Context().Done():
			}
		}
		next.ServeHTTP(w, req)
	})
	await := e.prepare(stacks...).start(t.Context())

	// Each write that is let through makes room for exactly one more.
	for passed := range 5 {
		e.Eventually("all slots taken", func() bool { return len(e.Writes("")) >= parallel.Limit+passed })
		e.ExpectWrites("", parallel.Limit+passed)
		pass <- struct{}{}
	}
	close(pass)
	e.expectOutcomes(await(), fmt.Sprintf("a ready map[created:%d]", each), fmt.Sprintf("b ready map[created:%d]", each))
}
