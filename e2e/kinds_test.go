package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

func builtInCRD(t *testing.T, name string) string {
	t.Helper()
	files, err := filepath.Glob("../addons/*/resources/crds/*.yml")
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		if strings.Contains(string(text), "\n  name: "+name+"\n") {
			return string(text)
		}
	}
	t.Fatalf("no built-in CRD is named %s", name)
	return ""
}

func TestCRDAndItsObjectInOneStack(t *testing.T) {
	t.Parallel()
	names := []string{"issuers.cert-manager.io", "servicemonitors.monitoring.coreos.com", "prometheusrules.monitoring.coreos.com"}
	var definitions []string
	for _, name := range names {
		definitions = append(definitions, builtInCRD(t, name))
	}
	objects := []string{
		object("cert-manager.io/v1", "Issuer", "own", "spec: {selfSigned: {}}"),
		object("monitoring.coreos.com/v1", "ServiceMonitor", "web", "spec: {selector: {}, endpoints: [{port: web}]}"),
		object("monitoring.coreos.com/v1", "PrometheusRule", "web", "spec: {groups: [{name: web}]}"),
	}
	for order, stack := range map[string][]string{"CRDs first": slices.Concat(definitions, objects), "objects first": slices.Concat(objects, definitions)} {
		t.Run(order, func(t *testing.T) {
			e := envOn(t, sharedCluster(t))
			removeCRDs := func() {
				for _, name := range names {
					if e.find(inCluster(crds, name)) != nil {
						e.delete(inCluster(crds, name))
					}
				}
				e.eventually("discovery without them", func() bool {
					return !slices.ContainsFunc(objects, func(o string) bool {
						return e.newNaive(e.cluster.Config, "").each([]string{o}, sendNothing) == nil
					})
				})
			}
			removeCRDs()
			e.newNaive(e.cluster.Config, "naive").expectDefeat("no matches for kind", stack...)
			removeCRDs()

			e.stack(stack...)
			e.up("--no-wait")
			e.get(inNamespace("cert-manager.io/v1/issuers", "own"))
			e.get(inNamespace("monitoring.coreos.com/v1/servicemonitors", "web"))
			e.get(inNamespace("monitoring.coreos.com/v1/prometheusrules", "web"))
		})
	}
}

func TestDiscoveryOmitsAnEstablishedKind(t *testing.T) {
	e := newEnv(t)
	reveal := e.proxy.HideKind(e.expand("$N.test"), "Widget")
	e.stack(widget("one", "size: 1"), widgetCRD)
	up := e.start("up").says("waiting for the kind Widget of $N.test/v1")

	// Waiting for Established, as careful scripts do, is not enough.
	e.expectField(theWidgetCRD, "Widget", "status", "acceptedNames", "kind")
	e.newNaive(e.proxy.Config, "naive").expectDefeat("no matches for kind", widget("one", "size: 1"))
	e.expectWrites("widgets", 0)

	reveal()
	up.expect(0)
	e.expectField(inNamespace(widgets, "one"), "1", "spec", "size")
}

// Only the reset of the memoized clients cures this: the kind is never missing from what the run has cached.
func TestStaleMappingIsCuredByTheReset(t *testing.T) {
	e := newEnv(t)
	e.create(namespace("$N"), widgetCRD, widget("probe", ""))
	cached := e.newNaive(e.proxy.Config, "naive")

	arrived, remade := make(chan struct{}), make(chan struct{})
	var once sync.Once
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "widgets" {
			once.Do(func() { close(arrived) })
			select {
			case <-remade:
			case <-req.Context().Done():
			}
		}
		next.ServeHTTP(w, req)
	})
	e.config(e.addon("app", "timeout: 90s", widget("one", "size: 1")))
	up := e.start("up")
	select {
	case <-arrived:
	case <-up.exited:
		t.Fatalf("the run ended before its write:\n%s", up.output())
	}
	e.delete(theWidgetCRD)
	e.create(crd("Widget", "gadgets", "Namespaced"))
	e.eventually("the old address to go", func() bool {
		_, err := e.client(inNamespace(widgets, "")).List(t.Context(), metav1.ListOptions{})
		return apierrors.IsNotFound(err)
	})
	close(remade)

	up.expect(0)
	e.expectField(inNamespace("$N.test/v1/gadgets", "one"), "1", "spec", "size")
	cached.expectDefeat("could not find the requested resource", widget("one", "size: 1"))
}

