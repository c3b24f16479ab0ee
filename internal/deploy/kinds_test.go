package deploy_test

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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func builtInCRD(t *testing.T, name string) string {
	t.Helper()
	files, err := filepath.Glob("../../addons/*/resources/crds/*.yml")
	ct.Must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		ct.Must(t, err)
		if strings.Contains(string(text), "\n  name: "+name+"\n") {
			return string(text)
		}
	}
	t.Fatalf("no built-in CRD is named %s", name)
	return ""
}

// sendNothing makes Applier.Each a check of discovery alone.
func sendNothing(dynamic.ResourceInterface, *unstructured.Unstructured) error { return nil }

func TestCRDAndItsObjectInOneStack(t *testing.T) {
	t.Parallel()
	names := []string{"issuers.cert-manager.io", "servicemonitors.monitoring.coreos.com", "prometheusrules.monitoring.coreos.com"}
	var definitions []string
	for _, name := range names {
		definitions = append(definitions, builtInCRD(t, name))
	}
	objects := []string{
		ct.Object("cert-manager.io/v1", "Issuer", "own", "spec: {selfSigned: {}}"),
		ct.Object("monitoring.coreos.com/v1", "ServiceMonitor", "web", "spec: {selector: {}, endpoints: [{port: web}]}"),
		ct.Object("monitoring.coreos.com/v1", "PrometheusRule", "web", "spec: {groups: [{name: web}]}"),
	}
	for order, stack := range map[string][]string{"CRDs first": slices.Concat(definitions, objects), "objects first": slices.Concat(objects, definitions)} {
		t.Run(order, func(t *testing.T) {
			e := env{ct.On(t, ct.SharedCluster(t))}
			removeCRDs := func() {
				for _, name := range names {
					if e.Find(ct.InCluster(ct.CRDs, name)) != nil {
						e.Delete(ct.InCluster(ct.CRDs, name))
					}
				}
				e.Eventually("discovery without them", func() bool {
					return !slices.ContainsFunc(objects, func(o string) bool {
						return e.NewApplier(e.Cluster.Config, "").Each([]string{o}, sendNothing) == nil
					})
				})
			}
			removeCRDs()
			e.NewApplier(e.Cluster.Config, "naive").ExpectError("no matches for kind", stack...)
			removeCRDs()

			e.WriteStack(stack...)
			e.up(noWait)
			e.Get(ct.InNamespace("cert-manager.io/v1/issuers", "own"))
			e.Get(ct.InNamespace("monitoring.coreos.com/v1/servicemonitors", "web"))
			e.Get(ct.InNamespace("monitoring.coreos.com/v1/prometheusrules", "web"))
		})
	}
}

func TestDiscoveryOmitsAnEstablishedKind(t *testing.T) {
	e := newEnv(t)
	reveal := e.Proxy.HideKind(e.Expand("$N.test"), "Widget")
	e.WriteStack(ct.Widget("one", "size: 1"), ct.WidgetCRD)
	up := e.startUp().says("waiting for the kind Widget of $N.test/v1")

	// Waiting for Established, as careful scripts do, is not enough.
	e.ExpectField(ct.TheWidgetCRD, "Widget", "status", "acceptedNames", "kind")
	e.NewApplier(e.Proxy.Config, "naive").ExpectError("no matches for kind", ct.Widget("one", "size: 1"))
	e.ExpectWrites("widgets", 0)

	reveal()
	up.expectSuccess()
	e.ExpectField(ct.InNamespace(ct.Widgets, "one"), "1", "spec", "size")
}

// Only the reset of the memoized clients cures this: the kind is never missing from what the run has cached.
func TestStaleMappingIsCuredByTheReset(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.WidgetCRD, ct.Widget("probe", ""))
	cached := e.NewApplier(e.Proxy.Config, "naive")

	arrived, remade := make(chan struct{}), make(chan struct{})
	var once sync.Once
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "widgets" {
			once.Do(func() { close(arrived) })
			select {
			case <-remade:
			case <-req.Context().Done():
			}
		}
		next.ServeHTTP(w, req)
	})
	e.WriteConfig(e.Addon("app", "timeout: 90s", ct.Widget("one", "size: 1")))
	up := e.startUp()
	select {
	case <-arrived:
	case <-up.Done:
		t.Fatalf("the run ended before its write:\n%s", up.Output())
	}
	e.Delete(ct.TheWidgetCRD)
	e.Create(ct.CRD("Widget", "gadgets", "Namespaced"))
	e.Eventually("the old address to go", func() bool {
		_, err := e.Client(ct.InNamespace(ct.Widgets, "")).List(t.Context(), metav1.ListOptions{})
		return apierrors.IsNotFound(err)
	})
	close(remade)

	up.expectSuccess()
	e.ExpectField(ct.InNamespace("$N.test/v1/gadgets", "one"), "1", "spec", "size")
	cached.ExpectError("could not find the requested resource", ct.Widget("one", "size: 1"))
}

