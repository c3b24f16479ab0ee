package kind_test

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
)

// bakedImages is the archive that a node of the offline mode imports as it starts. kind's own nodes have none.
const bakedImages = "/kind/images.tar"

func TestClusterBehindAnAirGapComesUpFromAPushedCache(t *testing.T) {
	// It has a cluster of its own, so no stage waits for it. It only spares the busiest one its load.
	t.Parallel()
	stages[asInstalled].Wait()
	began, dir := time.Now(), t.TempDir()
	address := gatewayAddress(t)
	_, err := cluster.onNode(cluster.name+"-control-plane", "test -e "+bakedImages)
	isOffline := err == nil

	caFile := filepath.Join(dir, "mirror.crt")
	mirror := newRegistry(t, address)
	mirror.TLS = &tls.Config{Certificates: []tls.Certificate{newCertificate(t, address, caFile)}}
	mirror.StartTLS()
	source, pages := newRegistry(t, address), http.NewServeMux()
	pages.Handle("/v2/", source.Config.Handler)
	source.Config.Handler = pages
	source.Start()
	sourceHost, mirrorHost := source.Listener.Addr().String(), mirror.Listener.Addr().String()

	digests := map[string]string{}
	for image := range strings.FieldsSeq(runBinary(t, "images", "-c", "testdata/cluster.yml", "--only", "flannel,hello")) {
		tag, err := name.NewTag(image)
		noError(t, err)
		digests[path.Base(tag.RepositoryStr())] = publish(t, image, sourceHost+"/"+tag.RepositoryStr()+":by-tag", isOffline)
	}
	pinned := "/e2e-test-images/busybox@" + digests["busybox"]
	hello, err := os.ReadFile("testdata/hello.yaml")
	noError(t, err)
	pages.HandleFunc("/hello.yaml", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(regexp.MustCompile(`image: .*`).ReplaceAll(hello, []byte("image: "+sourceHost+pinned)))
	})

	run := func(cache string, args ...string) {
		t.Helper()
		t.Log(runBinary(t, append(args, "-c", "testdata/air-gap.yml", "--cache-dir", cache, "--var", "SOURCE="+sourceHost, "--var", "MIRROR="+mirrorHost)...))
	}
	fetched, carried := filepath.Join(dir, "fetched"), filepath.Join(dir, "carried")
	run(fetched, "fetch", "--images", "--plain-http", sourceHost)
	source.Close()
	noError(t, os.Rename(fetched, carried))
	run(carried, "push", "--ca-file", caFile)
	pushed := time.Now()

	// containerd trusts every certificate in this folder.
	mounts := []v1alpha4.Mount{{HostPath: caFile, ContainerPath: "/etc/ssl/certs/mirror.crt", Readonly: true}}
	if isOffline {
		mounts = append(mounts, v1alpha4.Mount{HostPath: exportKubernetesImages(t), ContainerPath: bakedImages, Readonly: true})
	}
	gapped := newLoneNode(t, mounts)
	created := time.Now()
	held, err := gapped.onNode(gapped.name+"-control-plane", "ctr --namespace k8s.io images list --quiet")
	if err != nil || !strings.Contains(held, "kube-apiserver") || strings.Contains(held, "flannel") || strings.Contains(held, "busybox") {
		t.Fatalf("the node should have Kubernetes' images and none of the addons', but has (%v):\n%s", err, held)
	}
	run(carried, "up", "--offline", "--kubeconfig", gapped.kubeconfig, "--timeout", patience.String())

	for namespace, want := range map[string]string{"kube-flannel": "/flannel-io/flannel@" + digests["flannel"], "hello": pinned} {
		pods, err := gapped.core.Pods(namespace).List(t.Context(), metav1.ListOptions{})
		noError(t, err)
		if len(pods.Items) != 1 || pods.Items[0].Status.Phase != corev1.PodRunning {
			t.Fatalf("want one running pod in %s, got %v", namespace, pods.Items)
		}
		if got := pods.Items[0].Status.ContainerStatuses[0].ImageID; got != mirrorHost+"/k8s"+want {
			t.Errorf("the pod in %s runs %s, want the mirror's %s", namespace, got, want)
		}
	}
	t.Logf("the images took %s, kind %s, and up %s", pushed.Sub(began).Round(time.Second), created.Sub(pushed).Round(time.Second), time.Since(created).Round(time.Second))
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runBinary runs the binary, which must succeed, and returns its standard output. Its progress goes to the test's log.
func runBinary(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Getenv("BOOTSTRAP_BIN"), args...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

// gatewayAddress is this machine's address on the nodes' network.
func gatewayAddress(t *testing.T) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "docker", "inspect", cluster.name+"-control-plane",
		"--format", "{{.NetworkSettings.Networks.kind.Gateway}}").Output()
	noError(t, err)
	return strings.TrimSpace(string(output))
}

