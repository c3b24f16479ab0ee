package profile

import (
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/podnetwork"
)

func parseAll[T any](t *testing.T, documents ...string) []T {
	t.Helper()
	objects := make([]T, len(documents))
	for i, document := range documents {
		clustertest.Must(t, yaml.UnmarshalStrict([]byte(document), &objects[i]))
	}
	return objects
}

func k3sNode(args string) string {
	return "metadata: {annotations: {k3s.io/node-args: '" + args + "'}}"
}
func rke2Node(args string) string {
	return "metadata: {annotations: {rke2.io/node-args: '" + args + "'}}"
}

func TestDetectDistribution(t *testing.T) {
	for _, c := range []struct {
		version, node string
		kubeadm       bool
		want          string
	}{
		{"v1.34.3+k3s1", "", false, "k3s"},
		{"v1.34.3+rke2r1", "", false, "RKE2"},
		{"v1.34.3+k0s", "", false, "k0s"},
		{"v1.34.3-eks-a1b2c3d", "", false, "EKS"},
		{"v1.34.3-gke.1000", "", false, "GKE"},
		{"v1.34.3", k3sNode(`["agent"]`), false, "k3s"},
		{"v1.34.3", "spec: {providerID: 'kind://docker/kind/kind-worker'}", true, "kind"},
		{"v1.34.3", "metadata: {labels: {minikube.k8s.io/name: minikube}}", true, "minikube"},
		{"v1.34.3", "", true, "kubeadm"},
		{"v1.34.3", "", false, ""},
	} {
		if got := detectDistribution(c.version, parseAll[corev1.Node](t, "", c.node), podnetwork.Evidence{Kubeadm: c.kubeadm}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestBundledComponentsCountUnlessAFlagDisablesThem(t *testing.T) {
	allOfK3s := map[string]string{
		"traefik": "k3s ships traefik", "metallb": "k3s ships servicelb",
		"local-path-storage": "k3s ships local-storage", "metrics-server": "k3s ships metrics-server",
	}
	for name, c := range map[string]struct {
		distribution, node, cni string
		present                 map[string]string
	}{
		"k3s":                     {"k3s", k3sNode(`["server"]`), "k3s ships one", allOfK3s},
		"k3s with malformed args": {"k3s", k3sNode(`--disable traefik`), "k3s ships one", allOfK3s},
		"k3s with no flannel":     {"k3s", k3sNode(`["server","--flannel-backend=none"]`), "", allOfK3s},
		"k3s with three disabled": {"k3s", k3sNode(`["server","--disable","traefik,servicelb","--disable=metrics-server"]`), "k3s ships one",
			map[string]string{"local-path-storage": "k3s ships local-storage"}},
		"RKE2":           {"RKE2", rke2Node(`["server"]`), "RKE2 ships one", map[string]string{"metrics-server": "RKE2 ships rke2-metrics-server"}},
		"RKE2 made bare": {"RKE2", rke2Node(`["server","--cni","none","--disable","rke2-metrics-server"]`), "", nil},
		"k0s":            {"k0s", "", "k0s ships one", nil},
		"EKS":            {"EKS", "", "EKS ships one", nil},
		"GKE":            {"GKE", "", "GKE ships one", nil},
		"kind":           {"kind", "", "", nil},
		"kubeadm":        {"kubeadm", "", "", nil},
	} {
		p := Profile{Distribution: c.distribution, Present: map[string]string{}}
		p.addBundledComponents(parseAll[corev1.Node](t, k3sNode(`["agent"]`), c.node))
		if p.CNI != c.cni || !maps.Equal(p.Present, c.present) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, p.CNI, p.Present, c.cni, c.present)
		}
	}
}

func TestK0sShipsACNIOnlyIfItsDaemonSetIsThereOrYetToCome(t *testing.T) {
	const notReady = `{metadata: {name: a}, status: {conditions: [{type: Ready, status: "False"}]}}`
	const ready = `{metadata: {name: a}, status: {conditions: [{type: Ready, status: "True"}]}}`
	proxy := clustertest.Workload("DaemonSet", "kube-proxy", "proxy", "hostNetwork: true", "")
	router := clustertest.CNI("kube-router, namespace: kube-system", "router")
	for name, c := range map[string]struct {
		distribution      string
		daemonSets, nodes []string
		unknown           bool
		want              string
	}{
		"provider custom":                {"k0s", []string{proxy}, []string{notReady}, false, ""},
		"provider custom, no worker yet": {"k0s", []string{proxy}, nil, false, ""},
		"provider custom, no kube-proxy": {"k0s", nil, []string{notReady}, false, ""},
		"kube-router":                    {"k0s", []string{proxy, router}, []string{notReady}, false, "k0s ships one"},
		"a Ready node":                   {"k0s", []string{proxy}, []string{ready}, false, "k0s ships one"},
		"only just started":              {"k0s", nil, nil, false, "k0s ships one"},
		"DaemonSets may not be listed":   {"k0s", nil, []string{notReady}, true, "k0s ships one"},
		"k3s, whose CNI has no pods":     {"k3s", []string{proxy}, []string{notReady}, false, "k3s ships one"},
	} {
		p := Profile{Distribution: c.distribution, Present: map[string]string{}}
		nodes := parseAll[corev1.Node](t, c.nodes...)
		p.addBundledComponents(nodes)
		if p.addObservedCNI(parseAll[appsv1.DaemonSet](t, c.daemonSets...), c.unknown, nodes); p.CNI != c.want {
			t.Errorf("%s: got %q, want %q", name, p.CNI, c.want)
		}
	}
}