func TestCRDThatSomeoneElseInstallsLater(t *testing.T) {
	e := newEnv(t)
	// Its scope can't be known yet, and turns out not to be the guess.
	stack := []string{widget("one", "size: 1"), object("$N.test/v1", "Gizmo", "two", "")}
	e.newNaive(e.cluster.Config, "naive").expectDefeat("no matches for kind", stack...)
	e.stack(stack...)
	up := e.start("up").says("waiting for the kind Widget of $N.test/v1")
	e.create(widgetCRD, crd("Gizmo", "gizmos", "Cluster"))
	up.expect(0)
	e.get(inNamespace(widgets, "one"))
	e.get(inCluster("$N.test/v1/gizmos", "two"))
	e.expectSettled()
}

func TestKindThatNeverComesIsNamedWithItsNearMatch(t *testing.T) {
	e := newEnv(t)
	e.config(e.addon("app", "timeout: 10s", object("apps/v1", "Deploymnet", "a", ""), object("apps/v1beta1", "DaemonSet", "b", "")))
	e.run("up").expectFailure("app",
		"app.yml:1:", "the kind Deploymnet", "the nearest is Deployment in apps/v1",
		"app.yml:3:", "it has that kind in apps/v1")
}

func TestUnavailableAPIServiceOfOthersHasNoEffect(t *testing.T) {
	// It would stall the deletion of namespaces in a shared cluster.
	e := newEnvWith(t, testcluster.Options{})
	e.create(object("apiregistration.k8s.io/v1", "APIService", "v1.broken.test",
		"spec: {group: broken.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: none}}"))
	e.stack(widgetCRD, widget("one", ""), deployment("web", "web"))
	e.up()
	e.expectSettled()
}

func TestAggregatedKindWaitsForItsAPIService(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	var written atomic.Bool
	thing := e.expand(`{"apiVersion": "$N.test/v1", "kind": "Thing", "metadata": {"name": "one", "uid": "1"}}`)
	e.cluster.ServeService(e.id, "api", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == e.expand("/apis/$N.test/v1"):
			fmt.Fprint(w, e.expand(`{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "$N.test/v1", `+
				`"resources": [{"name": "things", "singularName": "thing", "kind": "Thing", "verbs": ["get", "patch"]}]}`))
		case r.Method == http.MethodPatch:
			written.Store(true)
			fmt.Fprint(w, thing)
		default:
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": {"name": "one"}}`)
		}
	}))
	release := e.cluster.HoldImage("api")
	e.stack(thing, deployment("api", "api"), service("api", "api", ""), object("apiregistration.k8s.io/v1", "APIService", "v1.$N.test",
		"spec: {group: $N.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: $N, name: api}}"))
	up := e.start("up").says("waiting for APIService v1.$N.test to be ready")
	release()
	up.expect(0)
	e.expectOrder("patch", "deployments", "apiservices", "things")
	if !written.Load() {
		t.Fatal("the aggregated server never got the object")
	}
}

func TestCRDGainsAVersionAndAFieldInTheSameRun(t *testing.T) {
	e := newEnv(t)
	e.stack(widgetCRD, widget("one", "size: 1"))
	e.up()

	// A second API server, whose schema is still the old one, answers the first two writes.
	var stale atomic.Int32
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "one" && stale.Add(1) <= 2 {
			refuse(w, http.StatusInternalServerError, "failed to create typed patch object (one; Kind=Widget): .spec.colour: field not declared in schema")
			return
		}
		next.ServeHTTP(w, req)
	})
	fields := sizeField + ", colour: {type: string}"
	e.stack(widget("one", "size: 1, colour: red"), object("$N.test/v2", "Widget", "two", "spec: {colour: blue}"),
		crd("Widget", "widgets", "Namespaced", crdVersion("v1", true, fields), crdVersion("v2", false, fields)))
	e.run("plan").expect(0, "+ spec.colour", "create Widget $N/two")
	e.up()
	e.expectField(inNamespace(widgets, "one"), "red", "spec", "colour")
	e.expectField(inNamespace("$N.test/v2/widgets", "two"), "blue", "spec", "colour")
}

func TestOperatorStartsOnlyOnceItsKindsAreServed(t *testing.T) {
	e := newEnv(t)
	reveal := e.proxy.HideKind(e.expand("$N.test"), "Widget")
	e.stack(widgetCRD, deployment("operator", "operator"), role("Role", "operator", rule("$N.test", "widgets", "list")),
		binding("Role", "operator", "operator", "kind: ServiceAccount, name: default"))
	up := e.start("up", "--no-wait").says("discovery does not list its kind yet")
	e.expectWrites("deployments", 0)
	reveal()
	up.expect(0)
}

func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "message": %q}`, code, message)
}
