// Package editor carries out edits to objects that others own, and withdraws them. Package edit makes the decisions.
//
// Each write is guarded twice. Its journal is saved first, so that a kill loses no earlier value, and it names the
// object's resourceVersion, so that it never overwrites what someone else has written meanwhile.
package editor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// Editor makes the edits of one run. It is safe for concurrent use, but nothing else may use the records' journals meanwhile.
type Editor struct {
	client  *kube.Client
	store   *state.Store
	lock    *state.Lock // nil for a plan
	records record.Set
	edits   map[string][]manifest.Edit // by addon
	unknown []string                   // the addons of which a rollback has found no revision
	nodes   []*graph.Node              // of the whole config
	chosen  []*graph.Node              // those of the addons in this run

	turns sync.Map // a *sync.Mutex for each manifest.ID, so that addons take turns at an object

	mu      sync.Mutex // guards the records' journals, and what follows
	foreign map[manifest.ID]map[string]*record.Journal
	// unsaved has the journals that may differ from their Secrets.
	unsaved map[journalKey]bool
	// planned has what the dry runs of a plan have answered, so that each sees what `up` would have written before it.
	planned map[manifest.ID]*unstructured.Unstructured
}

type journalKey struct {
	addon  string
	object manifest.ID
}

// New prepares the edits of a graph, which is nil if there are only edits to withdraw.
// With no lock the Editor makes a plan: it sends dry runs, and changes the journals only in memory.
func New(store *state.Store, lock *state.Lock, g *graph.Graph, records record.Set) *Editor {
	e := &Editor{
		client: store.Client, store: store, lock: lock, records: records,
		edits: map[string][]manifest.Edit{}, planned: map[manifest.ID]*unstructured.Unstructured{}, unsaved: map[journalKey]bool{},
	}
	if g != nil {
		e.chosen = g.Nodes()
		isFromRevisions := slices.ContainsFunc(g.Addons, func(addon *graph.Addon) bool { return addon.Stored != nil })
		for _, addon := range slices.Concat(g.Addons, g.Others) {
			if isFromRevisions && addon.Stored == nil {
				e.unknown = append(e.unknown, addon.Name)
			}
			e.edits[addon.Name], e.nodes = addon.ScopedEdits(), append(e.nodes, addon.Nodes...)
		}
	}
	return e
}

// Apply makes an addon's edits, and restarts the workloads that they name. A plan passes a Gatekeeper with only a Waiter.
// Along with an error it gives what has been done.
func (e *Editor) Apply(ctx context.Context, gates wait.Gatekeeper, addon *graph.Addon) (Outcome, error) {
	if len(e.edits[addon.Name]) == 0 {
		return Outcome{}, nil
	}
	p := &pass{Editor: e, gates: gates, addon: addon.Name, graph: addon}
	ids, err := p.findTargets(ctx)
	if err != nil {
		return p.outcome, err
	}
	err = p.run(ctx, ids)
	return p.outcome, err
}

// ApplyLate edits those of the config's objects that are written only once the addon is ready, and so after its Apply.
// Call it when all addons have ended.
func (e *Editor) ApplyLate(ctx context.Context, gates wait.Gatekeeper, addon *graph.Addon) (Outcome, error) {
	var ids []manifest.ID
	for _, n := range e.chosen {
		isSelected := slices.ContainsFunc(e.edits[addon.Name], func(edit manifest.Edit) bool { return edit.Selects(n.Unstructured) })
		if isSelected && gates.Tracker[n].State() == wait.Confirmed && n.ComesAfter(addon) {
			ids = append(ids, n.ID)
		}
	}
	p := &pass{Editor: e, gates: gates, addon: addon.Name, graph: addon}
	err := p.run(ctx, ids)
	return p.outcome, err
}

// Withdraw puts back the values that an addon's edits have changed in some objects, which none of its edits may cover any more.
func (e *Editor) Withdraw(ctx context.Context, waiter *wait.Waiter, addon string, ids []manifest.ID) (Outcome, error) {
	p := &pass{Editor: e, gates: wait.Gatekeeper{Waiter: waiter}, addon: addon, isWithdrawal: true}
	err := p.run(ctx, ids)
	return p.outcome, err
}

// journalsOf gives the config's journals of an object by addon, and those of other configs.
func (e *Editor) journalsOf(ctx context.Context, id manifest.ID) (own, foreign map[string]*record.Journal, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.foreign == nil {
		if e.foreign, err = e.store.LoadOthersJournals(ctx); err != nil {
			return nil, nil, err
		}
	}
	own = map[string]*record.Journal{}
	for addon, rec := range e.records {
		if journal := rec.Journals[id]; journal != nil {
			own[addon], err = journal, cmp.Or(err, journal.Unreadable)
		}
	}
	return own, maps.Clone(e.foreign[id]), err
}
