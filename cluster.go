package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/git"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
)

// Cluster is a project on one cluster. Each run makes its own connections and closes them, so there is nothing to close.
// It is safe for concurrent use: the Lease makes runs that write take turns.
type Cluster struct {
	project  *project.Project
	config   *rest.Config
	options  []Option
	checkout string // that of the Project
}

// Up makes the cluster match the project, waits until the addons are ready, and prunes what has left the config.
// An addon that has left as a whole stays, unless [WithYes] or [WithConfirm] allows its removal.
//
// The error is nil only if every addon succeeded. The summary is nil only if none was started.
func (c *Cluster) Up(ctx context.Context, options ...Option) (*Summary, error) {
	summary, err := runOn(ctx, c, options, (*deploy.Run).Up, (*redact.Redactor).Summary)
	return summary, cmp.Or(err, errorOfSummary(ctx, summary))
}

// Plan says what [Cluster.Up] would do under [WithYes], by dry runs. It writes nothing.
// What Up would fail on is in the plan, and is no error: see its Succeeds method.
func (c *Cluster) Plan(ctx context.Context, options ...Option) (*Plan, error) {
	return runOn(ctx, c, options, (*deploy.Run).Plan, (*redact.Redactor).Plan)
}

// Status reads each addon's version, health and drift. It writes nothing. An unhealthy addon is no error.
func (c *Cluster) Status(ctx context.Context, options ...Option) (*Status, error) {
	return runOn(ctx, c, options, (*deploy.Run).Status, (*redact.Redactor).Status)
}

// Down removes all the addons that the config has installed, or those that [WithOnly] and [WithSkip] choose.
// It asks only under [WithConfirm]. What holds data stays, unless [WithPurge] is given.
//
// The error is nil only if every removal succeeded. The summary is nil only if none was started.
func (c *Cluster) Down(ctx context.Context, options ...Option) (*Summary, error) {
	summary, err := runOn(ctx, c, options, (*deploy.Run).Down, (*redact.Redactor).Summary)
	return summary, cmp.Or(err, errorOfSummary(ctx, summary))
}

// command is a command of package deploy, whose result is an R.
type command[R any] func(*deploy.Run, context.Context, *project.Project) (*R, error)

// runOn runs a command on the cluster's project, and has hide take the secret values out of its result.
func runOn[R any](ctx context.Context, c *Cluster, options []Option, command command[R], hide func(*redact.Redactor, *R) *R) (*R, error) {
	if c == nil || c.project == nil {
		return nil, newInputError(ctx, errors.New("the cluster is empty; get one from Project.On"))
	}
	s, err := newSettings(slices.Concat(c.options, options))
	if err != nil {
		return nil, newInputError(ctx, err)
	}
	c.project.Config.Teach(s.run.Secrets) // A run that loads no sources, or not yet, must know the config too.
	if c.checkout != "" {
		s.run.Commit = commitOf(c.checkout)
	}
	var result *R
	err = s.withRun(ctx, c.config, func(ctx context.Context, run *deploy.Run) (err error) {
		result, err = command(run, ctx, c.project)
		return err
	})
	if err != nil {
		return nil, err
	}
	return hide(s.run.Secrets, result), nil
}

// commitOf asks git for a folder's commit when a run first needs it, which a run that changes nothing never does.
func commitOf(dir string) func(context.Context) (string, bool) {
	var once sync.Once
	var commit string
	var dirty bool
	return func(ctx context.Context) (string, bool) {
		once.Do(func() { commit, dirty = git.Commit(ctx, dir) })
		return commit, dirty
	}
}

// errNoCluster is for a nil config. To fall back on the user's kubeconfig would let a test that lost its own cluster write to a real one.
var errNoCluster = errors.New("the *rest.Config is nil; pass that of the cluster to use")

// withRun connects for the time of one command, and gives its error as an InputError or a RunError.
func (s *settings) withRun(ctx context.Context, config *rest.Config, command func(context.Context, *deploy.Run) error) error {
	if config == nil {
		return newInputError(ctx, errNoCluster)
	}
	run, err := deploy.NewRun(config, s.cache(), s.emit, s.run)
	if err == nil {
		defer run.Close()
		err = command(kube.WithoutLogging(ctx), run)
	}
	err = s.redacted(err)
	if _, isInput := errors.AsType[*failure.InputError](err); isInput || err == nil {
		return newInputError(ctx, err)
	}
	return newRunError(ctx, err)
}