func TestCRDThatSomeoneElseInstallsLater(t *testing.T) {
	e := newEnv(t)
	// Its scope can't be known yet, and turns out not to be the guess.
	stack := []string{ct.Widget("one", "size: 1"), ct.Object("$N.test/v1", "Gizmo", "two", "")}
	e.NewApplier(e.Cluster.Config, "naive").ExpectError("no matches for kind", stack...)
	e.WriteStack(stack...)
	up := e.startUp().says("waiting for the kind Widget of $N.test/v1")
	e.Create(ct.WidgetCRD, ct.CRD("Gizmo", "gizmos", "Cluster"))
	up.expectSuccess()
	e.Get(ct.InNamespace(ct.Widgets, "one"))
	e.Get(ct.InCluster("$N.test/v1/gizmos", "two"))
	e.expectSettled()
}

func TestKindThatNeverComesIsNamedWithItsNearMatch(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("app", "timeout: 10s", ct.Object("apps/v1", "Deploymnet", "a", ""), ct.Object("apps/v1beta1", "DaemonSet", "b", "")))
	e.startUp().expectFailure("app",
		"app.yml:1:", "the kind Deploymnet", "the nearest is Deployment in apps/v1",
		"app.yml:3:", "it has that kind in apps/v1")
}

func TestUnavailableAPIServiceOfOthersHasNoEffect(t *testing.T) {
	// It would stall the deletion of namespaces in a shared cluster.
	e := newEnvWith(t, testcluster.Options{})
	e.Create(ct.Object("apiregistration.k8s.io/v1", "APIService", "v1.broken.test",
		"spec: {group: broken.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: none}}"))
	e.WriteStack(ct.WidgetCRD, ct.Widget("one", ""), ct.Deployment("web", "web"))
	e.up()
	e.expectSettled()
}

func TestAggregatedKindWaitsForItsAPIService(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	var written atomic.Bool
	thing := e.Expand(`{"apiVersion": "$N.test/v1", "kind": "Thing", "metadata": {"name": "one", "uid": "1"}}`)
	e.Cluster.ServeService(e.Name, "api", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == e.Expand("/apis/$N.test/v1"):
			fmt.Fprint(w, e.Expand(`{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "$N.test/v1", `+
				`"resources": [{"name": "things", "singularName": "thing", "kind": "Thing", "verbs": ["get", "patch"]}]}`))
		case r.Method == http.MethodPatch:
			written.Store(true)
			fmt.Fprint(w, thing)
		default:
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": {"name": "one"}}`)
		}
	}))
	release := e.Cluster.HoldImage("api")
	e.WriteStack(thing, ct.Deployment("api", "api"), ct.Service("api", "api", ""), ct.Object("apiregistration.k8s.io/v1", "APIService", "v1.$N.test",
		"spec: {group: $N.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: $N, name: api}}"))
	up := e.startUp().says("waiting for APIService v1.$N.test to be ready")
	release()
	up.expectSuccess()
	e.ExpectOrder("patch", "deployments", "apiservices", "things")
	if !written.Load() {
		t.Fatal("the aggregated server never got the object")
	}
}

func TestCRDGainsAVersionAndAFieldInTheSameRun(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.WidgetCRD, ct.Widget("one", "size: 1"))
	e.up()

	// A second API server, whose schema is still the old one, answers the first two writes.
	var stale atomic.Int32
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "one" && stale.Add(1) <= 2 {
			ct.Refuse(w, http.StatusInternalServerError, "failed to create typed patch object (one; Kind=Widget): .spec.colour: field not declared in schema")
			return
		}
		next.ServeHTTP(w, req)
	})
	fields := ct.SizeField + ", colour: {type: string}"
	e.WriteStack(ct.Widget("one", "size: 1, colour: red"), ct.Object("$N.test/v2", "Widget", "two", "spec: {colour: blue}"),
		ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true, fields), ct.CRDVersion("v2", false, fields)))
	e.plan().expectSuccess("+ spec.colour", "create Widget $N/two")
	e.up()
	e.ExpectField(ct.InNamespace(ct.Widgets, "one"), "red", "spec", "colour")
	e.ExpectField(ct.InNamespace("$N.test/v2/widgets", "two"), "blue", "spec", "colour")
}

func TestOperatorStartsOnlyOnceItsKindsAreServed(t *testing.T) {
	e := newEnv(t)
	reveal := e.Proxy.HideKind(e.Expand("$N.test"), "Widget")
	e.WriteStack(ct.WidgetCRD, ct.Deployment("operator", "operator"), ct.Role("Role", "operator", ct.Rule("$N.test", "widgets", "list")),
		ct.Binding("Role", "operator", "operator", "kind: ServiceAccount, name: default"))
	up := e.startUp(noWait).says("discovery does not list its kind yet")
	e.ExpectWrites("deployments", 0)
	reveal()
	up.expectSuccess()
}
