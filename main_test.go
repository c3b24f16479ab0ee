package bootstrap_test

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/client-go/rest"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
)

func TestMain(m *testing.M) {
	// An example can't skip itself, so those that need a cluster are left out by name.
	if flag.Parse(); testing.Short() {
		if err := flag.Set("test.skip", "^Example(|Apply|Wait|RunError|Cluster_Rollback)$"); err != nil {
			log.Fatal(err)
		}
	}
	clustertest.Main(m)
}

// restConfig gives the examples their cluster.
func restConfig() *rest.Config {
	cluster, err := clustertest.Shared()
	if err != nil {
		log.Fatal(err)
	}
	return cluster.Config
}

var must = clustertest.Must

// filesOf makes a file system of pairs of name and text.
func filesOf(e *clustertest.Env, pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(e.Expand(pair[1]))}
	}
	return files
}

// config words a cluster.yml whose addons each have one ConfigMap of their own name, in the test's namespace.
func config(addons ...string) string {
	text := "name: $N\naddons:\n"
	for _, name := range addons {
		text += fmt.Sprintf("  %s: {namespace: $N, objects: [%s]}\n", name, clustertest.ConfigMap(name, ""))
	}
	return text
}

// bind loads a cluster.yml, and binds it to the test's cluster.
func bind(e *clustertest.Env, text string, options ...bootstrap.Option) *bootstrap.Cluster {
	e.T.Helper()
	project, err := bootstrap.LoadFS(e.T.Context(), filesOf(e, "cluster.yml", text), "cluster.yml", options...)
	must(e.T, err)
	cluster, err := project.On(e.Config)
	must(e.T, err)
	return cluster
}

func up(e *clustertest.Env, cluster *bootstrap.Cluster, options ...bootstrap.Option) *bootstrap.Summary {
	e.T.Helper()
	summary, err := cluster.Up(e.T.Context(), options...)
	must(e.T, err)
	return summary
}

func expectStates(t *testing.T, summary *bootstrap.Summary, want string) {
	t.Helper()
	var states []string
	for _, o := range summary.Addons {
		states = append(states, o.Addon+" "+string(o.State))
	}
	if got := strings.Join(states, ", "); got != want {
		t.Fatalf("the addons ended as %q, want %q", got, want)
	}
}

// expectError checks the type of an error and a part of its text, and returns its failures.
func expectError[E *bootstrap.InputError | *bootstrap.RunError](t *testing.T, err error, text string) []bootstrap.Failure {
	t.Helper()
	var want E
	if !errors.As(err, any(&want)) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the %T %v, want a %T with %q", err, err, want, text)
	}
	if input, ok := any(want).(*bootstrap.InputError); ok {
		return input.Failures
	}
	return any(want).(*bootstrap.RunError).Failures
}

func configMap(name string) clustertest.Ref {
	return clustertest.InNamespace(clustertest.ConfigMaps, name)
}
