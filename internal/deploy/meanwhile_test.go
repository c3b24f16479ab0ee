package deploy_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// These tests change the cluster between a read that a run makes early, and the write that rests on it.

// holdSurveyedRun starts an `up` whose addon named app is surveyed, and is written once release is called.
func (e env) holdSurveyedRun(keys string, stack ...string) (_ *run, release func()) {
	release = e.Cluster.HoldImage(e.Expand("$N-db"))
	e.WriteConfig(e.Addon("app", "needs: [db], "+keys, stack...), e.Addon("db", "", ct.Deployment("db", "$N-db"), ct.WidgetCRD))
	return e.startUp().says("waiting for addon db to be ready", "created Deployment", "created CustomResourceDefinition"), release
}

func TestObjectOfAnotherInstallerMadeSinceTheSurveyIsSpared(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		make            func(metadata, content string) string
		resource, reads string
	}{
		"ConfigMap": {ct.ConfigMap, ct.ConfigMaps, "get configmaps"},
		"Widget":    {ct.Widget, ct.Widgets, "get widgets"},
	} {
		t.Run(kind, func(t *testing.T) {
			e := newEnv(t)
			var stack []string
			for i := range 10 {
				stack = append(stack, c.make(fmt.Sprint("o", i), ""))
			}
			up, release := e.holdSurveyedRun("", stack...)
			e.Create(c.make("o5, annotations: {meta.helm.sh/release-name: theirs}", ""))
			theirs := e.Get(ct.InNamespace(c.resource, "o5")).GetResourceVersion()
			release()

			up.expectFailure("app", kind+" $N/o5", "it belongs to Helm (theirs)")
			e.ExpectField(ct.InNamespace(c.resource, "o5"), theirs, "metadata", "resourceVersion")
			for i := range 10 {
				e.Get(ct.InNamespace(c.resource, fmt.Sprint("o", i))) // The other nine are written all the same.
			}
			if reads := tally(e.Proxy.Requests())[c.reads]; reads != 1 {
				t.Errorf("%d were read one by one, want only the one that exists", reads)
			}
		})
	}
}

func TestNamespaceAndCreateOnlyObjectMadeSinceTheSurveyStayTheirs(t *testing.T) {
	e := newEnv(t)
	up, release := e.holdSurveyedRun("create_only: [{name: password}]", ct.Namespace("$N-shared"), ct.ConfigMap("password", "a: ours"))
	e.Create(ct.Namespace("$N-shared"), ct.ConfigMap("password", "a: theirs"))
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "password" {
			ct.Refuse(w, http.StatusForbidden, "a mutating webhook allows no update")
			return
		}
		next.ServeHTTP(w, req)
	})
	release()
	up.expectSuccess().expectNot("created Namespace $N-shared", "created ConfigMap")
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "password"), "theirs", "data", "a")

	e.down(purge, only("app"))
	if e.Get(ct.InCluster(ct.Namespaces, "$N-shared")).GetDeletionTimestamp() != nil {
		t.Fatal("a Namespace that someone else made is being deleted")
	}
}

func TestServerThatRefusesAVersionOnANewObjectGetsAPlainWrite(t *testing.T) {
	e := newEnv(t)
	var tries atomic.Int32
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "configmaps" && tries.Add(1) == 1 {
			ct.Refuse(w, http.StatusBadRequest, "resourceVersion should not be set on objects to be created")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.WriteStack(ct.ConfigMap("settings", ""))
	e.up().expectSuccess("created ConfigMap $N/settings").expectNot("retry")
	e.ExpectWrites("configmaps", 2)
}

const heldByOther = `spec: {holderIdentity: quicker, leaseDurationSeconds: 15, renewTime: "2999-01-01T00:00:00.000000Z"}`

var heldLease = ct.Object("coordination.k8s.io/v1", "Lease", "bootstrap.$N, namespace: kube-system", heldByOther)

// holdLease keeps the write that takes the Lease at the proxy until release is called.
func (e env) holdLease(verb string) (release func()) {
	return e.Hold(func(r testcluster.Request) bool { return r.Verb == verb && r.Resource == "leases" })
}

func TestLeaseTakenSinceItWasSeenFreeIsAwaited(t *testing.T) {
	t.Parallel()
	for name, verb := range map[string]string{"on a first run": "create", "on a rerun": "update"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(ct.ConfigMap("settings", "a: old"))
			if verb == "update" {
				e.up()
			}
			release, writes := e.holdLease(verb), len(e.Writes(""))
			e.WriteStack(ct.ConfigMap("settings", "a: new"))
			up := e.startUp(debug).says("GET /api/v1/namespaces/kube-system/secrets") // It is read beside that write.
			if verb == "update" {
				e.Patch("quicker", ct.TheLease, heldByOther)
			} else {
				e.Create(heldLease)
			}
			release()

			up.says("another run holds it: quicker")
			e.ExpectWrites("", writes)
			e.Patch("quicker", ct.TheLease, `spec: {holderIdentity: ""}`)
			up.expectSuccess()
			e.ExpectField(ct.InNamespace(ct.ConfigMaps, "settings"), "new", "data", "a")
		})
	}
}

func TestFirstRunThatWaitedForTheLeaseSurveysAgain(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("password", "a: old"))
	e.WriteConfig(e.Addon("app", "create_only: [{name: password}]", ct.ConfigMap("password", "a: new")))
	release := e.holdLease("create")
	up := e.startUp(debug).says("GET /api/v1/namespaces/$N/configmaps/password")
	e.Create(heldLease)
	release()
	up.says("another run holds it: quicker")
	e.Delete(ct.InNamespace(ct.ConfigMaps, "password"))
	e.Patch("quicker", ct.TheLease, `spec: {holderIdentity: ""}`)
	up.expectSuccess("created ConfigMap $N/password")
}

func TestRecordCountsThoughItsLeaseIsGone(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.ConfigMap("settings", ""), ct.ConfigMap("dropped", ""))
	e.up()
	e.Delete(ct.TheLease)
	writes := len(e.Writes(""))
	e.WriteStack(ct.ConfigMap("settings", ""))
	e.up().expectSuccess("deleted ConfigMap $N/dropped")
	e.ExpectWrites("", writes+1)
}
