package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/work"
)

func (r *Run) leftovers(w *work.Set, confirmed map[*graph.Node]manifest.ID) []*plan.Removal {
	return plan.Leftovers(w.Graph, w.Records, r.options.Choice.Has, confirmed)
}

// leftInPlace is some entries of a removal that this run may not prune, and why.
type leftInPlace struct {
	removal *plan.Removal
	count   int
	message string
}

// narrow takes from the removals the entries that may not be pruned, and completes the marks of the rest.
func (r *Run) narrow(ctx context.Context, p *project.Project, w *work.Set, removals []*plan.Removal, allowed plan.PrunePolicy) ([]leftInPlace, error) {
	inferMarks(p, removals)
	if err := r.helmOf(p, nil).FindTaken(ctx, removals); err != nil {
		return nil, err
	}
	if err := r.markWithheld(ctx, p, w, removals, allowed); err != nil {
		return nil, err
	}
	var left []leftInPlace
	for _, removal := range removals {
		before := removal.Size()
		decision := plan.DecidePrune(removal, allowed)
		if decision.Operation == plan.Keep {
			removal.Entries, removal.Edited = nil, nil
		} else if decision = plan.DecideDisplaced(removal, allowed); decision.Operation == plan.Keep {
			removal.Entries = slices.DeleteFunc(removal.Entries, func(entry record.Entry) bool { return entry.Displaced })
		}
		if count := before - removal.Size(); count > 0 {
			left = append(left, leftInPlace{removal, count, decision.Message})
		}
	}
	return left, nil
}

// inferMarks is plan.InferMarks with what cluster.yml says, of disabled addons too.
func inferMarks(p *project.Project, removals []*plan.Removal) {
	var createOnly []manifest.Target
	if !p.HasFile() {
		createOnly = []manifest.Target{{}} // It matches all: any Secret that has no marks may be `create_only`.
	}
	hasChart := map[string]bool{}
	for _, entry := range p.Config.Addons {
		createOnly, hasChart[entry.Name] = append(createOnly, entry.CreateOnly...), entry.Chart != nil
	}
	for _, removal := range removals {
		plan.InferMarks(removal, createOnly, hasChart[removal.Record.Addon])
	}
}

// markWithheld marks the leftovers that a chart omits only because they exist, or because it is installed already.
// It finds them by rendering the config once more, as a first install on a cluster that lacks them.
func (r *Run) markWithheld(ctx context.Context, p *project.Project, w *work.Set, removals []*plan.Removal, allowed plan.PrunePolicy) error {
	var doubtful []*record.Entry
	var hidden []manifest.ID
	for _, removal := range removals {
		for i, entry := range removal.Entries {
			if plan.MayBeWithheld(removal, entry, allowed) {
				doubtful = append(doubtful, &removal.Entries[i])
			}
			hidden = append(hidden, entry.ID)
		}
		for _, entry := range removal.Record.Entries {
			if entry.Kept {
				hidden = append(hidden, entry.ID)
			}
		}
	}
	hasChart := func(a *graph.Addon) bool { return a.Release != nil }
	if len(doubtful) == 0 || !p.HasFile() || !slices.ContainsFunc(slices.Concat(w.Graph.Addons, w.Graph.Others), hasChart) {
		return nil
	}
	silent := func(event.Event) {} // The first load has said it all.
	loaded, err := p.Load(ctx, project.Use{Cache: r.cache, Choice: r.options.Choice, Emit: silent, Timeout: r.runner.Timeout, Secrets: r.options.Secrets})
	if err != nil {
		return err
	}
	cluster, err := connect.Read(ctx, r.runner)
	if err != nil {
		return err
	}
	renderCtx, err := r.clusterContext(ctx, p, loaded.Addons, cluster, r.options.Choice, forInspection)
	if err != nil {
		return err
	}
	renderCtx.Cluster, renderCtx.Installed = connect.BeforeInstall{ClusterReader: renderCtx.Cluster, Hidden: hidden}, func(string) bool { return false }
	// A chart that can't be installed anew withholds nothing that it could ever render again.
	stacks, _ := addon.Render(ctx, loaded.Addons, renderCtx)
	for _, entry := range doubtful {
		entry.Withheld = slices.ContainsFunc(stacks, func(stack *graph.Stack) bool { return plan.Renders(stack, entry.ID) })
	}
	return context.Cause(ctx)
}
