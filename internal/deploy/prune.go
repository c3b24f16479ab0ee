package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/prune"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// askToPrune finds out what `up` may remove. It asks before anything is written, so that the rest of the run needs nobody at the terminal.
// It also marks the leftovers in the records, while those still show what the last run left.
func (r *Run) askToPrune(ctx context.Context, w *work.Set) (plan.PrunePolicy, error) {
	allowed := plan.PrunePolicy{Prune: !r.options.NoPrune, WholeAddons: r.options.Yes}
	removals := r.leftovers(w, nil)
	plan.StoreMarks(removals)
	if allowed.Prune && !r.options.Yes && r.options.Confirm != nil {
		if deletions := plan.PossibleDeletions(removals, w.Applier.Owner, false); len(deletions) > 0 {
			agreed := r.options.Confirm(ctx, deletions)
			allowed = plan.PrunePolicy{Prune: agreed, WholeAddons: agreed}
		}
	}
	// After a timeout the addons still start, so that each says what it would have waited for.
	if ctx.Err() != nil && !wait.TimedOut(ctx) {
		return allowed, context.Cause(ctx)
	}
	return allowed, nil
}

// prune removes what has left the config, once everything in the config is in place. The caller commits the remover.
// After a failed or interrupted execution it removes nothing, and returns nil.
func (r *Run) prune(ctx context.Context, p *project.Project, w *work.Set, result engine.Result, allowed plan.PrunePolicy, writer state.Writer, edits *editor.Editor) *prune.Remover {
	removals := r.leftovers(w, result.ConfirmedIDs)
	if !result.Summary.Succeeded() {
		// An object that has left the config may be the cause, by holding a port or name that a new one needs.
		if deletions := plan.PossibleDeletions(removals, w.Applier.Owner, false); len(deletions) > 0 && allowed.Prune && ctx.Err() == nil {
			r.runner.Emit.Warnf("", nil, "nothing is pruned until every addon succeeds, so these stay: %s, starting with %s; delete any that is in the way",
				countObjects(len(deletions)), deletions[0].Object)
		}
		return nil
	}
	left, err := r.narrow(ctx, p, w, removals, allowed)
	if err != nil {
		outcome := event.OutcomeOf(result.Summary, removals[0].Record.Addon, event.Failed)
		if outcome.State = event.Interrupted; ctx.Err() == nil || wait.TimedOut(ctx) {
			outcome.State, outcome.Failures = event.Failed, append(outcome.Failures, failure.Of(fmt.Errorf("nothing is pruned: %w", err)))
		}
		return nil
	}
	for _, l := range left {
		r.runner.Emit.Warnf(l.removal.Record.Addon, nil, "left in place, though no longer in the config: %s; %s", countObjects(l.count), l.message)
		event.OutcomeOf(result.Summary, l.removal.Record.Addon, event.Left).Counts[event.Skipped] += l.count
	}
	policy := deletionPolicy(p, w.Applier.Owner, w.Records, removals)
	policy.ConfirmedUIDs = result.ConfirmedUIDs
	return r.remove(ctx, p, removals, policy, writer, edits, result.Summary)
}

func deletionPolicy(p *project.Project, owner plan.Owner, records record.Set, removals []*plan.Removal) plan.DeletionPolicy {
	return plan.DeletionPolicy{Owner: owner, StateNamespace: p.Config.StateNamespace, Staying: plan.Staying(records, removals)}
}

// remove renders the delete hooks that are due, and carries the removals out. The caller commits the remover.
func (r *Run) remove(ctx context.Context, p *project.Project, removals []*plan.Removal, policy plan.DeletionPolicy, writer state.Writer, edits *editor.Editor, summary *event.Summary) *prune.Remover {
	hooks := map[string]prune.DeleteHooks{}
	remover := &prune.Remover{
		Runner: r.runner, Applier: r.applierOf(policy.Owner), State: writer, Removals: removals, Policy: policy, DeleteHooks: hooks, Summary: summary,
		Uninstall: r.uninstaller(p, removals, policy.Staying, writer),
		// After `down` there may be no CNI for new pods.
		Editor: edits, AwaitRollouts: !r.options.NoWait && !slices.ContainsFunc(removals, func(removal *plan.Removal) bool { return removal.Requested }),
	}
	remover.Start()
	for _, removal := range removals {
		if rendered, due := r.deleteHooksOf(ctx, p, removal); due {
			if hooks[removal.Record.Addon] = rendered; rendered.Err != nil {
				break // Hooks that fail to render stop all the removals.
			}
		}
	}
	remover.Remove(ctx)
	return remover
}

// deleteHooksOf renders a removal's delete hooks, if any are due.
func (r *Run) deleteHooksOf(ctx context.Context, p *project.Project, removal *plan.Removal) (hooks prune.DeleteHooks, due bool) {
	if due = !r.options.NoHooks && plan.DecideDeleteHooks(removal).Operation == plan.Run; due && !p.HasFile() {
		hooks.Graph, hooks.Err = r.storedDeleteHooks(ctx, p, removal.Record)
	} else if due {
		hooks.Graph, hooks.Err = r.renderDeleteHooks(ctx, p, removal.Record.Addon)
	}
	return hooks, due
}

// renderDeleteHooks gives the graph of an addon's delete hooks, or nil where the config no longer has its chart or the cluster its namespace.
// The addon is read only now, as a disabled one need not be sound unless it has such hooks.
func (r *Run) renderDeleteHooks(ctx context.Context, p *project.Project, name string) (*graph.Graph, error) {
	addons, err := p.Loader(r.cache).Load(ctx, func(entry *config.Addon) bool { return entry.Name == name })
	defer p.Config.Teach(r.options.Secrets) // Loading and rendering may decrypt further files.
	if _, undefined := errors.AsType[addon.UndefinedError](err); undefined || (err == nil && !slices.ContainsFunc(addons, (*addon.Addon).HasChart)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	cluster, err := connect.Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	renderCtx, err := r.renderContext(ctx, p, addons, cluster, project.Choice{Skip: []string{name}}, forInspection)
	if err != nil {
		return nil, err
	}
	renderCtx.Installed = func(string) bool { return true }
	stack, err := addon.RenderDeleteHooks(ctx, addons[0], renderCtx)
	if stack == nil {
		return nil, err
	}
	return graph.Build([]*graph.Stack{stack}, cluster.Discovery, nil)
}

func countObjects(n int) string {
	if n == 1 {
		return "1 object"
	}
	return fmt.Sprintf("%d objects", n)
}
