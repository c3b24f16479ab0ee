package profile

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/kube"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

func TestOnlyAControlPlaneTaintKeepsWorkloadsOff(t *testing.T) {
	for taint, want := range map[string]bool{
		"": true,
		"{key: node.kubernetes.io/not-ready, effect: NoSchedule}":                true,
		"{key: node-role.kubernetes.io/control-plane, effect: PreferNoSchedule}": true,
		"{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}":       false,
		"{key: node-role.kubernetes.io/master, effect: NoExecute}":               false,
	} {
		if got := acceptsWorkloads(parseAll[corev1.Node](t, "spec: {taints: ["+taint+"]}")[0]); got != want {
			t.Errorf("%s: got %t", taint, got)
		}
	}
}

func TestDetectCNI(t *testing.T) {
	const (
		readyNode    = `{metadata: {name: a}, status: {conditions: [{type: Ready, status: "True"}]}}`
		notReadyNode = `{metadata: {name: b}, status: {conditions: [{type: Ready, status: "False"}]}}`
	)
	proxy := clustertest.Workload("DaemonSet", "kube-proxy", "proxy", "hostNetwork: true", "")
	cni := clustertest.CNI("agent, namespace: net", "agent")
	for _, c := range []struct {
		daemonSets, nodes []string
		want              string
	}{
		{nil, nil, ""},
		{[]string{proxy}, []string{notReadyNode}, ""},
		{[]string{proxy}, []string{notReadyNode, readyNode}, "node a is Ready, so the cluster has one"},
		{[]string{proxy, cni}, []string{notReadyNode}, "the cluster runs DaemonSet net/agent"},
		{[]string{cni}, []string{readyNode}, "the cluster runs DaemonSet net/agent"},
	} {
		if got := detectCNI(parseAll[appsv1.DaemonSet](t, c.daemonSets...), parseAll[corev1.Node](t, c.nodes...)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func read(t *testing.T, config *rest.Config, installed []string, installedErr error) (*Profile, error) {
	t.Helper()
	client, err := kube.NewClient(config, kube.Hooks{})
	clustertest.Must(t, err)
	defer client.Close()
	return Read(t.Context(), client, func(context.Context) ([]string, error) { return installed, installedErr })
}

func expectProfile(t *testing.T, got *Profile, err error, want Profile) {
	t.Helper()
	clustertest.Must(t, err)
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("got  %+v\nwant %+v", *got, want)
	}
}

// A profile covers the whole cluster, so the subtests take turns on one. Only the last changes it.
func TestRead(t *testing.T) {
	cluster := clustertest.StartCluster(t, testcluster.Options{
		Nodes: []testcluster.Node{{Name: "lone", ControlPlane: true}}, NeedCNI: true, NoPodCIDRs: true, NoControllerManager: true,
	})
	version, err := clustertest.On(t, cluster).Typed.ServerVersionWithContext(t.Context())
	clustertest.Must(t, err)

	t.Run("a bare cluster is profiled with no write", func(t *testing.T) {
		e := clustertest.On(t, cluster)
		got, err := read(t, e.Config, nil, nil)
		expectProfile(t, got, err, Profile{Version: version.GitVersion, Distribution: "kubeadm", NoPodCIDRs: true, LoneControlPlane: true, Present: map[string]string{}})
		e.ExpectWrites("", 0)
	})

	t.Run("a user with no rights is given no CNI to install", func(t *testing.T) {
		forbidden := apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("no rights"))
		got, err := read(t, clustertest.On(t, cluster).UserConfig("$N"), nil, forbidden)
		expectProfile(t, got, err, Profile{
			Version: version.GitVersion, CNI: "this user may not list nodes, so the cluster is taken to have one", Present: map[string]string{},
		})
	})

	t.Run("a user who may list only nodes learns what they show", func(t *testing.T) {
		e := clustertest.On(t, cluster)
		config := e.UserConfig("$N", clustertest.Role("ClusterRole", "$N", clustertest.Rule(`""`, "nodes", "list")),
			clustertest.Binding("ClusterRole", "$N", "$N", "kind: User, name: $N"))
		var got *Profile
		var err error
		e.Eventually("the binding take effect", func() bool {
			got, err = read(t, config, nil, nil)
			return err != nil || got.LoneControlPlane
		})
		expectProfile(t, got, err, Profile{Version: version.GitVersion, LoneControlPlane: true, Present: map[string]string{}})
	})

	t.Run("any other error fails the read", func(t *testing.T) {
		e := clustertest.On(t, cluster)
		unreadable := errors.New("unreadable record")
		if _, err := read(t, e.Config, nil, unreadable); !errors.Is(err, unreadable) {
			t.Errorf("got %v, want %v", err, unreadable)
		}
		for _, path := range []string{
			"/version", "/apis", "/api/v1/nodes", "/api/v1/namespaces/kube-system/pods", "/apis/apps/v1/daemonsets",
			"/apis/storage.k8s.io/v1/storageclasses", "/apis/networking.k8s.io/v1/ingressclasses",
		} {
			remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
				if r.Path == path {
					http.Error(w, "broken", http.StatusInternalServerError)
					return
				}
				next.ServeHTTP(w, req)
			})
			if _, err := read(t, e.Config, nil, nil); !apierrors.IsInternalError(err) {
				t.Errorf("with %s broken: got %v, want the server's error", path, err)
			}
			remove()
		}
	})

	t.Run("what a cluster already has is listed", func(t *testing.T) {
		e := clustertest.On(t, cluster)
		clustertest.Must(t, cluster.AddNode(t.Context(), testcluster.Node{Name: "worker"}))
		e.Patch("kubeadm", clustertest.Ref{Resource: clustertest.ConfigMaps, Namespace: "kube-system", Name: "kubeadm-config"},
			`data: {ClusterConfiguration: "networking: {podSubnet: 10.244.0.0/16}"}`)
		e.Create(
			clustertest.CNI("agent, namespace: kube-system", "agent"),
			clustertest.Object("storage.k8s.io/v1", "StorageClass", `fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`, "provisioner: storage.test/none"),
			clustertest.Object("storage.k8s.io/v1", "StorageClass", "slow", "provisioner: storage.test/none"),
			clustertest.Object("networking.k8s.io/v1", "IngressClass", "nginx", "spec: {controller: ingress.test/none}"),
			clustertest.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "issuers.cert-manager.io",
				"spec: {group: cert-manager.io, scope: Namespaced, names: {kind: Issuer, plural: issuers}, versions: ["+clustertest.CRDVersion("v1", true, "")+"]}"),
		)
		var got *Profile
		var err error
		e.Eventually("cert-manager.io in discovery", func() bool {
			got, err = read(t, e.Config, []string{"web", "db"}, nil)
			return err != nil || got.Present["cert-manager"] != ""
		})
		expectProfile(t, got, err, Profile{
			Version: version.GitVersion, Distribution: "kubeadm", CNI: "the cluster runs DaemonSet kube-system/agent", Installed: []string{"db", "web"},
			Present: map[string]string{
				"cert-manager":       "the cluster serves cert-manager.io",
				"local-path-storage": "the cluster has the default StorageClass fast",
				"traefik":            "the cluster has the IngressClass nginx",
			},
		})
	})
}
