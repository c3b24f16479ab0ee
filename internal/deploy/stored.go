package deploy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// errNoFile keeps a project with no file from passing for a config that lists no addon, which would prune them all.
var errNoFile = failure.Input(errors.New("this project has no cluster.yml, so there is nothing to make the cluster match"))

// prepareCurrent is prepareUnlocked for a project with no file. The addons' latest revisions stand in for it.
func (r *Run) prepareCurrent(ctx context.Context, p *project.Project) (*work.Set, error) {
	cluster, err := r.connect(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	records, err := r.readInstalled(ctx, p)
	if err != nil {
		return nil, err
	}
	return r.prepare(ctx, p, func(ctx context.Context, records record.Set) (*graph.Graph, error) {
		return r.revisionsOf(p).Current(ctx, records, r.options.Choice.Has, cluster.Discovery)
	}, records)
}

// storedDeleteHooks is renderDeleteHooks for a project with no file.
func (r *Run) storedDeleteHooks(ctx context.Context, p *project.Project, rec *record.Record) (*graph.Graph, error) {
	cluster, err := connect.Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	return r.revisionsOf(p).DeleteHooks(ctx, rec, cluster.Discovery)
}

// addRecordedHealth completes the status of an addon of which there is only the record. That has no manifests, so drift can't be told.
func (r *Run) addRecordedHealth(ctx context.Context, waiter *wait.Waiter, status *event.AddonStatus, rec *record.Record) error {
	var mu sync.Mutex
	err := parallel.Each(rec.Sorted(), func(entry record.Entry) error {
		if entry.Kept || entry.Hook || entry.Completed != "" || entry.GroupKind() == manifest.Namespace {
			return nil
		}
		return waiter.Retry(ctx, "a look at "+entry.String(), func(ctx context.Context) error {
			live, err := r.readLive(ctx, entry.ID)
			problem := &event.Failure{Message: "it does not exist"}
			if live != nil {
				problem = wait.CheckReady(ctx, r.runner.Client, live)
			}
			if problem != nil && err == nil {
				mu.Lock()
				defer mu.Unlock()
				problem.Object = entry.Ref()
				status.Problems = append(status.Problems, *problem)
			}
			return err
		})
	})
	slices.SortStableFunc(status.Problems, failure.Compare)
	if status.Health = event.Healthy; len(status.Problems) > 0 {
		status.Health = event.Unhealthy
	}
	status.Notes = append(status.Notes, event.Note{Message: "drift is not checked, as there is neither a file nor a revision to compare with"})
	return err
}
