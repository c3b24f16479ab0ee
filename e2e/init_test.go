package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// initialized runs `init` in a new folder, and checks the file. An unwanted text starts with "!".
func (e *env) initialized(texts ...string) {
	e.t.Helper()
	e.dir = e.t.TempDir()
	e.run("init", "--wait", patience.String()).expect(0, "Wrote cluster.yml for")
	data, err := os.ReadFile(filepath.Join(e.dir, "cluster.yml"))
	must(e.t, err)
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(string(data), text) == unwanted {
			e.t.Fatalf("%q: unwanted is %v, but the file is:\n%s", text, unwanted, data)
		}
	}
}

func TestInitFitsTheFileToTheCluster(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{Nodes: []testcluster.Node{{Name: "lone", ControlPlane: true}}, NeedCNI: true})
	node := inCluster("/v1/nodes", "lone")
	k3s := func(args string) {
		e.patch("k3s", node, `{"metadata": {"annotations": {"k3s.io/node-args": `+args+`}}}`)
	}

	k3s(`"[\"server\",\"--disable\",\"servicelb,other\"]"`)
	e.initialized("a k3s cluster", "k3s ships one", "!provider:", "k3s ships traefik", "k3s ships local-storage", "k3s ships metrics-server", "# metallb:")
	k3s(`"[\"server\",\"--flannel-backend=none\"]"`)
	e.initialized("\n  provider: flannel", "k3s ships servicelb")
	k3s("null")

	e.initialized("a kubeadm cluster", "\n  provider: flannel", "\n  cert-manager:\n    tolerate_control_plane: true", "!\nname:")
	e.expectNoWriteAtAll()
	e.up().expect(0, "flannel: ready", "cert-manager: ready")

	// A second file must neither install those again nor remove them.
	must(t, e.cluster.AddNode(t.Context(), testcluster.Node{Name: "worker"}))
	e.initialized("runs DaemonSet kube-flannel/", "!provider:", "serves cert-manager.io", "!tolerate_control_plane", "\nname: second")
	e.up("-y").expect(0, "hello: ready").expectNot("deleted")
}

func TestInitIsNotHeldUpByAClusterThatNeverAnswers(t *testing.T) {
	e := newEnv(t)
	e.proxy.Intercept(func(_ testcluster.Request, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		<-r.Context().Done()
	})
	e.run("init", "--wait", "200ms").expect(0, "fitted to no cluster: it gave no answer within 200ms", "uncomment `network`")
	e.run("validate").expect(0)
}
