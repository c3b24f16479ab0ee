package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// saveBeforeAnyWrite clears the hashes that other addons' records have for the objects that are about to be written.
// An object that moves to another addon and back would otherwise match its old hash, whatever was written in between.
// The same saves carry what noteReaders has to record.
func (e Engine) saveBeforeAnyWrite(ctx context.Context, records record.Set, tasks []*task) error {
	writers := map[manifest.ID]string{}
	for _, t := range tasks {
		if t.isPending() && !t.node.Implied {
			writers[t.node.ID] = t.node.Addon.Name
		}
	}
	noted := e.noteReaders(records, tasks)
	return e.Runner.Step(ctx, "", func(ctx context.Context, w *wait.Waiter) error {
		for _, rec := range records.Sorted() {
			changed := noted.Has(rec.Addon)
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

// noteReaders puts into the records which values the pods have seen of the ConfigMaps and Secrets that are about to be
// written, and returns the addons whose records have changed. Once those are written, the cluster no longer shows
// that a rollout is due, and the workload's own addon may start later or be outside the run.
func (e Engine) noteReaders(records record.Set, tasks []*task) sets.Set[string] {
	changed := sets.New[string]()
	for _, t := range tasks {
		if !t.isPending() {
			continue
		}
		for _, reader := range t.object.Readers {
			rec := records.Ensure(e.Applier.Owner.Name, reader.Addon)
			if entry := rec.Entries[reader.ID]; entry.Restart != reader.Restart {
				entry.ID, entry.Restart = reader.ID, reader.Restart
				rec.Entries[reader.ID] = entry
				changed.Insert(reader.Addon)
			}
		}
	}
	return changed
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
				Extras: record.Extras{
					Items: t.object.Recorded.Items, Filled: t.object.Recorded.Filled, Restart: t.object.Desired.Restart.Before,
					Marks: plan.MarksOf(t.node, t.object.Recorded),
				},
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
