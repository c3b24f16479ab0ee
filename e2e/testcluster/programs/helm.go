package programs

import (
	"context"
	"os"
	"path/filepath"
)

// FindHelm returns the real helm: one of the peers where those can be had, and else built from source.
func FindHelm(ctx context.Context) (string, error) {
	if folder, err := FindPeers(ctx, os.Stderr); err == nil {
		return filepath.Join(folder, "helm"), nil
	}
	const version = "v4.3.2"
	folder, err := cached(ctx, "helm-"+version, func(folder string) error {
		return goInstall(ctx, folder, "helm.sh/helm/v4/cmd/helm@"+version)
	})
	return filepath.Join(folder, "helm"), err
}
