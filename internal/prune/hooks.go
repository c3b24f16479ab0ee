package prune

import (
	"context"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// DeleteHooks are the delete hooks of one addon's chart. They are rendered before anything is deleted,
// so that a `lookup` in them still finds the chart's objects.
type DeleteHooks struct {
	// Graph has the addon with its hooks alone. It is nil where the config no longer has the chart, or the cluster its namespace.
	Graph *graph.Graph
	// Err is why they could not be rendered.
	Err error
}

// checkDeleteHooks reports whether the removals may start. Hooks that fail to render stop them, while hooks that are no longer to be had only get a warning.
func (r *Remover) checkDeleteHooks(ctx context.Context) bool {
	for _, removal := range r.Removals {
		switch hooks, due := r.DeleteHooks[removal.Record.Addon]; {
		case hooks.Err != nil:
			r.fail(ctx, removal, &event.Failure{Message: "cannot render its delete hooks: " + hooks.Err.Error(), Cause: event.Cause{Advice: noHooksAdvice(removal)}})
			return false
		case due && hooks.Graph == nil:
			r.Runner.Emit.Warnf(removal.Record.Addon, nil, "its chart has delete hooks, which can't run: they need its namespace, and the chart in the config, as with `enabled: false`")
		}
	}
	return true
}

func noHooksAdvice(removal *plan.Removal) string {
	return "`bootstrap down --no-hooks " + removal.Record.Addon + "` removes it without them"
}

// runDeleteHooks runs a phase for each removal that has it yet to run, and strikes it off the record:
// once the chart's objects are gone, a rerun could not run it again.
func (r *Remover) runDeleteHooks(ctx context.Context, removals []*plan.Removal, phase manifest.Phase) bool {
	return r.forEach(ctx, removals, func(ctx context.Context, removal *plan.Removal) error {
		hooks, chart := r.DeleteHooks[removal.Record.Addon].Graph, &removal.Record.Chart
		if hooks == nil || !slices.Contains(chart.DeleteHooks, phase) {
			return nil
		}
		err := hook.RunDeletePhase(ctx, r.Runner, r.Applier, r.State, hooks, removal.Record, phase)
		if kube.IsPermanent(err) {
			failed := failure.Of(err)
			failed.Advice = strings.TrimPrefix(failed.Advice+"; "+noHooksAdvice(removal), "; ")
			return &failed
		}
		if err == nil {
			chart.DeleteHooks = slices.DeleteFunc(chart.DeleteHooks, func(other manifest.Phase) bool { return other == phase })
		}
		return err
	})
}

// deleteHookObjects deletes what hooks have left behind, now that the post-delete hooks no longer need it.
// After delete hooks have run, that is all that the record still has, apart from what it keeps. Namespaces go last, with the others.
func (r *Remover) deleteHookObjects(ctx context.Context, removals []*plan.Removal) bool {
	return r.forEach(ctx, removals, func(ctx context.Context, removal *plan.Removal) error {
		ranDeleteHooks := r.DeleteHooks[removal.Record.Addon].Graph != nil
		return r.deleteEntries(ctx, removal, slices.DeleteFunc(removal.Record.Sorted(), func(entry record.Entry) bool {
			isLeftByHook := (entry.Hook && slices.Contains(removal.Entries, entry)) || (ranDeleteHooks && !entry.Kept)
			return !isLeftByHook || entry.GroupKind() == manifest.Namespace
		}))
	})
}
