// Package runtest sets up the parts of a run, for the tests of the packages that make up the pipeline.
//
//	e := runtest.New(t)
//	g := e.Graph(e.Stack("app", clustertest.ConfigMap("settings", "a: b")))
//	// Run the code under test with g and e.Runner, and then check e.Events.
//
// Only _test files may import it. It imports package wait, so the tests of wait, and of the packages
// that wait imports, can use it only from an external test package.
package runtest

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/wait"
)

// Env is a clustertest.Env with a Runner whose requests go through the Env's proxy.
type Env struct {
	*clustertest.Env
	Runner wait.Runner
	// Events has all that Runner has emitted.
	Events *EventLog
}

// New makes the test parallel, and gives it an Env on the shared cluster. The namespace $N exists.
func New(t *testing.T) *Env {
	t.Helper()
	e := On(clustertest.New(t))
	e.Create(clustertest.Namespace("$N"))
	return e
}

// On adds a Runner to a clustertest.Env, and creates nothing in the cluster.
// A second call for the same Env gives a client that has cached nothing, as a second run has.
func On(e *clustertest.Env) *Env {
	e.T.Helper()
	events := &EventLog{}
	client, err := kube.NewClient(e.Config, kube.Hooks{Warning: event.Sink(events.Emit).Messages(event.TypeWarning)})
	clustertest.Must(e.T, err)
	e.T.Cleanup(client.Close)
	return &Env{Env: e, Runner: wait.Runner{Client: client, Emit: events.Emit, Timeout: clustertest.Timeout}, Events: events}
}

// Stack is an addon with the given manifests, whose default namespace is $N. They are in the file NAME.yml,
// where document n is on line 2n-1 if each is one line.
func (e *Env) Stack(name string, documents ...string) *graph.Stack {
	e.T.Helper()
	objects, err := manifest.Parse(name+".yml", []byte(e.Expand(strings.Join(documents, "\n---\n"))))
	clustertest.Must(e.T, err)
	return &graph.Stack{Name: name, Namespace: e.Name, Objects: objects}
}

// Chart is a Stack whose manifests count as a chart's templates, so that their hook annotations apply.
func (e *Env) Chart(name string, release graph.Release, documents ...string) *graph.Stack {
	e.T.Helper()
	stack := e.Stack(name, documents...)
	stack.Release = &release
	for _, o := range stack.Objects {
		o.Origin = manifest.ChartTemplate
	}
	return stack
}

// Graph orders the stacks, with the kinds that Runner's client has discovered.
func (e *Env) Graph(stacks ...*graph.Stack) *graph.Graph {
	e.T.Helper()
	api, err := e.Runner.Client.API(e.T.Context())
	clustertest.Must(e.T, err)
	discovery := graph.Discovery{Kinds: map[schema.GroupKind]graph.Kind{}}
	for kind, resource := range api.Kinds() {
		discovery.Kinds[kind.GroupKind()] = graph.Kind{Resource: resource.Name, Namespaced: resource.Namespaced}
	}
	g, err := graph.Build(stacks, discovery, nil)
	clustertest.Must(e.T, err)
	return g
}

// Waiter starts a Waiter that is closed when the test ends.
func (e *Env) Waiter(addon string) *wait.Waiter {
	w := e.Runner.NewWaiter(e.T.Context(), addon)
	e.T.Cleanup(w.Close)
	return w
}

// ID identifies an object in the namespace $N or, if its kind is built in and cluster-scoped, in none.
func (e *Env) ID(kind schema.GroupKind, name string) manifest.ID {
	kind.Group = e.Expand(kind.Group)
	if manifest.IsClusterScoped(kind) {
		return manifest.NewID(kind, "", e.Expand(name))
	}
	return manifest.NewID(kind, e.Name, e.Expand(name))
}

// ExpectLines compares two lists, in order.
func (e *Env) ExpectLines(what string, got []string, want ...string) {
	e.T.Helper()
	if got, want := strings.Join(got, "\n"), e.Expand(strings.Join(want, "\n")); got != want {
		e.T.Fatalf("%s:\n%s\n\nwant:\n%s", what, got, want)
	}
}

// WriteLog lists the writes that have reached the proxy, in order, each as "VERB RESOURCE/NAME".
// The verb is "delete", or "write" for a create, update or patch.
func (e *Env) WriteLog() []string {
	var lines []string
	for _, r := range e.Writes("") {
		verb := "write"
		if r.Verb == "delete" {
			verb = r.Verb
		}
		lines = append(lines, verb+" "+r.Resource+"/"+r.Name)
	}
	return lines
}
