// Package programs finds, downloads or builds the programs of a control plane.
package programs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const (
	// FolderVariable names a folder that already holds the programs.
	FolderVariable = "BOOTSTRAP_TEST_BIN"
	// VersionVariable picks the Kubernetes version to fetch.
	VersionVariable = "BOOTSTRAP_TEST_KUBERNETES"
	// DefaultVersion is fetched when VersionVariable is unset.
	DefaultVersion = "1.34.3"
)

var (
	kubernetesPrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	versionPattern     = regexp.MustCompile(`^\d+\.\d+\.\d+$`)
)

// Paths says where each program is.
type Paths struct {
	Etcd, APIServer, ControllerManager, Scheduler string
}

// Find returns the programs, and first fetches those that are not cached. It
// announces slow steps on progress.
func Find(ctx context.Context, progress io.Writer) (Paths, error) {
	folder, err := kubernetesFolder(ctx, progress)
	if err != nil {
		return Paths{}, err
	}
	etcd := filepath.Join(folder, "etcd")
	if _, err := exec.LookPath(etcd); err != nil {
		if etcd, err = buildEtcd(ctx, progress); err != nil {
			return Paths{}, fmt.Errorf("build etcd: %w", err)
		}
	}
	return Paths{
		Etcd:              etcd,
		APIServer:         filepath.Join(folder, "kube-apiserver"),
		ControllerManager: filepath.Join(folder, "kube-controller-manager"),
		Scheduler:         filepath.Join(folder, "kube-scheduler"),
	}, nil
}

func kubernetesFolder(ctx context.Context, progress io.Writer) (string, error) {
	if folder := os.Getenv(FolderVariable); folder != "" {
		for _, name := range kubernetesPrograms {
			if _, err := exec.LookPath(filepath.Join(folder, name)); err != nil {
				return "", fmt.Errorf("%s names a folder without %s: %w", FolderVariable, name, err)
			}
		}
		return filepath.Abs(folder)
	}

	version := strings.TrimPrefix(cmp.Or(os.Getenv(VersionVariable), DefaultVersion), "v")
	if !versionPattern.MatchString(version) {
		return "", fmt.Errorf("%s is %q: want a full version, such as %s", VersionVariable, version, DefaultVersion)
	}
	entry := fmt.Sprintf("kubernetes-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	folder, err := cached(ctx, entry, func(folder string) error {
		if _, err := exec.LookPath("micromamba"); err == nil {
			_, _ = fmt.Fprintf(progress, "Fetching Kubernetes %s from conda-forge, once.\n", version)
			return installFromConda(ctx, folder, kubernetesPrograms, "kubernetes-server="+version)
		}
		if runtime.GOOS != "linux" {
			return fmt.Errorf("its servers are released for Linux only: build them, and name their folder in %s", FolderVariable)
		}
		_, _ = fmt.Fprintf(progress, "Fetching the official release of Kubernetes %s, once.\n", version)
		return downloadRelease(ctx, officialReleases, version, folder)
	})
	if err != nil {
		return "", fmt.Errorf("fetch Kubernetes %s: %w", version, err)
	}
	return folder, nil
}

// installFromConda leaves the named programs of the packages in folder.
func installFromConda(ctx context.Context, folder string, names []string, packages ...string) error {
	prefix := filepath.Join(folder, "conda")
	// The programs are statically linked, so the rest of the environment can go.
	install := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge")
	install.Args = append(install.Args, packages...)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, output)
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return os.RemoveAll(prefix)
}

// goInstall builds a program from source into folder. target is its package and version, as `go install` takes them.
func goInstall(ctx context.Context, folder, target string) error {
	install := exec.CommandContext(ctx, "go", "install", target)
	install.Env = append(install.Environ(), "GOBIN="+folder, "CGO_ENABLED=0")
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", target, err, output)
	}
	return nil
}
