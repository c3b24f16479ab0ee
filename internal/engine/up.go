package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bootstrap/internal/apply"
	"bootstrap/internal/graph"
	"bootstrap/internal/kube"
	"bootstrap/internal/manifest"
	"bootstrap/internal/record"
)

// Options say what `up`, `plan` and `status` cover.
type Options struct {
	// Chosen says whether an addon, listed in the config or only recorded, is part of the run.
	Chosen func(addon string) bool
	Wait   bool
	Prune  bool
	Adopt  bool
	// Yes allows every deletion. Without it Confirm is asked, and with neither, whole addons are left in place.
	Yes     bool
	Confirm Confirm
}

// Up makes the cluster match a graph. An error means that no addon was started.
func (e *Engine) Up(ctx context.Context, g *graph.Graph, store *record.Store, options Options) (*Summary, error) {
	return e.withBooks(ctx, store, func(ctx context.Context, b *books) (*Summary, error) {
		r := e.newRun(g, b)
		r.wait, r.adopt = options.Wait, options.Adopt
		if err := r.checkCNI(); err != nil {
			return nil, err
		}
		r.survey(ctx)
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
		r.settleSurveyed(ctx)
		summary := r.install(ctx)
		if summary.Succeeded() {
			r.prune(ctx, summary, options)
		}
		return summary, nil
	})
}

// preflight finds what must be refused before any write.
func (r *run) preflight(ctx context.Context) *Summary {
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
	refused := &Summary{}
	for i, t := range tasks {
		// Any other error comes again at the write, and is the matter of that addon alone.
		if refusal, ok := errors.AsType[*kube.Refusal](refusals[i]); ok {
			o := refused.outcome(t.addon.Name, Failed)
			o.Failures = append(o.Failures, AsFailure(refusal).about(t.Node))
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
	for _, t := range r.allTasks() {
		// Only a whole Job shows whether it has failed.
		if t.surveyed && (!t.is(manifest.Job) || t.recorded.Completed != "") {
			_, _ = t.addon.settle(ctx, t, asMetadata(t.live)) // The write tries again.
		}
	}
}

// checkCNI refuses to install one CNI beside another: both would write the nodes' network configuration.
func (r *run) checkCNI() error {
	wanted := r.wanted()
	recorded := map[manifest.ID]bool{}
	var former *record.Record
	for _, rec := range r.books.sorted() {
		for _, entry := range rec.Entries {
			recorded[entry.ID] = true
			if entry.CNI && !wanted.keepsCNI(rec.Addon, entry.ID) {
				former = rec
			}
		}
	}
	for _, n := range r.graph.Nodes() {
		if former != nil && n.IsCNI && !recorded[n.ID] {
			return new(AsFailure(&kube.Refusal{
				Message: fmt.Sprintf("addon %s is this cluster's CNI, and `up` never swaps it for another", former.Addon),
				Advice:  fmt.Sprintf("run `bootstrap down %s` first; pods have no network until the new CNI runs", former.Addon),
			}).about(n))
		}
	}
	return nil
}
