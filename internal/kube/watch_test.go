package kube

import (
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/manifest"
)

func watchOne(e *ct.Env, resource *Resource, name string) View {
	e.T.Helper()
	view, err := resource.Watch(e.T.Context(), e.Name, e.Expand(name))
	ct.Must(e.T, err)
	return view
}

func hasChanged(view View) bool {
	select {
	case <-view.Changed:
		return true
	default:
		return false
	}
}

func awaitChange(e *ct.Env, view View) {
	e.T.Helper()
	e.Eventually("a change", func() bool { return hasChanged(view) })
}

func isList(r testcluster.Request) bool { return r.Verb == "list" }

func TestWatchFollowsOneObjectOnASharedWatch(t *testing.T) {
	e := ct.New(t)
	e.Create(ct.Namespace("$N"))
	accounts := resourceOf(t, connect(t, e.Config, Hooks{}), manifest.ServiceAccount)
	view, other := watchOne(e, accounts, "a"), watchOne(e, accounts, "other")
	if view.Object() != nil {
		t.Fatalf("an absent object shows as %v", view.Object())
	}

	e.Create(ct.ServiceAccount("a"))
	awaitChange(e, view)
	if view = watchOne(e, accounts, "a"); view.Object() == nil || view.Object().GetManagedFields() != nil {
		t.Fatalf("the new object shows as %v", view.Object())
	}

	e.Patch("someone", ct.InNamespace(ct.ServiceAccounts, "a"), "metadata: {labels: {state: final}}")
	awaitChange(e, view)
	view = watchOne(e, accounts, "a")
	e.Delete(ct.InNamespace(ct.ServiceAccounts, "a"))
	awaitChange(e, view)
	if view = watchOne(e, accounts, "a"); view.Object() != nil || view.Last.GetLabels()["state"] != "final" {
		t.Fatalf("the deleted object shows as %+v", view)
	}
	if lists := countRequests(e, isList); hasChanged(other) || lists != 1 {
		t.Fatalf("another object's reader was woken: %t; %d lists, want 1", hasChanged(other), lists)
	}
}

func TestWatchOfASecretListsNoOther(t *testing.T) {
	e := ct.New(t)
	watchOne(e, resourceOf(t, connect(t, e.Config, Hooks{}), manifest.Secret), "a")
	if countRequests(e, func(r testcluster.Request) bool {
		return r.Resource == "secrets" && r.Query.Get("fieldSelector") != "metadata.name=a"
	}) > 0 {
		t.Fatalf("a request covers other Secrets: %v", e.Proxy.Requests())
	}
}

func TestWatchAllShowsTheMatchesInOrder(t *testing.T) {
	e := ct.New(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("b, labels: {app: $N}", ""), ct.ConfigMap("c", ""))
	resource := resourceOf(t, connect(t, e.Config, Hooks{}), manifest.ConfigMap)
	view, err := resource.WatchAll(t.Context(), "", "app="+e.Name)
	ct.Must(t, err)
	e.Create(ct.ConfigMap("a, labels: {app: $N}", ""))
	awaitChange(e, view)
	view, err = resource.WatchAll(t.Context(), "", "app="+e.Name)
	if err != nil || len(view.Objects) != 2 || view.Objects[0].GetName() != "a" || view.Objects[1].GetName() != "b" {
		t.Fatalf("got %v, %v", view.Objects, err)
	}
}

func TestWatchReportsAFailedListAndRecovers(t *testing.T) {
	e := ct.New(t)
	namespaces := resourceOf(t, connect(t, e.Config, Hooks{}), manifest.Namespace)
	repair := e.Proxy.Intercept(func(_ testcluster.Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if _, err := namespaces.Watch(t.Context(), "", "default"); !apierrors.IsServiceUnavailable(err) {
		t.Fatalf("got %v", err)
	}
	repair()
	e.Eventually("the object", func() bool {
		view, err := namespaces.Watch(t.Context(), "", "default")
		return err == nil && view.Object() != nil
	})
}

func TestUserWhoMayNotListPolls(t *testing.T) {
	e := ct.New(t)
	e.Create(ct.Namespace("$N"), ct.ServiceAccount("a"))
	config := e.UserConfig("$N", ct.Role("Role", "get", ct.Rule(`""`, "serviceaccounts", "get")), ct.Binding("Role", "get", "get", "kind: User, name: $N"))
	accounts := resourceOf(t, connect(t, config, Hooks{}), manifest.ServiceAccount)
	e.Eventually("the Role's effect", func() bool { _, err := accounts.Get(t.Context(), e.Name, "a"); return err == nil })
	if view := watchOne(e, accounts, "a"); view.Object() == nil || view.Changed != nil {
		t.Errorf("got %+v", view)
	}
	if _, err := accounts.WatchAll(t.Context(), e.Name, ""); !apierrors.IsForbidden(err) {
		t.Errorf("WatchAll gives %v", err)
	}
}

func TestWatchFromAReplyNeedsNoListAndDropsSchemas(t *testing.T) {
	e := ct.New(t)
	e.Create(ct.WidgetCRD)
	ref := ct.InCluster(ct.CRDs, "widgets.$N.test")
	crds := resourceOf(t, connect(t, e.Config, Hooks{}), manifest.CRD)
	crds.WatchFrom(e.Get(ref))
	e.Patch("someone", ref, "metadata: {labels: {a: b}}")
	e.Eventually("the label", func() bool { return watchOne(e, crds, ref.Name).Object().GetLabels()["a"] == "b" })

	crd := watchOne(e, crds, ref.Name).Object()
	if crd.GroupVersionKind().GroupKind() != manifest.CRD || manifest.Maps(crd.Object, "spec", "versions")[0]["schema"] != nil {
		t.Errorf("got %v", crd)
	}
	if lists := countRequests(e, isList); lists != 0 {
		t.Errorf("%d lists, want none", lists)
	}
}
