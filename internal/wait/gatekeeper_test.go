package wait_test

import (
	"errors"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/wait"
)

// pass is the wait of a node at all of its gates.
func (e env) pass(tracker wait.Tracker, n *graph.Node) awaiter {
	return func(w *wait.Waiter, giveUp <-chan struct{}) error {
		resource, err := wait.Gatekeeper{Waiter: w, Tracker: tracker, GiveUp: giveUp}.Pass(e.T.Context(), n)
		if err == nil && resource.Kind != n.GroupVersionKind() {
			e.T.Errorf("Pass gives the client for %s", resource.Kind)
		}
		return err
	}
}

// passAlone is the wait of an object that is alone in its run.
func (e env) passAlone(document string) awaiter {
	g := e.Graph(e.Stack("app", document))
	return e.pass(wait.NewTracker(g), g.Nodes()[0])
}

func TestCustomObjectWaitsForItsCRDAndThenForDiscovery(t *testing.T) {
	e := newEnv(t)
	g := e.Graph(e.Stack("crds", ct.WidgetCRD), e.Stack("app", ct.Widget("a", "")))
	tracker, crd := wait.NewTracker(g), nodeOf(g, "CustomResourceDefinition")
	pass := e.pass(tracker, nodeOf(g, "Widget"))
	e.expect(pass, "app.yml:1", "widgets.$N.test of addon crds", "it is not written yet")

	reveal := e.Proxy.HideKind(e.Expand("$N.test"), "Widget")
	e.Create(ct.WidgetCRD)
	written := e.written(ct.InCluster(ct.CRDs, "widgets.$N.test"))
	tracker[crd].Confirm(written)
	ready := e.gate(wait.ForReadiness(e.Runner.Client, crd, written, nil))
	for _, await := range []awaiter{pass, ready} {
		e.expectSoon(await, "the CRD is Established, but discovery does not list its kind yet")
	}
	reveal()
	e.expectSoon(pass, "open")
	e.expectSoon(ready, "open")
}

func TestKindThatTheRunDoesNotBringIsAwaited(t *testing.T) {
	e := newEnv(t)
	pass := e.passAlone(ct.Widget("a, namespace: $N", ""))
	e.expect(pass, "the kind Widget of $N.test/v1", "does not serve the kind", "add the CRD that defines it")
	e.Create(ct.WidgetCRD)
	e.expectSoon(pass, "open")
}

func TestFailedAddonBlocksItsDependents(t *testing.T) {
	e := newEnv(t)
	g := e.Graph(e.Stack("crds", ct.WidgetCRD), e.Stack("app", ct.Widget("a", "")))
	tracker := wait.NewTracker(g)
	go tracker[nodeOf(g, "CustomResourceDefinition")].Abandon()
	err := e.pass(tracker, nodeOf(g, "Widget"))(e.Waiter("app"), nil)
	if blocked, ok := errors.AsType[wait.BlockedError](err); !ok ||
		blocked.Failure.Message != e.Expand("it waits for CustomResourceDefinition widgets.$N.test, but addon crds has failed") {
		t.Fatalf("got %v", err)
	}
}

func TestDependencyInTheSameAddonIsAwaitedForItsTurn(t *testing.T) {
	for name, want := range map[string]error{"written": nil, "not written": wait.ErrGaveUp} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			g := e.Graph(e.Stack("app", ct.Namespace("$N"), ct.ConfigMap("a", "")))
			tracker, namespace, turn, giveUp := wait.NewTracker(g), nodeOf(g, "Namespace"), make(chan struct{}), make(chan struct{})
			close(giveUp)
			go func() {
				if want == nil {
					tracker[namespace].Confirm(wait.Written{})
				}
				close(turn)
			}()
			keeper := wait.Gatekeeper{Waiter: e.Waiter("app"), Tracker: tracker, GiveUp: giveUp, Turns: map[*graph.Node]chan struct{}{namespace: turn}}
			if _, err := keeper.Pass(t.Context(), nodeOf(g, "ConfigMap")); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		})
	}
}

