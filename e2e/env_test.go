package e2e

import (
	"slices"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

const patience = clustertest.Timeout

var (
	must          = clustertest.Must
	sharedCluster = clustertest.SharedCluster
	startCluster  = clustertest.StartCluster
	isBookkeeping = clustertest.IsBookkeeping
	refuse        = clustertest.Refuse
)

// env is one test's folder and its own proxy. In all text that it is given, $N stands for
// a name that no other test has: its config's name, its namespace and its API group's prefix.
type env struct {
	t          *testing.T
	id         string
	dir        string
	cluster    *testcluster.Cluster
	proxy      *testcluster.Proxy
	kubeconfig string // leads through the proxy, unless the test replaces it

	// These bypass the proxy.
	typed   *kubernetes.Clientset
	dynamic *dynamic.DynamicClient
}

// newEnv makes the test parallel, and gives it a corner of the shared cluster.
func newEnv(t *testing.T) *env { return envOf(clustertest.New(t)) }

// newEnvWith makes the test parallel, and gives it a cluster of its own.
func newEnvWith(t *testing.T, options testcluster.Options) *env {
	return envOf(clustertest.NewWith(t, options))
}

func envOn(t *testing.T, cluster *testcluster.Cluster) *env { return envOf(clustertest.On(t, cluster)) }

func envOf(e *clustertest.Env) *env {
	return &env{
		t: e.T, id: e.Name, dir: e.Dir, cluster: e.Cluster, proxy: e.Proxy, kubeconfig: e.Proxy.Kubeconfig,
		typed: e.Typed, dynamic: e.Dynamic,
	}
}

// base returns the Env to which the general helpers delegate. It is made on each call, because a test may change id or dir.
func (e *env) base() *clustertest.Env {
	return &clustertest.Env{T: e.t, Name: e.id, Cluster: e.cluster, Dir: e.dir, Proxy: e.proxy, Config: e.proxy.Config, Typed: e.typed, Dynamic: e.dynamic}
}

func (e *env) expand(text string) string { return e.base().Expand(text) }

func (e *env) write(name string, documents ...string) {
	e.t.Helper()
	e.base().WriteFile(name, documents...)
}

func (e *env) config(addons ...string) {
	e.t.Helper()
	e.base().WriteConfig(addons...)
}

func (e *env) addon(name, keys string, documents ...string) string {
	e.t.Helper()
	return e.base().Addon(name, keys, documents...)
}

func (e *env) stack(documents ...string) {
	e.t.Helper()
	e.base().WriteStack(documents...)
}

func (e *env) eventually(what string, holds func() bool) {
	e.t.Helper()
	e.base().Eventually(what, holds)
}

func (e *env) writes(resource string) []testcluster.Request { return e.base().Writes(resource) }

func (e *env) expectWrites(resource string, want int) {
	e.t.Helper()
	e.base().ExpectWrites(resource, want)
}

func (e *env) expectOrder(verb string, resources ...string) {
	e.t.Helper()
	e.base().ExpectOrder(verb, resources...)
}

// expectSettled checks what must hold after every successful `up`.
func (e *env) expectSettled(args ...string) {
	e.t.Helper()
	before := len(e.writes(""))
	e.run(append([]string{"plan", "--exit-code"}, withoutFlag(args, "--no-wait")...)...).expect(0)
	e.run(append([]string{"up"}, args...)...).expect(0).expectNot("created", "configured")
	e.expectWrites("", before)
}

func withoutFlag(args []string, flag string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == flag })
}

// as makes later runs those of a user with just the given RBAC. They bypass the proxy.
func (e *env) as(user string, rbac ...string) {
	e.t.Helper()
	e.kubeconfig = e.base().UserKubeconfig(user, rbac...)
}
