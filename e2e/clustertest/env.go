package clustertest

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/bootstrap/e2e/testcluster"
)

// Timeout bounds every wait. It is reached only when a test fails.
const Timeout = 3 * time.Minute

// Env is one test's access to a cluster. In all text that its methods are given, $N stands for Name.
type Env struct {
	T *testing.T
	// Name is unique to the test. It serves as the test's namespace, which the test must create,
	// and as the prefix of its API group and of its cluster-scoped objects.
	Name    string
	Cluster *testcluster.Cluster
	// Dir is the test's own folder, for a config and its manifests.
	Dir string

	// Proxy sees only this test's requests.
	Proxy *testcluster.Proxy
	// Config is for the code under test. It leads through Proxy, as the administrator.
	Config *rest.Config

	// Typed and Dynamic bypass Proxy, as do the methods that read and write objects.
	Typed   *kubernetes.Clientset
	Dynamic *dynamic.DynamicClient
}

var lastID atomic.Int64

// New makes the test parallel, and gives it an Env on the shared cluster.
func New(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return On(t, SharedCluster(t))
}

// NewWith makes the test parallel, and gives it an Env on a cluster of its own.
func NewWith(t *testing.T, options testcluster.Options) *Env {
	t.Helper()
	t.Parallel()
	return On(t, StartCluster(t, options))
}

// On gives the test an Env on the given cluster, and does not make the test parallel.
func On(t *testing.T, cluster *testcluster.Cluster) *Env {
	t.Helper()
	proxy, err := cluster.NewProxy()
	Must(t, err)
	t.Cleanup(proxy.Close)
	return &Env{
		T: t, Name: fmt.Sprintf("t%04dx", lastID.Add(1)), Cluster: cluster, Dir: t.TempDir(), Proxy: proxy, Config: proxy.Config,
		Typed: kubernetes.NewForConfigOrDie(cluster.Config), Dynamic: dynamic.NewForConfigOrDie(cluster.Config),
	}
}

// Expand replaces each $N in text with the test's name.
func (e *Env) Expand(text string) string { return strings.ReplaceAll(text, "$N", e.Name) }

// Eventually polls until holds returns true. After Timeout it fails the test with "never saw " and what.
func (e *Env) Eventually(what string, holds func() bool) {
	e.T.Helper()
	err := wait.PollUntilContextTimeout(e.T.Context(), 50*time.Millisecond, Timeout, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		e.T.Fatalf("never saw %s", what)
	}
}

// UserKubeconfig creates the given RBAC objects, and returns the path of a kubeconfig for the user.
// The user's requests bypass the proxy, whose clients all act as the administrator.
func (e *Env) UserKubeconfig(user string, rbac ...string) string {
	e.T.Helper()
	e.Create(rbac...)
	path, err := e.Cluster.UserKubeconfig(e.Expand(user))
	Must(e.T, err)
	return path
}

// UserConfig is UserKubeconfig for a client in process. The config has no client-side rate limit.
func (e *Env) UserConfig(user string, rbac ...string) *rest.Config {
	e.T.Helper()
	return e.ConfigOf(e.UserKubeconfig(user, rbac...))
}

// ConfigOf reads a kubeconfig for a client in process. The config has no client-side rate limit.
func (e *Env) ConfigOf(kubeconfig string) *rest.Config {
	e.T.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Must(e.T, err)
	config.QPS = -1
	return config
}

// ConfinedKubeconfig creates the namespace $N, and returns the kubeconfig of a user who has no rights outside it.
// Besides the given rules the user holds the least RBAC that docs/record.md states.
func (e *Env) ConfinedKubeconfig(rules ...string) string {
	e.T.Helper()
	rules = append(rules, Rule(`""`, "secrets", "list, create, patch, delete"), Rule("coordination.k8s.io", "leases", "get, create, update"))
	path := e.UserKubeconfig("$N-user", Namespace("$N"), Role("Role", "user", rules...), Binding("Role", "user", "user", "kind: User, name: $N-user"))
	secrets := kubernetes.NewForConfigOrDie(e.ConfigOf(path)).CoreV1().Secrets(e.Name)
	// The authorizer learns of the binding from a watch. All the rules are in one Role, so one request stands for all.
	e.Eventually("the user's rights", func() bool {
		_, err := secrets.List(e.T.Context(), metav1.ListOptions{})
		return err == nil
	})
	return path
}
