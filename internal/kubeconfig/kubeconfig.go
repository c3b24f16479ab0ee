// Package kubeconfig finds the cluster that the command line is to use.
package kubeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/bootstrap/internal/spelling"
)

// Cluster is a cluster, and how it was chosen.
type Cluster struct {
	Config    *rest.Config
	Origin    string
	Context   string
	Namespace string // the context's default
}

func (t *Cluster) String() string {
	if t.Context == "" {
		return fmt.Sprintf("%s (%s)", t.Config.Host, t.Origin)
	}
	return fmt.Sprintf("%s (context %s of %s)", t.Config.Host, t.Context, t.Origin)
}

// distributionFiles are where kubeadm, k3s, RKE2 and k0s leave an administrator's kubeconfig.
var distributionFiles = []string{
	"/etc/kubernetes/admin.conf",
	"/etc/rancher/k3s/k3s.yaml",
	"/etc/rancher/rke2/rke2.yaml",
	"/var/lib/k0s/pki/admin.conf",
}

// Find searches for a kubeconfig. Unlike client-go, it never falls back to localhost:8080.
func Find(flag, context string) (*Cluster, error) {
	return find(flag, context, distributionFiles)
}

func find(flag, context string, fallbacks []string) (*Cluster, error) {
	if flag != "" {
		return load([]string{flag}, context)
	}
	if list := os.Getenv("KUBECONFIG"); list != "" {
		files := slices.DeleteFunc(filepath.SplitList(list), isAbsent)
		if len(files) == 0 {
			return nil, fmt.Errorf("KUBECONFIG names %s, which does not exist", list)
		}
		return load(files, context)
	}
	if home, err := os.UserHomeDir(); err == nil {
		if file := filepath.Join(home, ".kube", "config"); !isAbsent(file) {
			return load([]string{file}, context)
		}
	}
	if config, err := rest.InClusterConfig(); err == nil {
		if context != "" {
			return nil, fmt.Errorf("context %q was asked for, but there is no kubeconfig, only this pod's ServiceAccount", context)
		}
		namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		return &Cluster{Config: config, Origin: "this pod's ServiceAccount", Namespace: cmp.Or(string(namespace), "default")}, nil
	}
	for _, file := range fallbacks {
		if !isAbsent(file) {
			return load([]string{file}, context)
		}
	}
	return nil, fmt.Errorf("found no kubeconfig; pass --kubeconfig or set KUBECONFIG (also tried ~/.kube/config, a pod's ServiceAccount, %s)",
		strings.Join(fallbacks, ", "))
}

func isAbsent(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func load(files []string, context string) (*Cluster, error) {
	for _, file := range files {
		if err := checkReadable(file); err != nil {
			return nil, err
		}
	}
	origin := strings.Join(files, string(filepath.ListSeparator))
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: files}
	raw, err := rules.Load()
	if err != nil {
		return nil, err
	}
	context = cmp.Or(context, raw.CurrentContext)
	contexts := slices.Collect(maps.Keys(raw.Contexts))
	switch chosen := raw.Contexts[context]; {
	case len(contexts) == 0:
		return nil, fmt.Errorf("the kubeconfig %s has no context", origin)
	case context == "":
		return nil, fmt.Errorf("the kubeconfig %s has no current context; pass --context%s", origin, spelling.Hint("", contexts))
	case chosen == nil:
		return nil, fmt.Errorf("the kubeconfig %s has no context %q%s", origin, context, spelling.Hint(context, contexts))
	case raw.Clusters[chosen.Cluster] == nil || raw.Clusters[chosen.Cluster].Server == "":
		return nil, fmt.Errorf("context %q of the kubeconfig %s names no server", context, origin)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig %s: %w", origin, err)
	}
	return &Cluster{Config: config, Origin: origin, Context: context, Namespace: cmp.Or(raw.Contexts[context].Namespace, "default")}, nil
}

func checkReadable(file string) error {
	// No open: it would use up a pipe, as in --kubeconfig <(...).
	err := unix.Access(file, unix.R_OK)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not read the kubeconfig %s; run with sudo, or copy it to ~/.kube/config and make it yours", file)
	case err != nil:
		return fmt.Errorf("cannot read the kubeconfig %s: %w", file, err)
	}
	return nil
}
