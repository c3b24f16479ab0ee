package bootstrap

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/fleet"
	"example.com/bootstrap/internal/project"
)

// fleetCommand is a method of Cluster, and what a fleet has to know to run it.
type fleetCommand[R any] struct {
	run   func(*Cluster, context.Context, ...Option) (*R, error)
	needs need
	// succeeds, if set, judges a result that came with no error.
	succeeds func(*R) bool
	// deletions is set for a command that writes, and so goes in waves. It lists what the command would ask about.
	deletions func(*deploy.Run, context.Context, *project.Project) ([]Deletion, error)
	// onlyDeletes says that nothing is left to do if the user declines.
	onlyDeletes bool
	// addon is the one that a rollback is about.
	addon string
}

// runFleet checks every cluster's config, asks about deletions, and runs a command on the clusters.
func runFleet[R any](ctx context.Context, f *Fleet, options []Option, command fleetCommand[R]) ([]ClusterResult[R], error) {
	if f == nil || !f.project.isLoaded() {
		return nil, newInputError(ctx, errors.New("the fleet is empty; get one from Project.Fleet"))
	}
	m, err := f.newMembers(slices.Concat(f.options, options), command.needs)
	if err != nil {
		return nil, newInputError(ctx, err)
	}
	if err := m.check(ctx, true); err != nil {
		return nil, err
	}
	if err := m.checkTwins(); err != nil && command.deletions != nil {
		return nil, newInputError(ctx, err)
	} else if err != nil {
		m.emit.Warnf("", nil, "%s", err)
	}
	if command.deletions != nil {
		if agreed := m.ask(ctx, command.deletions, command.onlyDeletes); !agreed && command.onlyDeletes {
			return nil, newRunError(ctx, ErrDeclined)
		}
	}

	results, errs := make([]ClusterResult[R], len(m.all)), make([]error, len(m.all))
	for i, cluster := range f.schedule.Clusters {
		results[i] = ClusterResult[R]{Cluster: cluster.Name, Wave: cluster.Wave, State: ClusterSkipped}
	}
	runOne := func(i int) bool {
		errs[i] = runMember(ctx, m, i, command, &results[i])
		return results[i].State == ClusterSucceeded
	}
	if command.deletions == nil && command.addon != "" { // What a rollback does depends on the earlier waves.
		f.schedule.InWaves(ctx, func(i int) bool { runOne(i); return true })
	} else if command.deletions == nil {
		f.schedule.AtOnce(ctx, func(i int) { runOne(i) })
	} else if stopped := f.schedule.InWaves(ctx, runOne); stopped != "" {
		m.emit.Warnf("", nil, "%s", stopped)
	}
	if slices.ContainsFunc(results, func(r ClusterResult[R]) bool { return r.State == ClusterSkipped }) && ctx.Err() != nil {
		errs = append(errs, newRunError(ctx, errors.New("some clusters were not started: "+context.Cause(ctx).Error())))
	}
	return results, m.join(ctx, errs)
}

// runMember runs a command on one cluster, and fills in its result.
func runMember[R any](ctx context.Context, m *members, i int, command fleetCommand[R], result *ClusterResult[R]) error {
	start := time.Now()
	m.emit(Event{Type: event.TypeClusterStart, Cluster: result.Cluster, Message: m.all[i].address})
	limited, cancel := m.limited(ctx)
	defer cancel()
	cluster, err := m.open(limited, i)
	switch {
	case err != nil:
	case m.lacks(i, command.addon), m.needs == needsIdentity && len(m.run.Choice.Only) == 1 && m.lacks(i, m.run.Choice.Only[0]):
		result.Result = new(R)
	default:
		result.Result, err = command.run(cluster, limited)
	}
	switch {
	case err == nil && (command.succeeds == nil || command.succeeds(result.Result)):
		result.State = ClusterSucceeded
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		result.State = ClusterInterrupted
	default:
		result.State = ClusterFailed
	}
	if result.Seconds = event.Seconds(time.Since(start)); result.Result == nil {
		result.Errors = failuresOf(err)
	}
	m.emit(Event{Type: event.TypeCluster, Cluster: result.Cluster, State: State(result.State), Failures: failuresOf(err)})
	return err
}

// failuresOf gives the failures of an InputError or a RunError, and none for nil.
func failuresOf(err error) []Failure {
	if input, isInput := errors.AsType[*InputError](err); isInput {
		return input.Failures
	}
	if run, isRun := errors.AsType[*RunError](err); isRun {
		return run.Failures
	}
	return nil
}

// join makes one error of those of the clusters, which come in their order. Any further ones are of the fleet as a whole.
func (m *members) join(ctx context.Context, errs []error) error {
	var failures fleet.Failures
	var own []Failure
	var causes []error
	isInput := false
	for i, err := range errs {
		// Its causes are taken without it, or errors.As would find both sorts of error.
		if wrapper, ok := err.(interface{ Unwrap() []error }); ok {
			causes = append(causes, wrapper.Unwrap()...)
		}
		if _, ok := errors.AsType[*InputError](err); ok {
			isInput = true
		}
		if i < len(m.all) {
			failures.Add(m.all[i].name, failuresOf(err)...)
		} else {
			own = append(own, failuresOf(err)...)
		}
	}
	switch all := append(failures.List, own...); {
	case errors.Join(errs...) == nil:
		return nil
	case isInput && !errors.Is(ctx.Err(), context.Canceled):
		return &InputError{Failures: all, causes: causes}
	default:
		return &RunError{Failures: all, causes: append(causes, ctx.Err())}
	}
}
