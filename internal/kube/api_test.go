package kube

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/manifest"
)

func expectDiscoveries(e *ct.Env, want int) {
	e.T.Helper()
	if got := countRequests(e, func(r testcluster.Request) bool { return r.Path == "/apis" }); got != want {
		e.T.Fatalf("discovery ran %d times, want %d", got, want)
	}
}

func TestDiscoveryIsSharedAndMemoizedUntilReset(t *testing.T) {
	e := ct.New(t)
	client := connect(t, e.Config, Hooks{})
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := client.API(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	first := resourceOf(t, client, manifest.Deployment)
	if resourceOf(t, client, manifest.Deployment) != first {
		t.Error("the Resource is not memoized")
	}
	expectDiscoveries(e, 1)

	client.Reset()
	if resourceOf(t, client, manifest.Deployment) == first {
		t.Error("the Resource has outlived Reset")
	}
	expectDiscoveries(e, 2)
	if absent, err := first.Get(t.Context(), e.Name, "a"); absent != nil || err != nil {
		t.Errorf("a Resource from before Reset reads %v, %v", absent, err)
	}
}

func TestDiscoveryWorksWithoutAggregation(t *testing.T) {
	e := ct.New(t)
	e.Proxy.Intercept(func(_ testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.Header.Set("Accept", "application/json")
		next.ServeHTTP(w, req)
	})
	resourceOf(t, connect(t, e.Config, Hooks{}), manifest.Deployment)
	if countRequests(e, func(r testcluster.Request) bool { return r.Path == "/apis/apps/v1" }) == 0 {
		t.Fatal("the group's own document was not read")
	}
}

func TestKindsAreFoundAsKubectlSpellsThem(t *testing.T) {
	api, err := connect(t, ct.New(t).Config, Hooks{}).API(t.Context())
	ct.Must(t, err)
	for _, name := range []string{"Deployment", "deployment", "deployments", "deploy", "deployments.apps", "deployments.v1.apps"} {
		if resource, err := api.ResourceNamed(name); err != nil || resource.Kind != manifest.Deployment.WithVersion("v1") || !resource.Namespaced {
			t.Errorf("%s gives %+v, %v", name, resource, err)
		}
	}
	for _, name := range []string{"deployments.batch", "scale"} {
		if _, err := api.ResourceNamed(name); !IsNotServed(err) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestUnservedKindNamesWhatIsServed(t *testing.T) {
	client := connect(t, ct.New(t).Config, Hooks{})
	for kind, want := range map[schema.GroupVersionKind]string{
		{Group: "apps", Version: "v9", Kind: "Deployment"}: "the kind Deployment in apps/v9; it has that kind in apps/v1",
		{Group: "apps", Version: "v1", Kind: "Deploymnet"}: "the kind Deploymnet in apps/v1; the nearest is Deployment in apps/v1",
		{Version: "v1", Kind: "configmap"}:                 "the kind configmap in v1; the nearest is ConfigMap in v1",
		{Kind: "Zzzzzzzzzzzz"}:                             "the cluster does not serve the kind Zzzzzzzzzzzz",
	} {
		if _, err := client.Resource(t.Context(), kind); !IsNotServed(err) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFinderSeesACRDThatComesLater(t *testing.T) {
	e := ct.New(t)
	client := connect(t, e.Config, Hooks{})
	kind := schema.GroupVersionKind{Group: e.Expand("$N.test"), Version: "v1", Kind: "Widget"}
	find, findByName := client.Finder(kind), client.FinderByName(e.Expand("widgets.$N.test"))
	for _, finder := range []Finder{find, findByName} {
		if _, err := finder(t.Context()); !IsNotServed(err) {
			t.Fatalf("before the CRD: %v", err)
		}
	}
	expectDiscoveries(e, 1)

	e.Create(ct.WidgetCRD)
	if _, err := client.Resource(t.Context(), kind); !IsNotServed(err) {
		t.Fatalf("the memoized discovery gives %v", err)
	}
	e.Eventually("the kind", func() bool { _, err := find(t.Context()); return err == nil })
	before := len(e.Proxy.Requests())
	if resource, err := findByName(t.Context()); err != nil || resource.Kind != kind || len(e.Proxy.Requests()) != before {
		t.Fatalf("the second Finder gives %+v, %v, after %d requests", resource, err, len(e.Proxy.Requests())-before)
	}
}

func TestGetTellsAnAbsentObjectFromAnUnservedPath(t *testing.T) {
	e := ct.New(t)
	client := connect(t, e.Config, Hooks{})
	namespaces := resourceOf(t, client, manifest.Namespace)
	if found, err := namespaces.GetMetadata(t.Context(), "ignored", "default"); err != nil || found == nil {
		t.Errorf("an existing object gives %v, %v", found, err)
	}
	if found, err := namespaces.GetMetadata(t.Context(), "", e.Name); err != nil || found != nil {
		t.Errorf("an absent object gives %v, %v", found, err)
	}
	stale := &Resource{client: client, gvr: schema.GroupVersionResource{Group: e.Expand("$N.test"), Version: "v1", Resource: "widgets"}}
	if _, err := stale.Get(t.Context(), "", "a"); err == nil {
		t.Error("an unserved path counts as an absent object")
	}
}
