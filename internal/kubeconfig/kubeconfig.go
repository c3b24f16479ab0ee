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
	"sync"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/bootstrap/internal/spelling"
)

// Cluster is the cluster to connect to, and where its settings were found.
type Cluster struct {
	Config    *rest.Config
	Origin    string // the kubeconfig's files, or a phrase for the pod's ServiceAccount
	Context   string // empty for the pod's ServiceAccount
	Namespace string // the context's default namespace
}

// String names the server and where its settings came from, for messages.
func (c *Cluster) String() string {
	if c.Context == "" {
		return fmt.Sprintf("%s (%s)", c.Config.Host, c.Origin)
	}
	return fmt.Sprintf("%s (context %s of %s)", c.Config.Host, c.Context, c.Origin)
}

// distributionFiles are where kubeadm, k3s, RKE2 and k0s leave an administrator's kubeconfig.
var distributionFiles = []string{
	"/etc/kubernetes/admin.conf",
	"/etc/rancher/k3s/k3s.yaml",
	"/etc/rancher/rke2/rke2.yaml",
	"/var/lib/k0s/pki/admin.conf",
}

// Find returns the cluster from the first of these that exists: explicitFile, the files in $KUBECONFIG, ~/.kube/config,
// the pod's ServiceAccount, and distributionFiles. An empty contextName means the current context. Unlike client-go,
// Find never falls back to localhost:8080.
func Find(explicitFile, contextName string) (*Cluster, error) {
	return new(Finder).Find(explicitFile, contextName)
}

// Finder finds many clusters, and reads each kubeconfig once. It is safe for concurrent use, and its zero value is ready.
type Finder struct {
	loaded sync.Map // by the list of files, a function that reads them once
}

// Find is the function Find.
func (f *Finder) Find(explicitFile, contextName string) (*Cluster, error) {
	return f.find(explicitFile, contextName, distributionFiles)
}

// find is Find with the distributions' files as a parameter, so that tests can replace them.
func (f *Finder) find(explicitFile, contextName string, fallbacks []string) (*Cluster, error) {
	if explicitFile != "" {
		return f.load([]string{explicitFile}, contextName)
	}
	if list := os.Getenv("KUBECONFIG"); list != "" {
		files := slices.DeleteFunc(filepath.SplitList(list), isAbsent)
		if len(files) == 0 {
			return nil, fmt.Errorf("KUBECONFIG names %s, which does not exist", list)
		}
		return f.load(files, contextName)
	}
	if home, err := os.UserHomeDir(); err == nil {
		if file := filepath.Join(home, ".kube", "config"); !isAbsent(file) {
			return f.load([]string{file}, contextName)
		}
	}
	if config, err := rest.InClusterConfig(); err == nil {
		if contextName != "" {
			return nil, fmt.Errorf("context %q was asked for, but there is no kubeconfig, only this pod's ServiceAccount", contextName)
		}
		namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		return &Cluster{Config: config, Origin: "this pod's ServiceAccount", Namespace: cmp.Or(string(namespace), "default")}, nil
	}
	for _, file := range fallbacks {
		if !isAbsent(file) {
			return f.load([]string{file}, contextName)
		}
	}
	return nil, fmt.Errorf("found no kubeconfig; pass --kubeconfig or set KUBECONFIG (also tried ~/.kube/config, a pod's ServiceAccount, %s)",
		strings.Join(fallbacks, ", "))
}

func isAbsent(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// load merges kubeconfig files as kubectl does, and returns the cluster of the named or the current context.
func (f *Finder) load(files []string, contextName string) (*Cluster, error) {
	for _, file := range files {
		if err := checkReadable(file); err != nil {
			return nil, err
		}
	}
	origin := strings.Join(files, string(filepath.ListSeparator))
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: files}
	read, _ := f.loaded.LoadOrStore(origin, sync.OnceValues(rules.Load))
	raw, err := read.(func() (*clientcmdapi.Config, error))()
	if err != nil && strings.Contains(err.Error(), "ENC[") {
		return nil, fmt.Errorf("the kubeconfig %s is encrypted with sops, and kubeconfigs are not decrypted; decrypt it first", origin)
	} else if err != nil {
		return nil, err
	}
	contextName = cmp.Or(contextName, raw.CurrentContext)
	contexts := slices.Collect(maps.Keys(raw.Contexts))
	switch chosen := raw.Contexts[contextName]; {
	case len(contexts) == 0:
		return nil, fmt.Errorf("the kubeconfig %s has no context", origin)
	case contextName == "":
		return nil, fmt.Errorf("the kubeconfig %s has no current context; pass --context, or set `context` in the config%s", origin, spelling.Hint("", contexts))
	case chosen == nil:
		return nil, fmt.Errorf("the kubeconfig %s has no context %q%s", origin, contextName, spelling.Hint(contextName, contexts))
	case raw.Clusters[chosen.Cluster] == nil || raw.Clusters[chosen.Cluster].Server == "":
		return nil, fmt.Errorf("context %q of the kubeconfig %s names no server", contextName, origin)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err == nil {
		err = useOIDC(config)
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig %s: %w", origin, err)
	}
	return &Cluster{Config: config, Origin: origin, Context: contextName, Namespace: cmp.Or(raw.Contexts[contextName].Namespace, "default")}, nil
}

// checkReadable returns an error that says what to do if this user cannot read the file.
func checkReadable(file string) error {
	// Opening the file would use up a pipe, as in --kubeconfig <(...).
	err := unix.Access(file, unix.R_OK)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not read the kubeconfig %s; run with sudo, or copy it to ~/.kube/config and make it yours", file)
	case err != nil:
		return fmt.Errorf("cannot read the kubeconfig %s: %w", file, err)
	}
	return nil
}