func TestOutsideNamespaceAndServiceAccountAreAwaited(t *testing.T) {
	e := newEnv(t)
	pass := e.passAlone(ct.Pod("a, namespace: $N-late", "a", "serviceAccountName: runner"))
	e.expect(pass, "app.yml:1", "Namespace $N-late: it does not exist; add that Namespace")
	e.Create(ct.Namespace("$N-late"))
	e.expectSoon(pass, "ServiceAccount $N-late/runner: it does not exist; add that ServiceAccount")
	e.Create(ct.ServiceAccount("runner, namespace: $N-late, finalizers: [a.test/hold]"))
	e.expectSoon(pass, "open")
	e.StartDeleting(ct.Ref{Resource: ct.ServiceAccounts, Namespace: "$N-late", Name: "runner"})
	e.Eventually("the gate to close", func() bool { return e.checkOnce(pass) != "open" })
	e.expect(pass, "a.test/hold")
}

func TestGatesThatAUserMayNotReadAreOpen(t *testing.T) {
	e := newEnv(t)
	e.useUserWithoutRights()
	e.expect(e.passAlone(ct.Pod("a, namespace: $N-absent", "a", "serviceAccountName: absent")), "open")
	e.expect(e.passAfter(ct.Service("hook", "hook", ""), graph.Serving, wait.Written{}), "open")
}

// passAfter is the wait of an object with one edge, to a confirmed dependency.
func (e env) passAfter(dependency string, until graph.Until, written wait.Written) awaiter {
	g := e.Graph(e.Stack("app", ct.Role("ClusterRole", "$N")), e.Stack("other", dependency))
	tracker, n, to := wait.NewTracker(g), g.Addons[0].Nodes[0], g.Addons[1].Nodes[0]
	n.Edges = []graph.Edge{{To: to, Until: until}}
	tracker[to].Confirm(written)
	return e.pass(tracker, n)
}

func TestWebhookBackendIsAwaitedUntilItHasAReadyEndpoint(t *testing.T) {
	e := newEnv(t)
	release := e.Cluster.HoldImage(e.Expand("$N-hook"))
	e.Create(ct.WebhookBackend...)
	pass := e.passAfter(ct.Service("hook", "hook", ""), graph.Serving, wait.Written{})
	e.expectSoon(pass, "a ready endpoint of the webhook's Service $N/hook: pod hook-")
	release()
	e.expectSoon(pass, "open")
}

func TestWebhookConfigurationIsAwaitedUntilAWatchShowsTheWrite(t *testing.T) {
	e := newEnv(t)
	document, ref := ct.Webhook("$N", "$N.test", "widgets", ""), ct.InCluster(ct.WebhookConfigs, "$N")
	e.expect(e.passAfter(document, graph.Observed, wait.Written{}), "open") // This run has not written it.

	e.Create(document)
	written := e.written(ref)
	written.Generation++
	pass := e.passAfter(document, graph.Observed, written)
	e.expect(pass, "$N to take effect")
	e.Patch("someone", ref, "webhooks: []")
	e.expectSoon(pass, "open")
}

func TestWorkloadIsAwaitedUntilItsPodsRun(t *testing.T) {
	for until, want := range map[graph.Until]string{graph.Serving: "the pod network (Deployment $N/a)", graph.Ready: "Deployment $N/a to be ready"} {
		t.Run(until.String(), func(t *testing.T) {
			e := newEnv(t)
			release := e.Cluster.HoldImage(e.Name)
			e.Create(ct.Deployment("a", "$N"))
			pass := e.passAfter(ct.Deployment("a", "$N"), until, e.written(ct.InNamespace(ct.Deployments, "a")))
			e.expect(pass, want)
			release()
			e.expectSoon(pass, "open")
		})
	}
}

func TestDeletionIsAwaitedUntilThatVeryObjectIsGone(t *testing.T) {
	e := newEnv(t)
	ref := ct.InNamespace(ct.ConfigMaps, "a")
	e.Create(ct.ConfigMap("a, finalizers: [a.test/hold]", ""))
	resource, err := e.Runner.Client.Resource(t.Context(), manifest.ConfigMap.WithVersion("v1"))
	ct.Must(t, err)
	gone := e.gate(wait.ForDeletion(nil, resource, e.ID(manifest.ConfigMap, "a"), e.Get(ref).GetUID()))
	e.StartDeleting(ref)
	e.expect(gone, "to finish terminating", "a.test/hold")
	e.Patch("someone", ref, "metadata: {finalizers: null}")
	e.expect(gone, "open")
	e.Create(ct.ConfigMap("a", ""))
	e.expect(gone, "open")
}
