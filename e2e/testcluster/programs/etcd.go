package programs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// buildEtcd compiles the version that tools/etcd pins. Packaged versions are
// often too old for the API server's watches.
func buildEtcd(ctx context.Context, progress io.Writer) (string, error) {
	module, err := etcdModule()
	if err != nil {
		return "", err
	}
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	entry := fmt.Sprintf("etcd-%.6x-%s-%s", sha256.Sum256(pins), runtime.GOOS, runtime.GOARCH)
	folder, err := cached(ctx, entry, func(folder string) error {
		_, _ = fmt.Fprintln(progress, "Building etcd, once. This can take a few minutes.")
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", filepath.Join(folder, "etcd"), "go.etcd.io/etcd/server/v3")
		build.Dir = module
		build.Env = append(build.Environ(), "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w\n%s", err, output)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "etcd"), nil
}

// etcdModule looks upward, since a test runs in the folder of its package.
func etcdModule() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		module := filepath.Join(folder, "tools", "etcd")
		if exists(filepath.Join(module, "go.mod")) {
			return module, nil
		}
		if folder == filepath.Dir(folder) {
			return "", fmt.Errorf("no tools/etcd in or above %s: run inside the repository, or put etcd in %s", start, FolderVariable)
		}
	}
}
