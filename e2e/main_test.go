// Package e2e runs the built binary against real control planes. See docs/testing.md.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

var (
	seeds  = flag.Int("seeds", 6, "how many random stacks to install")
	kills  = flag.Int("kills", 9, "how many runs to kill")
	corpus = flag.String("corpus", "", "a folder with a folder of manifests for each addon")
	rounds = flag.Int("rounds", 1, "on how many new clusters to install each folder of the corpus")
)

var binary string

// shared serves the tests that keep to names of their own. It starts when the first one asks.
var shared struct {
	once    sync.Once
	cluster *testcluster.Cluster
	err     error
}

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	flag.Parse()
	os.Exit(run(m))
}

func run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "bootstrap-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "bootstrap")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", binary)
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	} else {
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // As `make build` does, to share its cache.
	}
	build.Args = append(build.Args, "../cmd/bootstrap")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("build: %v\n%s", err, output)
		return 1
	}
	defer func() {
		if shared.cluster != nil {
			shared.cluster.Stop()
		}
	}()
	return m.Run()
}

func sharedCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	shared.once.Do(func() { shared.cluster, shared.err = testcluster.Start(context.Background(), testcluster.Options{}) })
	must(t, shared.err)
	return shared.cluster
}

func startCluster(t *testing.T, options testcluster.Options) *testcluster.Cluster {
	t.Helper()
	cluster, err := testcluster.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(cluster.Stop)
	return cluster
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
