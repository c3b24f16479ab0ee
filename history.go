package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
)

// Installed gives a project that has no file, and stands for the config that a cluster has under this name and state_namespace.
// "" means the default of each. Its [Cluster.Status], [Cluster.Down], [Cluster.History] and [Cluster.Rollback] go by what the
// cluster has stored, and Up and Plan refuse it.
//
// The options hold for every run of the project.
func Installed(name, stateNamespace string, options ...Option) (*Project, error) {
	installed, err := project.Installed(name, stateNamespace)
	if err != nil {
		return nil, newInputError(context.Background(), err)
	}
	return &Project{project: installed, options: slices.Clone(options)}, nil
}

// List finds the addons that any config has installed in a cluster. A name or a stateNamespace other than "" narrows it to the
// configs that have it. For a user who may not list the Secrets of all namespaces, it looks in kube-system and warns of that.
// A record that can't be read is no error: its addon has a Problem.
func List(ctx context.Context, config *rest.Config, name, stateNamespace string, options ...Option) (*Inventory, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, newInputError(ctx, err)
	}
	var inventory *Inventory
	err = s.withRun(ctx, config, func(ctx context.Context, run *deploy.Run) (err error) {
		inventory, err = run.List(ctx, name, stateNamespace)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.run.Secrets.Inventory(inventory), nil
}

// History reads the revisions of all the addons that the config has installed, or of those that [WithOnly] and [WithSkip] choose.
// It reads no source and writes nothing.
func (c *Cluster) History(ctx context.Context, options ...Option) (*History, error) {
	return runOn(ctx, c, options, (*deploy.Run).History, (*redact.Redactor).History)
}

// Rollback takes an addon back to a revision, as a new revision. The revision 0 stands for the last good one before the latest.
// After a rollback that did not succeed, it stands for that one's target.
// It reads no source. It waits and prunes as [Cluster.Up] does, and takes the same options.
//
// The error is nil only if the rollback succeeded. The summary is nil only if it was not started.
func (c *Cluster) Rollback(ctx context.Context, addon string, revision int, options ...Option) (*Summary, error) {
	summary, err := runOn(ctx, c, options, goingBack(addon, revision, (*deploy.Run).Rollback), (*redact.Redactor).Summary)
	return summary, cmp.Or(err, errorOfSummary(ctx, summary))
}

// PlanRollback says what [Cluster.Rollback] would do, by dry runs. It writes nothing.
// What the rollback would fail on is in the plan, and is no error.
func (c *Cluster) PlanRollback(ctx context.Context, addon string, revision int, options ...Option) (*Plan, error) {
	return runOn(ctx, c, options, goingBack(addon, revision, (*deploy.Run).PlanRollback), (*redact.Redactor).Plan)
}

// goingBack checks the arguments of a rollback or its plan, and binds them.
func goingBack[R any](addon string, revision int, rollback func(*deploy.Run, context.Context, *project.Project, string, int) (*R, error)) command[R] {
	return func(run *deploy.Run, ctx context.Context, p *project.Project) (*R, error) {
		switch {
		case addon == "":
			return nil, failure.Input(errors.New("a rollback needs the name of an addon"))
		case revision < 0:
			return nil, failure.Input(fmt.Errorf("there is no revision %d; revisions start at 1", revision))
		}
		return rollback(run, ctx, p, addon, revision)
	}
}
