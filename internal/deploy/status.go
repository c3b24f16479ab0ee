package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/editor"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// Status reads each chosen addon's version, health and drift, and writes nothing.
func (r *Run) Status(ctx context.Context, p *project.Project) (*event.Status, error) {
	w, err := r.prepareUnlocked(ctx, p, forInspection)
	if err != nil {
		return nil, err
	}
	result := &event.Status{Addons: []*event.AddonStatus{}}
	err = r.runner.Step(ctx, "", func(ctx context.Context, waiter *wait.Waiter) error {
		// The plan changes the journals in memory, so what they say is read first.
		var chosen []*record.Record
		for _, rec := range w.Records.Sorted() {
			if r.options.Choice.Has(rec.Addon) {
				chosen, result.Addons = append(chosen, rec), append(result.Addons, recordedStatus(rec))
			}
		}
		planned, err := w.PlanWrites(ctx, waiter, editor.New(r.storeOf(p), nil, w.Graph, w.Records))
		if err == nil {
			err = r.planReleases(ctx, p, w, planned)
		}
		if err != nil {
			return err
		}
		for i, rec := range chosen {
			status := result.Addons[i]
			if i := slices.IndexFunc(w.Addons, func(a *engine.Addon) bool { return a.Record == rec }); i >= 0 {
				if err := r.addLiveStatus(ctx, waiter, status, w.Addons[i], planned.Addons[i]); err != nil {
					return err
				}
			} else if !p.HasFile() && rec.Installed() {
				if err := r.addRecordedHealth(ctx, waiter, status, rec); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil || !p.HasFile() { // Only a file can say what has left the config.
		return result, err
	}
	deletions, err := r.pendingDeletions(ctx, p, w)
	for _, status := range result.Addons {
		status.Pending += deletions[status.Addon]
		noteRollback(status, w.Records[status.Addon])
	}
	return result, err
}

// recordedStatus is an addon's status as far as its record tells, which is all there is to tell of one that has left the config.
func recordedStatus(rec *record.Record) *event.AddonStatus {
	status := &event.AddonStatus{Addon: rec.Addon, Health: event.NotInstalled, Objects: len(rec.Journals)}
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

// addLiveStatus completes the status of an addon that is in the config: with its plan's changes, and its health.
func (r *Run) addLiveStatus(ctx context.Context, waiter *wait.Waiter, status *event.AddonStatus, a *engine.Addon, planned *event.AddonPlan) error {
	status.Notes = slices.Clone(planned.Notes)
	missing := sets.New[manifest.ID]()
	for _, change := range planned.Changes {
		if change.Drift {
			status.Drift = append(status.Drift, change)
		} else {
			status.Pending++
		}
		// A Job that has completed may be gone.
		if entry, recorded := a.Record.Entries[manifest.ID(change.Object)]; recorded && entry.Completed == "" && change.Action == event.Create {
			missing.Insert(entry.ID)
		}
	}
	if status.Health == event.NotInstalled {
		return nil
	}

	status.Problems = planned.Failures
	var mu sync.Mutex
	err := parallel.Each(a.Objects, func(o *apply.Object) (err error) {
		var problem *event.Failure
		if missing.Has(o.Node.ID) {
			problem = &event.Failure{Message: "it does not exist"}
		} else if health.HasReadiness(o.Node.Unstructured) && !o.Snapshot.Absent() {
			err = waiter.Retry(ctx, "a look at "+o.Node.ID.String(), func(ctx context.Context) (err error) {
				problem, err = r.readinessProblem(ctx, o.Node.ID)
				return err
			})
		}
		if problem != nil {
			mu.Lock()
			defer mu.Unlock()
			status.Problems = append(status.Problems, failure.At(o.Node, *problem))
		}
		return err
	})
	for _, id := range a.Record.EditedWorkloads() {
		err = cmp.Or(err, waiter.Retry(ctx, "a look at "+id.String(), func(ctx context.Context) error {
			problem, err := r.readinessProblem(ctx, id)
			if problem != nil {
				problem.Object = id.Ref()
				status.Problems = append(status.Problems, *problem)
			}
			return err
		}))
	}
	if err == nil {
		err = addNotReady(ctx, waiter, status, a)
	}
	slices.SortStableFunc(status.Problems, failure.Compare)
	status.Problems = append(status.Problems, r.unmetConditions(ctx, a.Graph)...)
	if status.Health = event.Healthy; len(status.Problems) > 0 {
		status.Health = event.Unhealthy
	}
	return err
}

// addNotReady adds the custom objects and load balancers that are not ready. Without `strict_readiness` a Service that
// has no address gets only a note, as many clusters have no load balancer and reach it by its node ports.
func addNotReady(ctx context.Context, waiter *wait.Waiter, status *event.AddonStatus, a *engine.Addon) error {
	var nodes []*graph.Node
	withoutStatus := sets.New[*graph.Node]()
	for _, o := range a.Objects {
		if !health.HasStrictReadiness(o.Node.Unstructured) || o.Snapshot.Absent() {
			continue
		}
		nodes = append(nodes, o.Node)
		if o.Snapshot.Metadata != nil && wait.VersionOf(o.Snapshot.Metadata).HasNoStatus {
			withoutStatus.Insert(o.Node)
		}
	}
	found, err := waiter.NotReady(ctx, nodes, a.Graph.StrictReadiness, withoutStatus.Has)
	for _, n := range nodes {
		switch why, is := found[n]; {
		case is && n.ID.GroupKind() == manifest.Service && !a.Graph.StrictReadiness:
			status.Notes = append(status.Notes, event.Note{Object: why.Object, Message: "not ready: " + why.Message})
		case is:
			status.Problems = append(status.Problems, why)
		}
	}
	return err
}

// readinessProblem says why an object is not ready. It gives nil for one that is, and for one that is absent, which the plan has found already.
func (r *Run) readinessProblem(ctx context.Context, id manifest.ID) (*event.Failure, error) {
	live, err := r.readLive(ctx, id)
	if live == nil {
		return nil, err
	}
	return wait.CheckReady(ctx, r.runner.Client, live), nil
}

// readLive gives nil for an object that is absent, or whose kind is.
func (r *Run) readLive(ctx context.Context, id manifest.ID) (*unstructured.Unstructured, error) {
	resource, err := r.runner.Client.Resource(ctx, id.GroupKind().WithVersion(""))
	if kube.IsNotServed(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return resource.Get(ctx, id.Namespace, id.Name)
}

// unmetConditions checks each `wait_for` of an addon once.
func (r *Run) unmetConditions(ctx context.Context, addon *graph.Addon) []event.Failure {
	var unmet []event.Failure
	for _, c := range addon.WaitFor {
		gate := wait.ForCondition(r.runner.Client, c, wait.Scope{Namespace: addon.Namespace})
		if status, err := gate.Check(ctx); err != nil {
			unmet = append(unmet, event.Failure{Message: "wait_for " + gate.What, Cause: failure.CauseOf(err)})
		} else if !status.Open {
			unmet = append(unmet, event.Failure{Message: "wait_for " + gate.What, Cause: status.Cause})
		}
	}
	return unmet
}
