package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var (
	peerPrograms = []string{"kubectl", "helm", "helmfile"}
	peerPackages = []string{"kubernetes-client=" + DefaultVersion, "kubernetes-helm=4.2.0", "helmfile=1.5.2"}
)

// FindPeers returns a folder that holds kubectl, helm and helmfile, and fetches them if it must.
func FindPeers(ctx context.Context, progress io.Writer) (string, error) {
	if folder := os.Getenv(FolderVariable); folder != "" {
		if !slices.ContainsFunc(peerPrograms, func(name string) bool { return !exists(filepath.Join(folder, name)) }) {
			return filepath.Abs(folder)
		}
	}
	names := strings.Join(peerPrograms, ", ")
	entry := strings.ReplaceAll(strings.Join(append(slices.Clone(peerPackages), runtime.GOOS, runtime.GOARCH), "-"), "=", "-")
	folder, err := cached(ctx, entry, func(folder string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("install micromamba, or put them in the folder that %s names", FolderVariable)
		}
		_, _ = fmt.Fprintf(progress, "Fetching %s from conda-forge, once.\n", names)
		return installFromConda(ctx, folder, peerPrograms, peerPackages...)
	})
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", names, err)
	}
	return folder, nil
}