// newRegistry returns an empty registry at the address, for the caller to start.
func newRegistry(t *testing.T, address string) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	noError(t, err)
	silent := log.New(io.Discard, "", 0)
	handler := registry.New(registry.Logger(silent), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir())))
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: silent}}
	t.Cleanup(server.Close)
	return server
}

// newCertificate makes a certificate for the address under a new CA, and writes both to caFile.
func newCertificate(t *testing.T, address, caFile string) tls.Certificate {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(address, nil, nil)
	noError(t, err)
	noError(t, os.WriteFile(caFile, chain, 0o644))
	certificate, err := tls.X509KeyPair(chain, key)
	noError(t, err)
	return certificate
}

// publish puts an image into the source registry, and returns its digest there. It takes the image from upstream, or
// in the offline mode from a node of the shared cluster.
func publish(t *testing.T, image, as string, isOffline bool) string {
	t.Helper()
	target, err := name.ParseReference(as, name.Insecure)
	noError(t, err)
	if isOffline {
		if output, err := cluster.onNode(cluster.name+"-control-plane", "ctr --namespace k8s.io images push --plain-http "+as+" "+image); err != nil {
			t.Fatalf("push %s: %v: %s", image, err, output)
		}
	} else {
		upstream, err := name.ParseReference(image)
		noError(t, err)
		content, err := remote.Image(upstream, remote.WithContext(t.Context()), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
		noError(t, err)
		noError(t, remote.Write(target, content, remote.WithContext(t.Context())))
	}
	published, err := remote.Head(target, remote.WithContext(t.Context()))
	noError(t, err)
	return published.Digest.String()
}

// exportKubernetesImages returns the path of an archive of the images that kubeadm needs, and of no addon's.
func exportKubernetesImages(t *testing.T) string {
	t.Helper()
	archive, err := os.Create(filepath.Join(t.TempDir(), "images.tar"))
	noError(t, err)
	defer archive.Close()
	export := exec.CommandContext(t.Context(), "docker", "exec", cluster.name+"-control-plane", "sh", "-ec",
		`ctr --namespace k8s.io images export - $(ctr --namespace k8s.io images list --quiet | grep -E '^registry.k8s.io/(coredns/)?[^/@]*$')`)
	export.Stdout, export.Stderr = archive, t.Output()
	noError(t, export.Run())
	return archive.Name()
}

// newLoneNode creates a cluster of one node with no CNI, which ends with the test.
func newLoneNode(t *testing.T, mounts []v1alpha4.Mount) *kindCluster {
	t.Helper()
	c, err := newKindCluster()
	noError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			c.saveLogs()
		}
		c.delete()
	})
	mounts = append(mounts, v1alpha4.Mount{HostPath: os.Getenv("E2E_BRIDGE_PLUGIN"), ContainerPath: "/opt/cni/bin/bridge", Readonly: true})
	noError(t, c.provider.Create(c.name,
		kind.CreateWithV1Alpha4Config(&v1alpha4.Cluster{
			Networking: v1alpha4.Networking{DisableDefaultCNI: true},
			KubeadmConfigPatches: []string{
				noLeaderElection("v1beta3", `{leader-elect: "false"}`),
				noLeaderElection("v1beta4", `[{name: leader-elect, value: "false"}]`),
			},
			Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, ExtraMounts: mounts}},
		}),
		kind.CreateWithNodeImage(os.Getenv("E2E_NODE_IMAGE")), kind.CreateWithKubeconfigPath(c.kubeconfig), kind.CreateWithRetain(true),
	))
	c.config, err = clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	noError(t, err)
	c.core, err = coreclient.NewForConfig(c.config)
	noError(t, err)
	return c
}
