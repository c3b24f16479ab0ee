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
)

const sopsVersion, ageVersion = "3.13.1", "1.3.1"

var sopsPrograms = []string{"sops", "age-keygen"}

// FindSops returns a folder that holds sops and age-keygen. It fetches them from conda-forge if it must, or builds
// them from source where there is no micromamba.
func FindSops(ctx context.Context, progress io.Writer) (string, error) {
	if folder := os.Getenv(FolderVariable); folder != "" {
		if !slices.ContainsFunc(sopsPrograms, func(name string) bool { return !exists(filepath.Join(folder, name)) }) {
			return filepath.Abs(folder)
		}
	}
	entry := fmt.Sprintf("sops-%s-age-%s-%s-%s", sopsVersion, ageVersion, runtime.GOOS, runtime.GOARCH)
	folder, err := cached(ctx, entry, func(folder string) error {
		if _, err := exec.LookPath("micromamba"); err == nil {
			_, _ = fmt.Fprintln(progress, "Fetching sops and age from conda-forge, once.")
			return installFromConda(ctx, folder, sopsPrograms, "go-sops="+sopsVersion, "age="+ageVersion)
		}
		_, _ = fmt.Fprintln(progress, "Building sops and age, once. This can take a few minutes.")
		if err := goInstall(ctx, folder, "filippo.io/age/cmd/age-keygen@v"+ageVersion); err != nil {
			return err
		}
		return goInstall(ctx, folder, "github.com/getsops/sops/v3/cmd/sops@v"+sopsVersion)
	})
	if err != nil {
		return "", fmt.Errorf("fetch sops and age: %w", err)
	}
	return folder, nil
}
