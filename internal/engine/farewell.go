package engine

import (
	"context"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Farewell renders the delete hooks of an addon's chart. It gives nil where the config no longer has the chart, or the cluster its namespace.
type Farewell func(ctx context.Context, addon string) (*graph.Graph, error)

// prepareDeleteHooks renders before anything is deleted, while `lookup` still finds it.
func (m *remover) prepareDeleteHooks(ctx context.Context, summary *event.Summary) bool {
	for _, rm := range m.removals {
		if m.farewell == nil || !rm.whole || len(rm.entries) == 0 || rm.record.Handover || len(rm.record.Chart.DeleteHooks) == 0 {
			continue
		}
		var err error
		if rm.farewell, err = m.farewell(ctx, rm.record.Addon); err != nil {
			m.fail(ctx, summary, rm, &event.Failure{Message: "cannot render its delete hooks: " + err.Error(), Cause: skipAdvice(rm)})
			return false
		}
		if rm.farewell == nil {
			m.tell(event.TypeWarning, rm.record.Addon, nil, "its chart has delete hooks, which can't run: they need its namespace, and the chart in the config, as with `enabled: false`")
		}
	}
	return true
}

func skipAdvice(rm *removal) event.Cause {
	return event.Cause{Advice: "`bootstrap down --no-hooks " + rm.record.Addon + "` removes it without them"}
}

// runDeleteHooks runs a phase, and strikes it off the record: once objects are gone it could not run again.
func (m *remover) runDeleteHooks(ctx context.Context, summary *event.Summary, removals []*removal, phase manifest.Phase) bool {
	return inParallel(removals, func(rm *removal) error {
		pending := &rm.record.Chart.DeleteHooks
		if rm.farewell == nil || !slices.Contains(*pending, phase) {
			return nil
		}
		a := m.newRun(rm.farewell, m.books, false).addons[0]
		err := m.step(ctx, a.Name, func(ctx context.Context, w *waiter) error { return a.runDeletePhase(ctx, w, rm, phase) })
		if err != nil {
			failure := asFailure(err)
			failure.Advice = strings.TrimPrefix(failure.Advice+"; "+skipAdvice(rm).Advice, "; ")
			if isPermanent(err) {
				err = &failure
			}
			m.fail(ctx, summary, rm, err)
			return err
		}
		*pending = slices.DeleteFunc(*pending, func(p manifest.Phase) bool { return p == phase })
		return nil
	}) == nil
}

func (a *addonRun) runDeletePhase(ctx context.Context, w *waiter, rm *removal, phase manifest.Phase) error {
	hooks := a.before
	if phase == manifest.PostDelete {
		skipHooks(a.before)
		hooks = a.after
	}
	for _, t := range hooks {
		if _, recorded := a.record.Entries[t.ID]; !recorded {
			a.record.Entries[t.ID] = record.Entry{ID: t.ID}
		}
	}
	if err := a.books.save(ctx, w, rm.record); err != nil {
		return err
	}
	a.waiter = w
	a.doomed, a.doom = context.WithCancel(context.Background())
	defer a.doom()
	err := a.runHooks(ctx, hooks)
	if len(a.failures) > 0 {
		return &a.failures[0]
	}
	return err
}

// removeHookLeftovers deletes what hooks have left behind, which the post-delete hooks may have needed.
func (m *remover) removeHookLeftovers(ctx context.Context, summary *event.Summary, removals []*removal) bool {
	return m.removeEach(ctx, summary, removals, func(rm *removal) []record.Entry {
		return slices.DeleteFunc(rm.record.Sorted(), func(entry record.Entry) bool {
			doomed := (entry.Hook && slices.Contains(rm.entries, entry)) || (rm.farewell != nil && !entry.Kept)
			return !doomed || entry.GroupKind() == manifest.Namespace
		})
	})
}
