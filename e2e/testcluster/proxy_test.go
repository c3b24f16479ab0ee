package testcluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func newProxy(t *testing.T) (*Proxy, kubernetes.Interface) {
	t.Helper()
	proxy, err := cluster.NewProxy()
	check(t, err)
	t.Cleanup(proxy.Close)
	return proxy, kubernetes.NewForConfigOrDie(proxy.Config)
}

// discovers reports whether each form of discovery lists a kind in version v1.
func discovers(t *testing.T, config *rest.Config, group, kind string) (aggregated, legacy bool) {
	t.Helper()
	client := discovery.NewDiscoveryClientForConfigOrDie(config)
	lists := func(list *metav1.APIResourceList) bool {
		return list != nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind })
	}
	_, resources, _, err := client.GroupsAndMaybeResources()
	check(t, err)
	version := schema.GroupVersion{Group: group, Version: "v1"}
	list, err := client.ServerResourcesForGroupVersion(version.String())
	if !apierrors.IsNotFound(err) {
		check(t, err)
	}
	if resources == nil { // The server is too old for aggregated discovery.
		return lists(list), lists(list)
	}
	return lists(resources[version]), lists(list)
}

func TestProxyLogsAndStreams(t *testing.T) {
	needCluster(t)
	t.Parallel()
	proxy, client := newProxy(t)
	namespace := newNamespace(t)
	remove := proxy.Intercept(func(_ Request, w http.ResponseWriter, req *http.Request, _ http.Handler) {
		_, _ = fmt.Fprint(w, req.Proto)
	})
	if protocol, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(t.Context()); string(protocol) != "HTTP/2.0" {
		t.Errorf("got %q and error %v, want the middleware to answer HTTP/2.0", protocol, err)
	}
	remove()

	watcher, err := client.CoreV1().Secrets(namespace).Watch(t.Context(), metav1.ListOptions{})
	check(t, err)
	defer watcher.Stop()
	create(t, client.CoreV1().Secrets(namespace), &corev1.Secret{ObjectMeta: named("token")})
	if event := <-watcher.ResultChan(); event.Type != watch.Added {
		t.Errorf("got event %v, want the new Secret", event)
	}

	eventually(t, "the write has ended", func() bool { return !proxy.Requests()[2].End.IsZero() })
	log := proxy.Requests()
	if watch := log[1]; !watch.IsWatch || watch.Status != http.StatusOK || !watch.End.IsZero() {
		t.Errorf("got %+v, want a watch in flight", watch)
	}
	if write := log[2]; !write.IsWrite || write.Name != "token" || write.Namespace != namespace || write.Status != http.StatusCreated {
		t.Errorf("got %+v, want the Secret's creation", write)
	}
}

func TestRequestsAreParsed(t *testing.T) {
	for _, c := range []struct {
		method, url string
		want        Request
	}{
		{"GET", "/readyz", Request{Verb: "get"}},
		{"GET", "/apis/apps/v1", Request{Verb: "get", Group: "apps", Version: "v1", IsDiscovery: true}},
		{"GET", "/api/v1/pods", Request{Verb: "list", Version: "v1", Resource: "pods"}},
		{"PATCH", "/api/v1/namespaces/a?dryRun=All", Request{Verb: "patch", Version: "v1", Resource: "namespaces", Name: "a"}},
		{"PUT", "/api/v1/namespaces/a/finalize", Request{Verb: "update", Version: "v1", Resource: "namespaces", Name: "a", Subresource: "finalize", IsWrite: true}},
		{"GET", "/api/v1/namespaces/a/pods/b/log", Request{Verb: "get", Version: "v1", Namespace: "a", Resource: "pods", Name: "b", Subresource: "log"}},
		{"DELETE", "/apis/batch/v1/namespaces/a/jobs", Request{Verb: "deletecollection", Group: "batch", Version: "v1", Namespace: "a", Resource: "jobs", IsWrite: true}},
	} {
		got := parseRequest(httptest.NewRequest(c.method, c.url, nil))
		got.Method, got.Path, got.Query = "", "", nil
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s %s: got %+v, want %+v", c.method, c.url, got, c.want)
		}
	}
}

func TestProxyFalsifiesDiscovery(t *testing.T) {
	needCluster(t)
	t.Parallel()
	proxy, _ := newProxy(t)
	group := fmt.Sprintf("g%d.example.com", time.Now().UnixNano())
	expect := func(when, group, kind string, want bool) {
		t.Helper()
		if aggregated, legacy := discovers(t, proxy.Config, group, kind); aggregated != want || legacy != want {
			t.Errorf("%s, %s is listed: aggregated %t, legacy %t; want %t", when, kind, aggregated, legacy, want)
		}
	}

	thaw := proxy.FreezeDiscovery()
	createCRD(t, newCRD(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"}, "Widget"))
	expect("frozen", group, "Widget", false)
	expect("frozen", "", "Pod", true)
	thaw()
	expect("thawed", group, "Widget", true)

	reveal := proxy.HideKind(group, "Widget")
	proxy.HideKind("apps", "Deployment")
	expect("hidden", group, "Widget", false)
	expect("hidden", "apps", "Deployment", false)
	expect("beside a hidden kind", "apps", "DaemonSet", true)
	groups, err := discovery.NewDiscoveryClientForConfigOrDie(proxy.Config).ServerGroups()
	check(t, err)
	if !slices.Contains(metav1.ExtractGroupVersions(groups), group+"/v1") {
		t.Error("the hidden kind's group is not listed")
	}
	reveal()
	expect("revealed", group, "Widget", true)
}

func TestChaosFiresEveryFault(t *testing.T) {
	needCluster(t)
	t.Parallel()
	proxy, client := newProxy(t)
	namespace := newNamespace(t)
	core := client.CoreV1().RESTClient()
	stop := proxy.Chaos(1, 0.7)

	const kindsOfFault = 11
	acknowledged := 0
	for round := 0; len(proxy.Faults()) < kindsOfFault; round++ {
		if round == 1000 {
			t.Fatalf("only these faults fired: %v", proxy.Faults())
		}
		secret := &corev1.Secret{ObjectMeta: named(fmt.Sprint("s", round))}
		if core.Post().Namespace(namespace).Resource("secrets").Body(secret).MaxRetries(0).Do(t.Context()).Error() == nil {
			acknowledged++
		}
		_ = core.Get().AbsPath("/api").MaxRetries(0).Do(t.Context())
		if stream, err := core.Get().Namespace(namespace).Resource("pods").Param("watch", "true").MaxRetries(0).Stream(t.Context()); err == nil {
			_ = stream.Close()
		}
	}
	stop()

	stored, err := client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
	check(t, err)
	if lost := proxy.Faults()[FaultLostReply]; len(stored.Items) != acknowledged+lost {
		t.Errorf("%d Secrets are stored, want %d acknowledged and %d whose reply was lost", len(stored.Items), acknowledged, lost)
	}
}

func TestChaosEndsAWatch(t *testing.T) {
	needCluster(t)
	t.Parallel()
	proxy, client := newProxy(t)
	proxy.Chaos(1, 1)
	eventually(t, "a watch is dropped", func() bool {
		watcher, err := client.CoreV1().RESTClient().Get().Resource("nodes").Param("watch", "true").MaxRetries(0).Watch(t.Context())
		if err != nil {
			return false
		}
		for range watcher.ResultChan() {
			continue
		}
		return proxy.Faults()[FaultDroppedWatch] > 0
	})
}
