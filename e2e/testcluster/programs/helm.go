package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindHelm returns the real helm: one of the peers where those can be had, and else built from source.
func FindHelm(ctx context.Context) (string, error) {
	if folder, err := FindPeers(ctx, os.Stderr); err == nil {
		return filepath.Join(folder, "helm"), nil
	}
	const version = "v4.3.2"
	folder, err := cached(ctx, "helm-"+version, func(folder string) error {
		install := exec.CommandContext(ctx, "go", "install", "helm.sh/helm/v4/cmd/helm@"+version)
		install.Env = append(install.Environ(), "GOBIN="+folder, "CGO_ENABLED=0")
		if output, err := install.CombinedOutput(); err != nil {
			return fmt.Errorf("build helm: %w\n%s", err, output)
		}
		return nil
	})
	return filepath.Join(folder, "helm"), err
}
