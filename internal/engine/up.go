package engine

import (
	"context"
	"errors"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Options say what `up`, `plan` and `status` cover.
type Options struct {
	// Chosen says whether an addon, listed in the config or only recorded, is part of the run.
	Chosen func(addon string) bool
	Wait   bool
	Prune  bool
	Adopt  bool
	// Yes allows every deletion. Without it Confirm is asked, and with neither, whole addons are left in place.
	Yes      bool
	Confirm  Confirm
	Farewell Farewell
}

// Up makes the cluster match a graph. An error means that no addon was started.
func (e *Engine) Up(ctx context.Context, blueprint Blueprint, store *record.Store, options Options) (*event.Summary, error) {
	prepare := func(ctx context.Context, b *books) (*run, error) {
		return e.prepareRun(ctx, blueprint, b, options.Adopt)
	}
	if store.SeemsNew() {
		var stop func()
		prepare, stop = startAsFirstRun(ctx, store, prepare)
		defer stop()
	}
	return e.withBooks(ctx, store, func(ctx context.Context, b *books) (*event.Summary, error) {
		r, err := prepare(ctx, b)
		if err != nil {
			return nil, err
		}
		r.wait = options.Wait
		if err := r.checkCNI(ctx); err != nil {
			return nil, err
		}
		if refused := r.preflight(ctx); !refused.Succeeded() {
			return refused, nil
		}
		if doomed := deletions(r.leftovers(options.Chosen), false); options.Prune && !options.Yes && options.Confirm != nil && len(doomed) > 0 {
			options.Yes = options.Confirm(ctx, doomed)
			options.Prune = options.Yes
		}
		if ctx.Err() != nil && !timedOut(ctx) {
			return nil, context.Cause(ctx)
		}
		r.warnOfLostRecord()
		r.announce()
		r.settleSurveyed(ctx)
		if err := e.step(ctx, "", r.distrustOtherEntries); err != nil {
			return nil, err
		}
		summary := r.install(ctx)
		if summary.Succeeded() {
			r.prune(ctx, summary, options)
		} else if ctx.Err() == nil {
			r.tellOfUnpruned(options)
		}
		return summary, nil
	})
}

// preflight finds what must be refused before any write.
func (r *run) preflight(ctx context.Context) *event.Summary {
	tasks := slices.DeleteFunc(r.allTasks(), func(t *task) bool { return t.live == nil })
	refusals := make([]error, len(tasks))
	index := map[*task]int{}
	for i, t := range tasks {
		index[t] = i
	}
	_ = inParallel(tasks, func(t *task) error {
		refusals[index[t]] = briefly(ctx, func(ctx context.Context) error { return t.addon.check(ctx, t) })
		return nil
	})
	refused := &event.Summary{}
	for i, t := range tasks {
		// Any other error comes again at the write, and is the matter of that addon alone.
		if refusal, ok := errors.AsType[*kube.PermanentError](refusals[i]); ok {
			o := event.OutcomeOf(refused, t.addon.Name, event.Failed)
			o.Failures = append(o.Failures, about(t.Node, asFailure(refusal)))
		}
	}
	return refused
}

func (a *addonRun) check(ctx context.Context, t *task) error {
	result, err := a.needsNoWrite(ctx, t, t.live)
	if err != nil || result != "" || !t.is(manifest.CRD) {
		return err
	}
	resource, err := a.Client.Resource(ctx, t.GroupVersionKind())
	if err != nil {
		return err
	}
	live, err := resource.Get(ctx, "", t.ID.Name)
	if err != nil {
		return err
	}
	return apply.CheckStoredVersions(t.desired, live)
}

// settleSurveyed confirms what is unchanged. Such an object passes no gate, so a webhook that is down can't hold it.
func (r *run) settleSurveyed(ctx context.Context) {
	_ = inParallel(r.allTasks(), func(t *task) error {
		if t.awaitsHooks() {
			t.surveyed = false
		}
		if !t.surveyed || (t.is(manifest.Job) && t.live != nil && t.addon.mayHaveFailed(ctx, t)) {
			return nil
		}
		_, err := t.addon.settle(ctx, t, asMetadata(t.live))
		return err // The write tries again.
	})
}

// mayHaveFailed reads a whole Job, as its metadata doesn't tell.
func (a *addonRun) mayHaveFailed(ctx context.Context, t *task) bool {
	resource, err := a.Client.Resource(ctx, t.GroupVersionKind())
	if err != nil {
		return true
	}
	live, _ := resource.Get(ctx, t.ID.Namespace, t.ID.Name)
	return live == nil || health.Judge(live).State == health.Failed
}

// warnOfLostRecord finds objects that bear our mark where there is no record at all.
func (r *run) warnOfLostRecord() {
	recorded := slices.ContainsFunc(r.books.sorted(), func(rec *record.Record) bool { return len(rec.Entries) > 0 })
	if !recorded && slices.ContainsFunc(r.allTasks(), func(t *task) bool { return t.live != nil && r.applier.Marked(t.live) }) {
		r.tell(event.TypeWarning, "", nil, "this config has installed objects before, but namespace %s has no record of them; "+
			"if state_namespace has changed, change it back, or what has left the config is never pruned", r.books.store.Namespace)
	}
}
