package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

// cacheFromCorpus fills a cache with upstream's manifests, and returns the flags that use it alone.
// Each file goes under its own hash, so an addon finds it only if it is the one that the addon pins.
func (e *env) cacheFromCorpus(files ...string) []string {
	e.t.Helper()
	cache := e.t.TempDir()
	must(e.t, os.Mkdir(filepath.Join(cache, "sha256"), 0o755))
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(*corpus, file))
		must(e.t, err)
		must(e.t, os.WriteFile(filepath.Join(cache, "sha256", fmt.Sprintf("%x", sha256.Sum256(data))), data, 0o644))
	}
	return []string{"--offline", "--cache-dir", cache}
}

// TestCorpusAsBuiltInAddons shows that a real API server takes the patched manifests. No program of Calico's runs.
func TestCorpusAsBuiltInAddons(t *testing.T) {
	if *corpus == "" {
		t.Skip("needs -corpus; see `make corpus`")
	}
	e := envOn(t, startCluster(t, testcluster.Options{Nodes: kubeadmNodes, NeedCNI: true, NoMounts: true}))
	offline := e.cacheFromCorpus("calico/calico.yaml", "metallb/metallb-native.yaml")
	calicoNode := func() corev1.Container {
		set, err := e.typed.AppsV1().DaemonSets("kube-system").Get(t.Context(), "calico-node", metav1.GetOptions{})
		must(t, err)
		for _, c := range set.Spec.Template.Spec.InitContainers {
			if len(c.Command) == 0 {
				t.Errorf("a patch added the container %s, which upstream's manifest lacks", c.Name)
			}
		}
		return set.Spec.Template.Spec.Containers[0]
	}

	e.write("cluster.yml", "network: {provider: calico}")
	e.up(offline...).expectNot("warning")
	e.run("wait", "nodes=2").expect(0)
	e.expectSettled(offline...)
	if env := calicoNode().Env; !slices.Contains(env, corev1.EnvVar{Name: "CALICO_IPV4POOL_CIDR", Value: testcluster.PodCIDR}) {
		t.Errorf("Calico was not given the cluster's pod network: %v", env)
	}

	everyOption, err := os.ReadFile("../addons/testdata/every-option-downloaded.yml")
	must(t, err)
	// This cluster has no IPv6, and nothing here serves MetalLB's webhook. The tests on kind run that.
	e.write("cluster.yml", strings.NewReplacer(
		",fd00:10:244::/56", "",
		"  metallb:\n", "  metallb:\n    exclude: [{kind: ValidatingWebhookConfiguration}]\n",
	).Replace(string(everyOption)))
	e.up(offline...)
	e.expectSettled(offline...)
	node := calicoNode()
	if probes := fmt.Sprint(node.LivenessProbe.Exec, node.ReadinessProbe.Exec); strings.Contains(probes, "bird") {
		t.Errorf("with vxlan the probes still ask for BIRD: %s", probes)
	}
	for image := range strings.FieldsSeq(e.run(append([]string{"images"}, offline...)...).expect(0, "calico-cni").stdout.String()) {
		if !strings.HasPrefix(image, "mirror.example.com/") {
			t.Errorf("no option replaces the image %s", image)
		}
	}
}
