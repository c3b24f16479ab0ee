package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Blueprint renders a config. It is called once the record is read, as charts must know whether they are installed.
type Blueprint func(ctx context.Context, installed func(addon string) bool) (*graph.Graph, error)

// run is one pass of a graph over the cluster.
type run struct {
	*Engine
	graph   *graph.Graph
	applier *apply.Applier
	addons  []*addonRun
	taskOf  map[*graph.Node]*task
	slots   slots
	wait    bool
	// surveyedAt is when the survey ended.
	surveyedAt time.Time

	// books is nil for `bootstrap apply`, which keeps no record.
	books *books
}

// prepareRun renders the config, and looks at the cluster.
func (e *Engine) prepareRun(ctx context.Context, blueprint Blueprint, b *books, adopt bool) (*run, error) {
	g, err := blueprint(ctx, func(addon string) bool { return b.records[addon] != nil && b.records[addon].Chart.Installed })
	if err != nil {
		return nil, err
	}
	r := e.newRun(g, b, adopt)
	r.survey(ctx)
	for _, a := range r.addons {
		a.decideOnHooks(ctx)
	}
	return r, nil
}

func (e *Engine) newRun(g *graph.Graph, books *books, adopt bool) *run {
	r := &run{Engine: e, graph: g, books: books, taskOf: map[*graph.Node]*task{}}
	r.applier = apply.New(e.Client, "")
	if books != nil {
		r.applier = apply.New(e.Client, books.store.Name)
	}
	for _, addon := range g.Addons {
		a := &addonRun{run: r, Addon: addon, ended: make(chan struct{}), writesEnded: make(chan struct{}), record: record.New("", addon.Name)}
		if books != nil {
			a.record = books.recordOf(addon.Name)
		}
		for _, n := range addon.Nodes {
			t := &task{Node: n, addon: a, recorded: a.record.Entries[n.ID], done: make(chan struct{})}
			a.tasks, r.taskOf[n] = append(a.tasks, t), t
		}
		a.before, a.after = a.newHookTasks(addon.PreHooks), a.newHookTasks(addon.PostHooks)
		r.addons = append(r.addons, a)
	}
	_ = inParallel(r.allTasks(), func(t *task) error { // It can't fail.
		t.desired = apply.Prepare(t.Object)
		t.desired.Implied, t.desired.Recreate, t.desired.Adopt = t.Implied, t.Recreate, adopt || t.Addon.Adopt
		t.desired.KnownBundles = t.recorded.Bundles
		if !t.recorded.Shared {
			t.desired.OwnUID = t.recorded.UID
		}
		return nil
	})
	for _, a := range r.addons {
		var hashes strings.Builder
		for _, t := range a.tasks {
			if !t.Implied && !t.CreateOnly { // Those depend on which addons are chosen, and these may be random.
				hashes.WriteString(t.desired.Hash)
			}
		}
		a.hash = apply.Digest([]byte(hashes.String()))
	}
	return r
}

func (r *run) allTasks() []*task {
	var tasks []*task
	for _, a := range r.addons {
		tasks = append(tasks, a.tasks...)
	}
	return tasks
}

func (r *run) announce() {
	for _, a := range r.addons {
		r.Emit(event.Event{Type: event.TypeStart, Addon: a.Name, Total: len(a.tasks)})
	}
}

// install runs all addons at once.
func (r *run) install(ctx context.Context) *event.Summary {
	r.measureChains()
	r.slots.giveHeadStart(r.allTasks())
	summary := &event.Summary{}
	for _, a := range r.addons {
		a.outcome = event.OutcomeOf(summary, a.Name, "")
	}
	var addons sync.WaitGroup
	for _, a := range r.addons {
		addons.Go(func() { a.install(ctx) })
	}
	addons.Wait()
	return summary
}

// Apply writes a graph with no record, Lease or pruning.
func (e *Engine) Apply(ctx context.Context, g *graph.Graph, wait bool) *event.Summary {
	r := e.newRun(g, nil, false)
	r.wait = wait
	r.announce()
	return r.install(ctx)
}

// declaredElsewhere reports whether an addon outside this run has a manifest for the object.
func (r *run) declaredElsewhere(id manifest.ID) bool {
	for _, other := range r.graph.Others {
		for _, n := range other.Nodes {
			if n.ID == id && !n.Implied {
				return true
			}
		}
	}
	return false
}
