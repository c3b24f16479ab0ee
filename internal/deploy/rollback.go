package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/history"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// Rollback takes an addon back to the revision to or, for 0, to the last good one before its latest.
// It is Up with a stored stack in the place of a rendered one.
func (r *Run) Rollback(ctx context.Context, p *project.Project, addon string, to int) (*event.Summary, error) {
	r, p = r.only(addon), p.WithoutFile()
	lock := r.storeOf(p).NewLock()
	cluster, err := r.connect(ctx, p, lock.Peek)
	if err != nil {
		return nil, err
	}
	if lock.SeemsFirstRun() { // A misspelt name must not leave a Lease behind.
		if _, err := r.readInstalled(ctx, p); err != nil {
			return nil, err
		}
	}
	ctx, records, err := lock.Acquire(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	defer lock.Release(ctx)

	w, err := r.prepareRollback(ctx, p, cluster, records, addon, to)
	if err != nil {
		return nil, err
	}
	r.announceRollbacks(w)
	summary, _, err := r.converge(ctx, p, w, lock)
	return summary, err
}

// PlanRollback says what Rollback would do. It writes nothing.
func (r *Run) PlanRollback(ctx context.Context, p *project.Project, addon string, to int) (*event.Plan, error) {
	r, p = r.only(addon), p.WithoutFile()
	w, err := r.prepareRollbackUnlocked(ctx, p, addon, to)
	if err != nil {
		return nil, err
	}
	r.announceRollbacks(w)
	return r.planWork(ctx, p, w)
}

func (r *Run) prepareRollbackUnlocked(ctx context.Context, p *project.Project, addon string, to int) (*work.Set, error) {
	cluster, err := r.connect(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	records, err := r.storeOf(p).Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	return r.prepareRollback(ctx, p, cluster, records, addon, to)
}

// only gives the same run with other addons chosen.
func (r *Run) only(addons ...string) *Run {
	narrowed := *r
	narrowed.options.Choice = project.Choice{Only: addons}
	return &narrowed
}

func (r *Run) prepareRollback(ctx context.Context, p *project.Project, cluster connect.Cluster, records record.Set, addon string, to int) (*work.Set, error) {
	if err := r.checkInstalled(p, records); err != nil {
		return nil, err
	}
	if to == 0 && r.options.Reached != nil {
		if why := history.WhyLeftAlone(records[addon].History, r.options.Reached); why != "" {
			r.runner.Emit.Warnf(addon, nil, "it is left as it is: %s; --to rolls it back all the same", why)
			return work.New(&graph.Graph{}, record.Set{}, r.applierOf(plan.Owner{}), work.Flags{}), nil
		}
	}
	// If Helm has changed the release since our latest revision, that change is the one to undo.
	if latest := records[addon].History.Latest(); to == 0 && latest != nil && latest.IsGood() && records[addon].Release != (record.Release{}) {
		if w, err := r.prepareRevisions(ctx, p, cluster, records, map[string]int{addon: latest.Number()}); err == nil && r.helmOf(p, nil).IsTaken(w.Releases[0]) {
			return w, nil
		}
	}
	target, err := history.Target(records[addon], to)
	if err != nil {
		return nil, err
	}
	return r.prepareRevisions(ctx, p, cluster, records, map[string]int{addon: target})
}

// prepareRevisions is prepare for the addons' revisions with those numbers.
func (r *Run) prepareRevisions(ctx context.Context, p *project.Project, cluster connect.Cluster, records record.Set, targets map[string]int) (*work.Set, error) {
	return r.prepare(ctx, p, func(ctx context.Context, records record.Set) (*graph.Graph, error) {
		return r.revisionsOf(p).Rollback(ctx, records, targets, cluster.Discovery)
	}, records)
}

// announceRollbacks says where each addon is going that has a stored stack.
func (r *Run) announceRollbacks(w *work.Set) {
	for _, a := range w.Addons {
		if a.Graph.Stored == nil {
			continue
		}
		revisions, target := a.Record.History, a.Graph.Stored.Revision
		switch latest := revisions.Latest().Number(); {
		case latest == target:
			r.runner.Emit.Infof(a.Graph.Name, nil, "going back to revision %d, the latest", target)
		case revisions.IsSettledAt(revisions.Find(target).Digest):
			r.runner.Emit.Infof(a.Graph.Name, nil, "revision %d, the latest, is the same as revision %d already; --to chooses another", latest, target)
		default:
			r.runner.Emit.Infof(a.Graph.Name, nil, "going back from revision %d to revision %d", latest, target)
		}
	}
}

// rollBackFailed rolls back each addon whose upgrade has failed, and adds how that ended to its outcome. They go together, as in
// their upgrade: an object may have moved between them, and one may need another. mayPrune is what the upgrade was allowed.
func (r *Run) rollBackFailed(ctx context.Context, p *project.Project, records record.Set, lock *state.Lock, summary *event.Summary, mayPrune bool) {
	p = p.WithoutFile()
	targets := map[string]int{}
	for _, outcome := range summary.Addons {
		rec := records[outcome.Addon]
		if (outcome.State != event.Failed && outcome.State != event.Blocked) || !rec.Installed() {
			continue
		}
		if latest := rec.History.Latest(); latest != nil && (latest.IsGood() || outcome.Revision == 0) {
			continue // This run has not tried to change it.
		}
		if good := rec.History.LastGood(); good == nil {
			r.runner.Emit.Warnf(rec.Addon, nil, "it has no good revision to go back to, so it is left as it is")
		} else if err := r.revisionsOf(p).Check(ctx, rec, good.Number()); err != nil {
			outcome.Rollback = failedRollback(ctx, rec.Addon, good.Number(), err)
		} else {
			targets[rec.Addon] = good.Number()
		}
	}
	if len(targets) == 0 {
		return
	}
	r = r.only(slices.Collect(maps.Keys(targets))...)
	r.options.Yes, r.options.NoPrune = true, !mayPrune
	rolledBack, err := r.convergeOn(ctx, p, records, lock, targets)
	for _, outcome := range summary.Addons {
		if target := targets[outcome.Addon]; target != 0 && err != nil {
			outcome.Rollback = failedRollback(ctx, outcome.Addon, target, err)
		} else if target != 0 {
			outcome.Rollback = event.OutcomeOf(rolledBack, outcome.Addon, event.Blocked) // It has none if another addon was refused.
			outcome.Rollback.RollbackTo = target
		}
	}
}

// convergeOn takes addons to stored revisions, in a run that holds the Lease and has changed the cluster already.
func (r *Run) convergeOn(ctx context.Context, p *project.Project, records record.Set, lock *state.Lock, targets map[string]int) (*event.Summary, error) {
	r.runner.Client.Reset()
	cluster, err := connect.Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	w, err := r.prepareRevisions(ctx, p, cluster, records, targets)
	if err != nil {
		return nil, err
	}
	r.announceRollbacks(w)
	summary, _, err := r.converge(ctx, p, w, lock)
	return summary, err
}

func failedRollback(ctx context.Context, addon string, target int, err error) *event.Outcome {
	outcome := &event.Outcome{Addon: addon, RollbackTo: target, State: event.Interrupted, Counts: map[event.Result]int{}}
	if ctx.Err() == nil || wait.TimedOut(ctx) {
		outcome.State, outcome.Failures = event.Failed, failure.List(err)
	}
	return outcome
}

// noteRollback adds a note to the status of an addon that a rollback has left behind the config.
func noteRollback(status *event.AddonStatus, rec *record.Record) {
	if latest := rec.History.Latest(); latest != nil && latest.RollbackTo != 0 && status.Pending > 0 {
		status.Notes = append(status.Notes, event.Note{Message: fmt.Sprintf("it was rolled back to revision %d, and is behind the config; `up` goes forward again", latest.RollbackTo)})
	}
}
