package kubeconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKubeconfigSearch(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) string {
		path := filepath.Join(dir, name)
		text := fmt.Sprintf("{current-context: %q, contexts: [{name: %[1]q, context: {cluster: %[1]q}}], clusters: [{name: %[1]q, cluster: {server: 'https://127.0.0.1:1'}}]}", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	absent := filepath.Join(dir, "absent")
	expect := func(want, flag, context string) {
		t.Helper()
		target, err := new(Finder).find(flag, context, []string{absent, filepath.Join(dir, "k3s")})
		if got := fmt.Sprint(target, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	t.Setenv("HOME", dir)
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	// Each step adds a place that wins over those before it.
	expect("found no kubeconfig; pass --kubeconfig", "", "")
	write("k3s")
	expect("context k3s of", "", "")
	write(".kube/config")
	expect("context .kube/config of", "", "")
	t.Setenv("KUBECONFIG", absent)
	expect("KUBECONFIG names "+absent+", which does not exist", "", "")
	t.Setenv("KUBECONFIG", strings.Join([]string{absent, write("first"), write("second")}, string(filepath.ListSeparator)))
	expect("context first of", "", "")
	expect("context second of", "", "second")
	expect(`has no context "secnod"; did you mean "second"?`, "", "secnod")
	expect("context flag of", write("flag"), "")
	expect("cannot read the kubeconfig "+absent, absent, "")
	expect("has no context", os.DevNull, "")
}
