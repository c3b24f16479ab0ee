package hook

import (
	"context"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// RunDeletePhase runs the pre-delete or post-delete hooks of an addon that is being removed.
// g has that addon alone, with no objects but its hooks.
func RunDeletePhase(ctx context.Context, runner wait.Runner, applier *apply.Applier, writer state.Writer, g *graph.Graph, rec *record.Record, phase manifest.Phase) error {
	round, tracker := NewRound(g.Addons[0], rec.Chart), wait.NewTracker(g)
	hooks := round.Pre
	if phase == manifest.PostDelete {
		Skip(tracker, round.Pre)
		hooks = round.Post
	}
	// The hooks are recorded first, so that the removal, or the next one after a kill, deletes what they leave behind.
	for _, h := range hooks {
		if _, recorded := rec.Entries[h.Node.ID]; !recorded {
			rec.Entries[h.Node.ID] = temporaryEntry(h)
		}
	}
	return runner.Step(ctx, rec.Addon, func(ctx context.Context, w *wait.Waiter) error {
		if err := writer.Save(ctx, w, rec); err != nil {
			return err
		}
		return Executor{Applier: applier, State: writer, Gates: wait.Gatekeeper{Waiter: w, Tracker: tracker}, Emit: runner.Emit}.RunPhase(ctx, hooks)
	})
}
