package engine

import (
	"context"
	"fmt"
	"slices"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

func TestMain(m *testing.M) { ct.Main(m) }

// env is a cluster and the records of the config "demo", which last from one execution to the next.
type env struct {
	*runtest.Env
	state *runtest.MemoryState
}

func newEnv(t *testing.T) env { return env{runtest.New(t), &runtest.MemoryState{}} }

// execution has the arguments of Engine.Execute, for a test to change before it starts.
type execution struct {
	t       *testing.T
	engine  Engine
	graph   *graph.Graph
	addons  []*Addon
	records record.Set
}

// prepare makes an execution that waits for readiness, and in which no object is settled.
func (e env) prepare(stacks ...*graph.Stack) *execution {
	owner := plan.Owner{Name: "demo"}
	x := &execution{
		t: e.T, graph: e.Graph(stacks...), records: e.state.Load(),
		engine: Engine{Runner: e.Runner, Applier: &apply.Applier{Client: e.Runner.Client, Owner: owner}, State: e.state, AwaitReadiness: true},
	}
	for _, addon := range x.graph.Addons {
		rec, policy := x.records.Ensure(owner.Name, addon.Name), plan.Policy{Owner: owner, Addon: addon.Name}
		a := &Addon{Graph: addon, Record: rec, Round: hook.NewRound(addon, rec.Chart), Unwritten: map[*apply.Object]apply.Confirmation{}}
		for _, n := range addon.Nodes {
			desired := payload.Prepare(n.Object)
			desired.AddonHash = "addon hash"
			a.Objects = append(a.Objects, &apply.Object{Node: n, Desired: desired, Recorded: rec.Entries[n.ID], Policy: policy})
		}
		a.Round.Decide(rec, a.Objects, policy)
		x.addons = append(x.addons, a)
	}
	return x
}

// start executes in the background, and gives a function that waits for the result.
func (x *execution) start(ctx context.Context) (await func() Result) {
	var result Result
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = x.engine.Execute(ctx, x.graph, x.addons, x.records)
	}()
	x.t.Cleanup(func() { <-done })
	return func() Result {
		x.t.Helper()
		<-done
		ct.Must(x.t, err)
		return result
	}
}

func (x *execution) run() Result { return x.start(x.t.Context())() }

// expectOutcomes compares each addon's outcome, as "NAME STATE COUNTS".
func (e env) expectOutcomes(result Result, want ...string) {
	e.T.Helper()
	var got []string
	for _, o := range result.Summary.Addons {
		got = append(got, fmt.Sprint(o.Addon, " ", o.State, " ", o.Counts))
		for _, f := range o.Failures {
			e.T.Logf("%s: %v", o.Addon, &f)
		}
	}
	e.ExpectLines("the outcomes", got, want...)
}

// expectRecord compares an addon's saved entries. Each is "NAME confirmed" if it has a UID and a hash, and else "NAME intended".
func (e env) expectRecord(addon string, want ...string) {
	e.T.Helper()
	var got []string
	for _, entry := range e.state.Load().Ensure("demo", addon).Sorted() {
		switch {
		case entry.UID != "" && entry.Hash != "":
			got = append(got, entry.Name+" confirmed")
		case entry.Hash == "":
			got = append(got, entry.Name+" intended")
		default:
			got = append(got, entry.Name+" has a hash but no UID")
		}
	}
	e.ExpectLines("the record of "+addon, got, want...)
}

func (e env) saved(addon string, id manifest.ID) record.Entry {
	return e.state.Load()[addon].Entries[id]
}

// awaitWrite waits until a line of WriteLog has appeared.
func (e env) awaitWrite(line string) {
	e.T.Helper()
	e.Eventually(line, func() bool { return slices.Contains(e.WriteLog(), e.Expand(line)) })
}

func writesTo(name string) func(testcluster.Request) bool {
	return func(r testcluster.Request) bool { return r.IsWrite && r.Name == name }
}
