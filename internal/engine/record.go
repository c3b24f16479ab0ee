package engine

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// clearStaleHashes clears the hashes that other addons' records have for the objects that are about to be written.
// An object that moves to another addon and back would otherwise match its old hash, whatever was written in between.
func (e Engine) clearStaleHashes(ctx context.Context, records record.Set, tasks []*task) error {
	writers := map[manifest.ID]string{}
	for _, t := range tasks {
		if t.isPending() && !t.node.Implied {
			writers[t.node.ID] = t.node.Addon.Name
		}
	}
	return e.Runner.Step(ctx, "", func(ctx context.Context, w *wait.Waiter) error {
		for _, rec := range records.Sorted() {
			changed := false
			for id, entry := range rec.Entries {
				if writer := writers[id]; writer != "" && writer != rec.Addon && entry.Hash != "" {
					entry.Hash, entry.Fields = "", ""
					rec.Entries[id], changed = entry, true
				}
			}
			if !changed {
				continue
			}
			if err := e.State.Save(ctx, w, rec); err != nil {
				return err
			}
		}
		return nil
	})
}

// saveIntent records what is about to be written, so that a kill leaves no orphan. Those entries lose their
// manifests' hashes: after a kill, one could match a manifest that is no longer the one in the cluster.
func (r *addonRun) saveIntent(ctx context.Context) error {
	rec := r.addon.Record
	dependencies := slices.Clone(r.addon.Graph.Needs)
	if r.isPartial {
		dependencies = append(dependencies, rec.DependsOn...) // This run's graph lacks the edges to the addons that it leaves out.
	}
	for _, t := range r.tasks {
		if t.isPending() {
			rec.Entries[t.node.ID] = record.Entry{
				ID: t.node.ID, CNI: t.object.IsCNI(), Bundles: t.object.Recorded.Bundles, Fields: t.object.Recorded.Fields,
				Extras: record.Extras{Items: t.object.Recorded.Items, Filled: t.object.Recorded.Filled, Marks: plan.MarksOf(t.node, t.object.Recorded)},
			}
		}
		for _, edge := range t.node.Edges {
			if edge.To.Addon != r.addon.Graph {
				dependencies = append(dependencies, edge.To.Addon.Name)
			}
		}
	}
	slices.Sort(dependencies)
	rec.DependsOn, rec.Handover = slices.Compact(dependencies), r.addon.Graph.Handover
	r.addon.Round.RecordIntent(rec)
	return r.saveResults(ctx)
}

// saveResults records the objects that are confirmed so far, and the Jobs that have completed.
func (r *addonRun) saveResults(ctx context.Context) error {
	rec := r.addon.Record
	for _, t := range r.tasks {
		if t.isConfirmed() {
			delete(rec.Entries, t.node.ID) // The intent's namespace was a guess if the kind was not served.
			rec.Entries[t.entry.ID] = t.entry
		}
	}
	r.mu.Lock()
	for _, job := range r.completedJobs {
		entry := job.entry
		entry.Completed = job.object.Desired.AddonHash
		rec.Entries[entry.ID] = entry
	}
	r.mu.Unlock()
	return r.engine.State.Save(ctx, r.waiter, rec)
}
