package deploy

import (
	"context"

	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// Plan says what Up would do if it were allowed every deletion. It uses dry runs, and writes nothing.
func (r *Run) Plan(ctx context.Context, p *project.Project) (*event.Plan, error) {
	if !p.HasFile() {
		return nil, errNoFile
	}
	w, err := r.prepareUnlocked(ctx, p, forUp)
	if err != nil {
		return nil, err
	}
	return r.planWork(ctx, p, w)
}

// planWork puts the decisions to the server as dry runs.
func (r *Run) planWork(ctx context.Context, p *project.Project, w *work.Set) (*event.Plan, error) {
	if err := r.checkCNI(ctx, w); err != nil {
		return nil, err
	}
	var result *event.Plan
	err := r.runner.Step(ctx, "", func(ctx context.Context, waiter *wait.Waiter) (err error) {
		edits := editor.New(r.storeOf(p), nil, w.Graph, w.Records)
		if result, err = w.PlanWrites(ctx, waiter, edits); err != nil {
			return err
		}
		engine.NoteStuckPods(ctx, r.runner.Client, w.Addons, result.Addons)
		if err := r.planReleases(ctx, p, w, result); err != nil {
			return err
		}
		return r.planRemovals(ctx, waiter, p, w, edits, result)
	})
	return result, err
}

// prepareUnlocked takes the steps of Up as far as the decision, but without the Lease.
func (r *Run) prepareUnlocked(ctx context.Context, p *project.Project, why purpose) (*work.Set, error) {
	if !p.HasFile() {
		return r.prepareCurrent(ctx, p)
	}
	prepare, err := r.loadAndConnect(ctx, p, why, nil)
	if err != nil {
		return nil, err
	}
	records, err := r.storeOf(p).Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	return prepare(ctx, records)
}
