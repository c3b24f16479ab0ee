package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// BuildBootstrap returns the bootstrap binary of an earlier commit, which it builds once from the
// git history of the checkout that holds the working directory. The commit must be a full hash,
// because it names the cache entry.
func BuildBootstrap(ctx context.Context, commit string) (string, error) {
	entry := fmt.Sprintf("bootstrap-%s-%s-%s", commit, runtime.GOOS, runtime.GOARCH)
	folder, err := cached(ctx, entry, func(folder string) error {
		source := filepath.Join(folder, "source")
		if err := extractCommit(ctx, commit, source); err != nil {
			return err
		}
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(folder, "bootstrap"), "./cmd/bootstrap")
		build.Dir = source
		// `make build` also turns cgo off, so the two builds share their compiled dependencies.
		build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build commit %s: %w\n%s", commit, err, output)
		}
		return os.RemoveAll(source)
	})
	return filepath.Join(folder, "bootstrap"), err
}

// extractCommit writes the files of a commit into folder, which it creates.
func extractCommit(ctx context.Context, commit, folder string) error {
	// Run in a subfolder, `git archive` would take that subfolder alone.
	root, err := exec.CommandContext(ctx, "git", "rev-parse", "--show-toplevel").CombinedOutput()
	if err != nil {
		return fmt.Errorf("commit %s is built from git history, so this needs git and a full clone: %w\n%s", commit, err, root)
	}
	archive := folder + ".tar"
	export := exec.CommandContext(ctx, "git", "-C", strings.TrimSpace(string(root)), "archive", "--output", archive, commit)
	if output, err := export.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot read commit %s from git history; in a shallow clone, run `git fetch --unshallow`: %w\n%s", commit, err, output)
	}
	if err := os.Mkdir(folder, 0o750); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "tar", "-xf", archive, "-C", folder).CombinedOutput(); err != nil {
		return fmt.Errorf("unpack commit %s: %w\n%s", commit, err, output)
	}
	return os.Remove(archive)
}
