// Package history runs the built binary through random histories, and judges each step by an oracle.
// It imports nothing of the product, so that a fault can't be in both. See docs/testing.md.
//
// A seed gives a script (script_test.go), whose actions come from three tables: changes to the config
// (changes_test.go), edits by hand (edits_test.go) and disturbances (disturbances_test.go).
// notation_test.go writes the config's files, and targets_test.go has what concerns the key `edits`.
// The oracle's first eight points are in the files named oracle_*, and the ninth is in rollbacks_test.go.
package history

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/bootstrap/e2e/clustertest"
)

var (
	histories = flag.Int("histories", 8, "how many random histories to run")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first history")
)

var binary = os.Getenv("BOOTSTRAP_BIN")

var must = clustertest.Must

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	if binary == "" && !testing.Short() {
		dir, err := os.MkdirTemp("", "bootstrap-history-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "bootstrap")
		build := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "../../cmd/bootstrap")
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // As `make build` does, to share its cache.
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, output)
		}
	}
	m.Run()
	return nil
}
