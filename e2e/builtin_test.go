package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

var kubeadmNodes = []testcluster.Node{{Name: "control-plane", ControlPlane: true}, {Name: "worker"}}

func TestBuiltInAddonsFromInstallToRemoval(t *testing.T) {
	e := envOn(t, startCluster(t, testcluster.Options{Nodes: kubeadmNodes, NeedCNI: true})) // Not parallel: its CRDs keep both cores busy.
	example := absolute(t, "../configs/cluster.yml")
	e.run("plan", "-c", example, "--exit-code").expect(3, "create ClusterIssuer", "0 to change, 0 to delete")
	e.expectWrites("", 0)

	// The kinds that we know wait for their operators' conditions.
	releases := []func(){e.cluster.HoldImage("cert-manager-controller"), e.cluster.HoldImage("prometheus-operator")}
	up := e.start("up", "-c", example).says(
		"waiting for ClusterIssuer cluster-ca to be ready", "waiting for Certificate cert-manager/cluster-ca to be ready",
		"waiting for Prometheus monitoring/k8s to be ready", "waiting for Alertmanager monitoring/main to be ready")
	for _, release := range releases {
		release()
	}
	up.expect(0, "flannel: ready", "cert-manager: ready", "prometheus: ready").expectNot("warning")
	e.run("wait", "nodes=2").expect(0)
	if config := fmt.Sprint(e.client(ref{configMaps, "kube-flannel", ""}).List(t.Context(), metav1.ListOptions{})); !strings.Contains(config, testcluster.PodCIDR) {
		t.Fatalf("flannel was not given the cluster's pod network: %s", config)
	}
	e.expectSettled("-c", example)
	e.run("status", "-c", example).expect(0, " healthy").expectNot("unhealthy")

	// Every option must be acceptable to a real server.
	everyOption := absolute(t, "../addons/testdata/every-option.yml")
	e.up("-c", everyOption, "--no-wait", "--skip", "flannel")
	e.expectSettled("-c", everyOption, "--no-wait", "--skip", "flannel")

	e.run("down", "-c", example, "-y").expect(0, "flannel: removed", "kept CustomResourceDefinition issuers.cert-manager.io")
	if deletions := e.writes("daemonsets"); !strings.Contains(deletions[len(deletions)-1].Path, "kube-flannel") {
		t.Fatalf("the CNI did not go last: %s", deletions[len(deletions)-1].Path)
	}
}

func TestFlannelIsRefusedWhereItCannotWork(t *testing.T) {
	t.Parallel()
	t.Run("nodes get no pod CIDR", func(t *testing.T) {
		e := newEnvWith(t, testcluster.Options{NoPodCIDRs: true, NeedCNI: true})
		expectRefusal := func() {
			for _, network := range []string{"", ", pod_network_cidr: 10.244.0.0/16"} {
				e.write("cluster.yml", "network: {provider: flannel"+network+"}")
				e.run("up").expect(1, "gives its nodes no pod CIDR", "--pod-network-cidr")
			}
		}
		expectRefusal()
		// Without kubeadm's own word for it, the nodes alone tell.
		e.delete(ref{configMaps, "kube-system", "kubeadm-config"})
		expectRefusal()
		e.expectNoWriteAtAll()
	})
	t.Run("the config names another range than the cluster's", func(t *testing.T) {
		e := newEnv(t)
		e.write("cluster.yml", "network: {provider: flannel, pod_network_cidr: 10.99.0.0/16}")
		e.run("up").expect(1, "pod_network_cidr is 10.99.0.0/16", "10.244.")
		e.expectNoWriteAtAll()
	})
}

// expectNoWriteAtAll also covers the record and the Lease.
func (e *env) expectNoWriteAtAll() {
	e.t.Helper()
	for _, r := range e.proxy.Requests() {
		if r.IsWrite {
			e.t.Fatalf("a write: %s %s", r.Method, r.Path)
		}
	}
}

// TestCorpus installs upstream's manifests as they are. They are not part of the project, so it needs -corpus.
func TestCorpus(t *testing.T) {
	if *corpus == "" {
		t.Skip("needs -corpus; see `make corpus`")
	}
	folders, err := os.ReadDir(*corpus)
	must(t, err)
	for _, folder := range folders {
		for round := 1; folder.IsDir() && round <= *rounds; round++ {
			t.Run(fmt.Sprintf("%s/%d", folder.Name(), round), func(t *testing.T) {
				e := envOn(t, startCluster(t, testcluster.Options{}))
				e.config(fmt.Sprintf("corpus: {manifests: [%q]}", filepath.Join(*corpus, folder.Name())))
				t.Log(strings.TrimSpace(e.up("--no-wait").stdout.String()))
				if round == 1 {
					e.expectSettled("--no-wait")
				}
			})
		}
	}
}
