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

// Check gives the failure of hooks that could not be rendered, or the warning about hooks that are no longer to be had.
func (h DeleteHooks) Check(removal *plan.Removal) (_ *event.Failure, warning string) {
	switch {
	case h.Err != nil:
		return &event.Failure{Message: "cannot render its delete hooks: " + h.Err.Error(), Cause: event.Cause{Advice: noHooksAdvice(removal)}}, ""
	case h.Graph == nil:
		return nil, "its chart has delete hooks, which can't run: they need its namespace, and the chart in the config, as with `enabled: false`"
	}
	return nil, ""
}

// Due lists the hooks of the phases that a removal has yet to run, in order.
func (h DeleteHooks) Due(removal *plan.Removal) []*graph.Node {
	if h.Graph == nil || h.Err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(h.Graph.Addons[0].PreHooks, h.Graph.Addons[0].PostHooks), func(n *graph.Node) bool {
		return !slices.Contains(removal.Record.Chart.DeleteHooks, n.Phase)
	})
}

// checkDeleteHooks reports whether the removals may start, which they may not after a failure of Check.
func (r *Remover) checkDeleteHooks(ctx context.Context) bool {
	for _, removal := range r.Removals {
		hooks, due := r.DeleteHooks[removal.Record.Addon]
		switch failed, warning := hooks.Check(removal); {
		case failed != nil:
			r.fail(ctx, removal, failed)
			return false
		case due && warning != "":
			r.Runner.Emit.Warnf(removal.Record.Addon, nil, "%s", warning)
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
	return r.deleteBatch(ctx, removals, func(removal *plan.Removal) []record.Entry {
		ranDeleteHooks := r.DeleteHooks[removal.Record.Addon].Graph != nil
		return slices.DeleteFunc(removal.Record.Sorted(), func(entry record.Entry) bool {
			isLeftByHook := (entry.Hook && slices.Contains(removal.Entries, entry)) || (ranDeleteHooks && !entry.Kept)
			return !isLeftByHook || entry.GroupKind() == manifest.Namespace
		})
	})
}
