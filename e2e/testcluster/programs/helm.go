package programs

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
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

// FindHelm3 returns Helm 3: from conda-forge where that can be had, and else built from source.
func FindHelm3(ctx context.Context) (string, error) {
	const version = "3.19.0"
	folder, err := cached(ctx, "helm-"+version+"-"+runtime.GOOS+"-"+runtime.GOARCH, func(folder string) error {
		if installFromConda(ctx, folder, []string{"helm"}, "kubernetes-helm="+version) == nil {
			return nil
		}
		return goInstall(ctx, folder, "helm.sh/helm/v3/cmd/helm@v"+version)
	})
	return filepath.Join(folder, "helm"), err
}
