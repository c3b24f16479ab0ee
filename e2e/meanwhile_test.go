package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// These tests change the cluster between a read that a run makes early, and the write that rests on it.

// holdSurveyedRun starts an `up` whose addon named app is surveyed, and is written once release is called.
func (e *env) holdSurveyedRun(keys string, stack ...string) (_ *process, release func()) {
	release = e.cluster.HoldImage(e.expand("$N-db"))
	e.config(e.addon("app", "needs: [db], "+keys, stack...), e.addon("db", "", deployment("db", "$N-db"), widgetCRD))
	return e.start("up").says("waiting for addon db to be ready", "created Deployment", "created CustomResourceDefinition"), release
}

func TestObjectOfAnotherInstallerMadeSinceTheSurveyIsSpared(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		make            func(metadata, content string) string
		resource, reads string
	}{
		"ConfigMap": {configMap, configMaps, "get configmaps"},
		"Widget":    {widget, widgets, "get widgets"},
	} {
		t.Run(kind, func(t *testing.T) {
			e := newEnv(t)
			var stack []string
			for i := range 10 {
				stack = append(stack, c.make(fmt.Sprint("o", i), ""))
			}
			up, release := e.holdSurveyedRun("", stack...)
			e.create(c.make("o5, annotations: {meta.helm.sh/release-name: theirs}", ""))
			theirs := e.get(inNamespace(c.resource, "o5")).GetResourceVersion()
			release()

			up.expectFailure("app", kind+" $N/o5", "it belongs to Helm (theirs)")
			e.expectField(inNamespace(c.resource, "o5"), theirs, "metadata", "resourceVersion")
			for i := range 10 {
				e.get(inNamespace(c.resource, fmt.Sprint("o", i))) // The other nine are written all the same.
			}
			if reads := tally(e.proxy.Requests())[c.reads]; reads != 1 {
				t.Errorf("%d were read one by one, want only the one that exists", reads)
			}
		})
	}
}

func TestNamespaceAndCreateOnlyObjectMadeSinceTheSurveyStayTheirs(t *testing.T) {
	e := newEnv(t)
	up, release := e.holdSurveyedRun("create_only: [{name: password}]", namespace("$N-shared"), configMap("password", "a: ours"))
	e.create(namespace("$N-shared"), configMap("password", "a: theirs"))
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "password" {
			refuse(w, http.StatusForbidden, "a mutating webhook allows no update")
			return
		}
		next.ServeHTTP(w, req)
	})
	release()
	up.expect(0).expectNot("created Namespace $N-shared", "created ConfigMap")
	e.expectField(inNamespace(configMaps, "password"), "theirs", "data", "a")

	e.run("down", "-y", "--purge", "app").expect(0)
	if e.get(inCluster(namespaces, "$N-shared")).GetDeletionTimestamp() != nil {
		t.Fatal("a Namespace that someone else made is being deleted")
	}
}

func TestServerThatRefusesAVersionOnANewObjectGetsAPlainWrite(t *testing.T) {
	e := newEnv(t)
	var tries atomic.Int32
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "configmaps" && tries.Add(1) == 1 {
			refuse(w, http.StatusBadRequest, "resourceVersion should not be set on objects to be created")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.stack(configMap("settings", ""))
	e.up().expect(0, "created ConfigMap $N/settings").expectNot("retry")
	e.expectWrites("configmaps", 2)
}

const heldByOther = `spec: {holderIdentity: quicker, leaseDurationSeconds: 15, renewTime: "2999-01-01T00:00:00.000000Z"}`

var heldLease = object("coordination.k8s.io/v1", "Lease", "bootstrap.$N, namespace: kube-system", heldByOther)

// holdLease keeps the write that takes the Lease at the proxy until release is called.
func (e *env) holdLease(verb string) (release func()) {
	return e.hold(func(r testcluster.Request) bool { return r.Verb == verb && r.Resource == "leases" })
}

func TestLeaseTakenSinceItWasSeenFreeIsAwaited(t *testing.T) {
	t.Parallel()
	for name, verb := range map[string]string{"on a first run": "create", "on a rerun": "update"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.stack(configMap("settings", "a: old"))
			if verb == "update" {
				e.up()
			}
			release, writes := e.holdLease(verb), len(e.writes(""))
			e.stack(configMap("settings", "a: new"))
			up := e.start("up", "--debug").says("GET /api/v1/namespaces/kube-system/secrets") // It is read beside that write.
			if verb == "update" {
				e.patch("quicker", theLease, heldByOther)
			} else {
				e.create(heldLease)
			}
			release()

			up.says("another run holds it: quicker")
			e.expectWrites("", writes)
			e.patch("quicker", theLease, `spec: {holderIdentity: ""}`)
			up.expect(0)
			e.expectField(inNamespace(configMaps, "settings"), "new", "data", "a")
		})
	}
}

func TestFirstRunThatWaitedForTheLeaseSurveysAgain(t *testing.T) {
	e := newEnv(t)
	e.create(namespace("$N"), configMap("password", "a: old"))
	e.config(e.addon("app", "create_only: [{name: password}]", configMap("password", "a: new")))
	release := e.holdLease("create")
	up := e.start("up", "--debug").says("GET /api/v1/namespaces/$N/configmaps/password")
	e.create(heldLease)
	release()
	up.says("another run holds it: quicker")
	e.delete(inNamespace(configMaps, "password"))
	e.patch("quicker", theLease, `spec: {holderIdentity: ""}`)
	up.expect(0, "created ConfigMap $N/password")
}

func TestRecordCountsThoughItsLeaseIsGone(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", ""), configMap("dropped", ""))
	e.up()
	e.delete(theLease)
	writes := len(e.writes(""))
	e.stack(configMap("settings", ""))
	e.up().expect(0, "deleted ConfigMap $N/dropped")
	e.expectWrites("", writes+1)
}

func TestWhatAStartingServerAnswersIsAskedAgain(t *testing.T) {
	e := newEnv(t)
	var started atomic.Bool
	answered := make(chan struct{})
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		switch {
		case r.Path == "/version" && !started.Load():
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"gitVersion": "v0.0.0-starting"}`)
		case r.Path == "/readyz" && !started.Load():
			<-answered
			started.Store(true)
			refuse(w, http.StatusInternalServerError, "not yet")
		default:
			next.ServeHTTP(w, req)
		}
	})
	e.write("defs/app/addon.yml", "namespace: $N")
	e.write("defs/app/resources/seen.yml.tmpl", configMap("seen", `version: "{{ .Cluster.Version }}"`))
	e.write("cluster.yml", "name: $N\naddon_paths: [defs]\naddons: {app: {}}")
	up := e.start("up", "--debug").says("GET /version")
	close(answered)
	up.expect(0)

	server, err := e.typed.ServerVersion()
	must(t, err)
	e.expectField(inNamespace(configMaps, "seen"), server.GitVersion, "data", "version")
}
