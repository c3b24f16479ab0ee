package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"example.com/bootstrap/e2e/testcluster"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 3 * time.Minute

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

var lastID atomic.Int64

// newEnv makes the test parallel, and gives it a corner of the shared cluster.
func newEnv(t *testing.T) *env {
	t.Parallel()
	return envOn(t, sharedCluster(t))
}

// newEnvWith makes the test parallel, and gives it a cluster of its own.
func newEnvWith(t *testing.T, options testcluster.Options) *env {
	t.Parallel()
	return envOn(t, startCluster(t, options))
}

func envOn(t *testing.T, cluster *testcluster.Cluster) *env {
	t.Helper()
	proxy, err := cluster.NewProxy()
	must(t, err)
	t.Cleanup(proxy.Close)
	return &env{
		t: t, id: fmt.Sprintf("t%04dx", lastID.Add(1)), dir: t.TempDir(), cluster: cluster, proxy: proxy, kubeconfig: proxy.Kubeconfig,
		typed: kubernetes.NewForConfigOrDie(cluster.Config), dynamic: dynamic.NewForConfigOrDie(cluster.Config),
	}
}

func (e *env) expand(text string) string { return strings.ReplaceAll(text, "$N", e.id) }

func (e *env) write(name string, documents ...string) {
	e.t.Helper()
	path := filepath.Join(e.dir, name)
	must(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(e.t, os.WriteFile(path, []byte(e.expand(strings.Join(documents, "\n---\n"))+"\n"), 0o755))
}

// config writes cluster.yml, with a line under `addons` for each argument.
func (e *env) config(addons ...string) {
	e.t.Helper()
	e.write("cluster.yml", "name: $N\naddons:\n  "+strings.Join(addons, "\n  "))
}

// addon writes NAME.yml, and returns the line for config that installs it in namespace $N.
func (e *env) addon(name, keys string, documents ...string) string {
	e.t.Helper()
	e.write(name+".yml", documents...)
	return fmt.Sprintf("%s: {namespace: $N, manifests: [%[1]s.yml], %s}", name, keys)
}

// stack writes a config with one addon, named app.
func (e *env) stack(documents ...string) {
	e.t.Helper()
	e.config(e.addon("app", "", documents...))
}

func (e *env) eventually(what string, holds func() bool) {
	e.t.Helper()
	err := wait.PollUntilContextTimeout(e.t.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		e.t.Fatalf("never saw %s", what)
	}
}

// writes lists the proxy's writes to a resource, or for "" to all but the record and the Lease.
func (e *env) writes(resource string) []testcluster.Request {
	var found []testcluster.Request
	for _, r := range e.proxy.Requests() {
		if r.IsWrite && !isBookkeeping(r) && (resource == "" || r.Resource == resource) {
			found = append(found, r)
		}
	}
	return found
}

func isBookkeeping(r testcluster.Request) bool {
	return strings.HasPrefix(r.Name, "bootstrap.") && (r.Resource == "leases" || r.Resource == "secrets")
}

func (e *env) expectWrites(resource string, want int) {
	e.t.Helper()
	if got := e.writes(resource); len(got) != want {
		var lines []string
		for _, r := range got {
			lines = append(lines, fmt.Sprintf("%s %s: %d", r.Method, r.Path, r.Status))
		}
		e.t.Fatalf("%d writes to %q, want %d:\n%s", len(got), resource, want, strings.Join(lines, "\n"))
	}
}

// expectOrder checks the order of the first write to each resource.
func (e *env) expectOrder(verb string, resources ...string) {
	e.t.Helper()
	var previous testcluster.Request
	for _, resource := range resources {
		var first *testcluster.Request
		for _, r := range e.writes(resource) {
			if first == nil && r.Verb == verb {
				first = &r
			}
		}
		if first == nil {
			e.t.Fatalf("no %s of %s", verb, resource)
		}
		if first.Start.Before(previous.Start) {
			e.t.Fatalf("%s of %s came before that of %s", verb, resource, previous.Resource)
		}
		previous = *first
	}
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
	e.create(rbac...)
	var err error
	e.kubeconfig, err = e.cluster.UserKubeconfig(e.expand(user))
	must(e.t, err)
}
