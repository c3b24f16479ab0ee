package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/work"
)

// Up makes the cluster match the project. A nil summary means that no addon was started.
//
// This function is the pipeline. The other commands take some of the same steps, in the same order.
func (r *Run) Up(ctx context.Context, p *project.Project) (*event.Summary, error) {
	lock := r.storeOf(p).NewLock()
	prepare, err := r.loadAndConnect(ctx, p, forUp, lock.Peek) // load, connect
	if err != nil {
		return nil, err
	}
	prepare, stop := prepareFirstRunEarly(ctx, lock, prepare)
	defer stop()

	ctx, records, err := lock.Acquire(ctx, r.runner) // lock, read state
	if err != nil {
		return nil, err
	}
	defer lock.Release(ctx)

	w, err := prepare(ctx, records) // render, graph, observe, decide: see Run.prepare
	if err != nil {
		return nil, err
	}
	if refused, err := r.preflight(ctx, w); refused != nil || err != nil {
		return refused, err
	}
	allowed, err := r.askToPrune(ctx, w)
	if err != nil {
		return nil, err
	}

	edits := editor.New(r.storeOf(p), lock, w.Graph, w.Records)
	result, err := r.execute(ctx, w, lock, edits) // execute; each addon commits its own record
	if err != nil {
		return nil, err
	}
	if remover := r.prune(ctx, p, w, result, allowed, lock, edits); remover != nil { // prune
		remover.Commit(ctx) // commit
	}
	return result.Summary, nil
}

// preflight finds what must be refused before any write. It gives a summary only if some addon has such an object.
func (r *Run) preflight(ctx context.Context, w *work.Set) (*event.Summary, error) {
	if err := r.checkCNI(ctx, w); err != nil {
		return nil, err
	}
	refused := &event.Summary{}
	for _, o := range w.Objects() {
		if err := w.RefusalOf(ctx, o); err != nil {
			outcome := event.OutcomeOf(refused, o.Node.Addon.Name, event.Failed)
			outcome.Failures = append(outcome.Failures, failure.At(o.Node, failure.Of(err)))
		}
	}
	if refused.Succeeded() {
		return nil, nil
	}
	return refused, nil
}

// checkCNI refuses to install one CNI in the place of another.
func (r *Run) checkCNI(ctx context.Context, w *work.Set) error {
	for _, swap := range plan.CNISwaps(w.Graph, w.Records) {
		err := r.runner.Retry(ctx, "a look at "+swap.Old.String(), func(ctx context.Context) error {
			resource, err := r.runner.Client.Finder(swap.Old.GroupKind().WithVersion(""))(ctx)
			if err != nil {
				return err
			}
			var live plan.Live
			if metadata, err := resource.GetMetadata(ctx, swap.Old.Namespace, swap.Old.Name); err != nil {
				return err
			} else if metadata != nil {
				live.Object = metadata
			}
			if refusal := plan.DecideCNISwap(swap, live).Err(); refusal != nil {
				return new(failure.At(swap.New, failure.Of(refusal)))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// execute confirms the objects that need no write, and has the engine write the rest and wait for them.
func (r *Run) execute(ctx context.Context, w *work.Set, writer state.Writer, edits *editor.Editor) (engine.Result, error) {
	r.warnOfLostRecord(w)
	for _, o := range w.Objects() {
		if decision := w.Decision(o); decision.Reason == plan.ForeignCRD {
			r.runner.Emit.Warnf(o.Node.Addon.Name, o.Node.ID.Ref(), "%s", decision.Message)
		}
	}
	writes := w.Writes()
	w.Settle(ctx)

	e := engine.Engine{Runner: r.runner, Applier: w.Applier, State: writer, Editor: edits, Writes: writes, AwaitReadiness: !r.options.NoWait}
	return e.Execute(ctx, w.Graph, w.Addons, w.Records)
}

// warnOfLostRecord warns if objects bear the config's owner annotation though it has no record at all.
func (r *Run) warnOfLostRecord(w *work.Set) {
	hasRecord := slices.ContainsFunc(w.Records.Sorted(), func(rec *record.Record) bool { return len(rec.Entries) > 0 })
	isMarked := func(o *apply.Object) bool {
		return o.Snapshot.Metadata != nil && w.Applier.Owner.Marked(o.Snapshot.Metadata)
	}
	if !hasRecord && slices.ContainsFunc(w.Objects(), isMarked) {
		r.runner.Emit.Warnf("", nil, "this config has installed objects before, but namespace %s has no record of them; "+
			"if state_namespace has changed, change it back, or what has left the config is never pruned", w.StateNamespace)
	}
}
