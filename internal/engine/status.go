package engine

import (
	"context"
	"slices"
	"sync"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// Status reads each addon's version, health and drift, and writes nothing.
func (e *Engine) Status(ctx context.Context, blueprint Blueprint, store *record.Store, chosen func(string) bool) ([]*event.AddonStatus, error) {
	b, err := e.readBooks(ctx, store)
	if err != nil {
		return nil, err
	}
	r, err := e.prepareRun(ctx, blueprint, b, false)
	if err != nil {
		return nil, err
	}
	var statuses []*event.AddonStatus
	err = e.step(ctx, "", func(ctx context.Context, w *waiter) error {
		plan, err := r.planInstalls(ctx, w)
		if err != nil {
			return err
		}
		for _, rec := range b.sorted() {
			if !chosen(rec.Addon) {
				continue
			}
			status := recordedStatus(rec)
			statuses = append(statuses, status)
			if i := slices.IndexFunc(r.addons, func(a *addonRun) bool { return a.Name == rec.Addon }); i >= 0 {
				if err := r.addons[i].examine(ctx, w, status, plan.Addons[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for _, rm := range r.leftovers(chosen) {
		for _, status := range statuses {
			if status.Addon == rm.record.Addon {
				status.Pending += len(rm.entries)
			}
		}
	}
	return statuses, err
}

func recordedStatus(rec *record.Record) *event.AddonStatus {
	status := &event.AddonStatus{Addon: rec.Addon, Health: event.NotInstalled}
	for _, entry := range rec.Sorted() {
		if entry.Kept {
			status.Kept = append(status.Kept, *entry.Ref())
		} else if !entry.Hook {
			status.Objects++
		}
	}
	if rec.Installed() {
		status.Version, status.Health = rec.Version, event.NotInConfig
	}
	return status
}

func (a *addonRun) examine(ctx context.Context, w *waiter, status *event.AddonStatus, plan *event.AddonPlan) error {
	var missing []manifest.ID
	for _, change := range plan.Changes {
		if change.Drift {
			status.Drift = append(status.Drift, change)
		} else {
			status.Pending++
		}
		if _, recorded := a.record.Entries[manifest.ID(change.Object)]; recorded && change.Action == event.Create {
			missing = append(missing, manifest.ID(change.Object))
		}
	}
	if status.Health == event.NotInstalled {
		return nil
	}
	status.Problems = plan.Failures
	var mu sync.Mutex
	err := inParallel(a.tasks, func(t *task) error {
		var problem *event.Failure
		var err error
		if slices.Contains(missing, t.ID) && a.record.Entries[t.ID].Completed == "" {
			problem = &event.Failure{Message: "it does not exist"}
		} else if health.HasReadiness(t.desired.Unstructured) && (t.live != nil || !t.surveyed) {
			err = w.insist(ctx, "a look at "+t.ID.String(), func(ctx context.Context) (err error) {
				problem, err = a.problemOf(ctx, t)
				return err
			})
		}
		if problem != nil {
			mu.Lock()
			defer mu.Unlock()
			status.Problems = append(status.Problems, about(t.Node, *problem))
		}
		return err
	})
	slices.SortStableFunc(status.Problems, compareFailures)
	for _, c := range a.WaitFor {
		g := a.conditionGate(c, a.Namespace, "")
		if seen, err := g.look(ctx); err != nil {
			status.Problems = append(status.Problems, event.Failure{Message: "wait_for " + g.what, Cause: causeOf(err)})
		} else if !seen.open {
			status.Problems = append(status.Problems, event.Failure{Message: "wait_for " + g.what, Cause: seen.cause})
		}
	}
	if status.Health = event.Healthy; len(status.Problems) > 0 {
		status.Health = event.Unhealthy
	}
	return err
}

func (a *addonRun) problemOf(ctx context.Context, t *task) (*event.Failure, error) {
	resource, err := a.Client.Resource(ctx, t.ID.GroupKind().WithVersion(""))
	if isNotServed(err) {
		return nil, nil // Its absence is reported already.
	}
	if err != nil {
		return nil, err
	}
	live, err := resource.Get(ctx, t.ID.Namespace, t.ID.Name)
	if live == nil {
		return nil, err
	}
	if verdict := a.doctor().Judge(ctx, live); verdict.State != health.Ready {
		return a.failureOf(ctx, live, verdict), nil
	}
	return nil, nil
}
