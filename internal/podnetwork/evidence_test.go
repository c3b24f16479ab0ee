package podnetwork

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/kube"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

func TestFlagValue(t *testing.T) {
	for args, want := range map[string]string{
		"server":                       "",
		"--disable a":                  "a",
		"--disable=a":                  "a",
		"--disable a,b -v --disable=c": "a,b,c",
		"--disable-agent a":            "",
		"server --disable":             "",
	} {
		if got := FlagValue(strings.Fields(args), "--disable"); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestKubeadmConfigDeclaresARangeOrThatThereIsNone(t *testing.T) {
	for text, want := range map[string]Evidence{
		"networking: {podSubnet: '10.1.0.0/16,fd00::/56'}":              {Declared: ranges("10.1.0.0/16", "fd00::/56")},
		"networking: {dnsDomain: cluster.local}":                        {KubeadmHasNone: true},
		"controllerManager: {extraArgs: {allocate-node-cidrs: 'true'}}": {},
		"networking: {podSubnet: malformed}":                            {},
		"{malformed":                                                    {},
	} {
		var got Evidence
		if got.readKubeadm(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

// The evidence covers the whole cluster, so this one test takes a cluster through each stage.
func TestGatherFollowsTheClusterAsItIsSetUp(t *testing.T) {
	e := clustertest.NewWith(t, testcluster.Options{NoControllerManager: true})
	connect := func(config *rest.Config) *kube.Client {
		client, err := kube.NewClient(config, kube.Hooks{})
		clustertest.Must(t, err)
		t.Cleanup(client.Close)
		return client
	}
	admin := connect(e.Config)
	expect := func(stage string, client *kube.Client, want Evidence) {
		t.Helper()
		if got, err := Gather(t.Context(), client); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v and error %v, want %+v", stage, got, err, want)
		}
	}
	inKubeSystem := func(resource, name string) clustertest.Ref {
		return clustertest.Ref{Resource: resource, Namespace: "kube-system", Name: name}
	}
	node := clustertest.InCluster("/v1/nodes", "worker")

	// Timestamps have whole seconds, so the node must be older than that for its age to differ from the account's.
	e.Eventually("the node grow old", func() bool { return time.Since(e.Get(node).GetCreationTimestamp().Time) > 2*time.Second })
	expect("with no controller manager", admin, Evidence{Kubeadm: true, Declared: ranges(testcluster.PodCIDR)})

	e.Create(clustertest.ServiceAccount("default, namespace: kube-system"))
	managerStart := e.Get(inKubeSystem(clustertest.ServiceAccounts, "default")).GetCreationTimestamp().Time
	e.Eventually("the node left without a range", func() bool {
		got, err := Gather(t.Context(), admin)
		clustertest.Must(t, err)
		if got.Unallocated > time.Since(managerStart) {
			t.Fatalf("the node has waited %s, which is longer than the controller manager has run", got.Unallocated)
		}
		return got.Unallocated > 0
	})

	allocated := ranges("10.244.1.0/24", "fd00::/64")
	e.Patch("allocator", node, `spec: {podCIDR: 10.244.1.0/24, podCIDRs: [10.244.1.0/24, "fd00::/64"]}`)
	expect("with the node's ranges", admin, Evidence{Kubeadm: true, Declared: ranges(testcluster.PodCIDR), Allocated: allocated})

	e.Eventually("admission accept a pod", func() bool {
		return e.NewApplier(e.Cluster.Config, "kubelet").Apply(clustertest.Object("v1", "Pod", "manager, namespace: kube-system, labels: {component: kube-controller-manager}",
			"spec: {containers: [{name: main, image: manager, command: [manager, --cluster-cidr], args: [10.240.0.0/12]}]}")) == nil
	})
	expect("with an edited flag", admin, Evidence{Kubeadm: true, Declared: ranges("10.240.0.0/12"), Allocated: allocated})

	e.Delete(inKubeSystem(clustertest.ConfigMaps, "kubeadm-config"))
	expect("without kubeadm", admin, Evidence{Declared: ranges("10.240.0.0/12"), Allocated: allocated})
	expect("as a user with no rights", connect(e.UserConfig("$N")), Evidence{})
	e.ExpectWrites("", 0)

	for _, resource := range []string{"nodes", "pods", "configmaps", "serviceaccounts"} {
		remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
			if r.Resource == resource {
				http.Error(w, "broken", http.StatusInternalServerError)
				return
			}
			next.ServeHTTP(w, req)
		})
		if _, err := Gather(t.Context(), admin); !apierrors.IsInternalError(err) {
			t.Errorf("with %s broken: got %v, want the server's error", resource, err)
		}
		remove()
	}
}

func TestK3sTellsItsRangeOnItsServerNode(t *testing.T) {
	for args, want := range map[string]string{
		`["server","--cluster-cidr","10.9.0.0/16,fd00::/56"]`: "10.9.0.0/16,fd00::/56",
		`["server","--flannel-backend","none"]`:               "10.42.0.0/16",
		`["agent"]`:                                           "",
	} {
		var e Evidence
		if e.readNode(corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"k3s.io/node-args": args}}}); Join(e.Declared) != want {
			t.Errorf("%s gave %v, want %s", args, e.Declared, want)
		}
	}
}
