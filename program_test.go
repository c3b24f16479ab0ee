package bootstrap_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func TestProgramOfAnotherModuleInstallsInSilenceWithoutControllers(t *testing.T) {
	e := clustertest.NewWith(t, testcluster.Options{NoControllerManager: true, NoNodes: true})
	checkout, err := os.Getwd()
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/program")))
	// The program starts from this module's requirements, so that building it downloads nothing.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(name)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	run(t, dir, "go", "mod", "edit", "-module=example.org/shop", "-require=example.com/bootstrap@v0.0.0", "-replace=example.com/bootstrap="+checkout)
	run(t, dir, "go", "build", "-ldflags=-w", "-o", "shop")

	if output := run(t, dir, "./shop", e.Cluster.Kubeconfig); output != "2 addons installed; loggers unchanged: true\n" {
		t.Errorf("the program printed:\n%s", output)
	}
	e.Get(clustertest.Ref{Resource: clustertest.Deployments, Namespace: "shop", Name: "shop"})
	e.Get(clustertest.InCluster("cert-manager.io/v1/clusterissuers", "cluster-ca"))
}

func TestUsersLinkNeitherTestsNorTheCommandLine(t *testing.T) {
	linked := strings.Fields(run(t, ".", "go", "list", "-deps"))
	if !slices.Contains(linked, "example.com/bootstrap/internal/deploy") {
		t.Fatalf("this is not the list of the package's dependencies: %v", linked)
	}
	unwanted := regexp.MustCompile(`^example\.com/bootstrap/(e2e|tools|cmd|internal/(cli|screen))|^net/http/httptest|/fake$|creack/pty|go-containerregistry|sigs\.k8s\.io/kind|urfave|bubbletea`)
	for _, name := range linked {
		if unwanted.MatchString(name) {
			t.Errorf("a user's program would link %s", name)
		}
	}
}

// run runs a command that must succeed, and returns all that it printed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir = dir
	command.Env = append(command.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return string(output)
}
