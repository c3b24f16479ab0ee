package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/fleet"
	"example.com/bootstrap/internal/kubeconfig"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
)

// need is how much of a cluster's config a command needs to be sound.
type need int

const (
	needsIdentity need = iota // which record, in which cluster, it stands for
	needsConfig               // all of cluster.yml
	needsSources              // and all that it names
)

// members are the clusters of one run on a fleet. A cluster's project is read anew for each step and then dropped,
// so that memory grows with how many run at once.
type members struct {
	fleet   *Fleet
	options []Option
	needs   need
	// run has the options as they hold for every cluster, and emit takes the events of the fleet itself.
	run  deploy.Options
	emit event.Sink
	all  []member
}

// member is what lasts of one cluster through the run.
type member struct {
	name                string
	kubeconfig, context string
	config              *rest.Config
	address             string // for the user to see where the cluster was found
	// allowed are the deletions that the user has agreed to there.
	allowed sets.Set[Deletion]
}

func (f *Fleet) newMembers(options []Option, needs need) (*members, error) {
	s, err := newSettings(options)
	m := &members{fleet: f, options: options, needs: needs, run: s.run, emit: s.emit}
	if f.project.checkout != "" {
		m.run.Commit = commitOf(f.project.checkout)
	}
	for _, cluster := range f.schedule.Clusters {
		m.all = append(m.all, member{name: cluster.Name})
	}
	return m, err
}

func (m *members) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	if timeout := m.fleet.settings.Timeout; timeout > 0 {
		return context.WithTimeout(ctx, timeout)
	}
	return context.WithCancel(ctx)
}

// read gives one cluster's project, with the problems of its config that matter to the command. The project is nil if there is no file.
func (m *members) read(ctx context.Context, i int, options ...Option) (*Project, error) {
	options = slices.Concat(m.options, options)
	s, _ := newSettings(options) // newMembers has checked them.
	read, err := m.fleet.project.project.Member(ctx, m.all[i].name, s.emit)
	if read == nil {
		return nil, newInputError(ctx, err)
	}
	if err = read.Config.Err(s.run.Choice.Has); m.needs == needsIdentity {
		err = read.Config.IdentityErr()
	}
	if err != nil {
		read.Config.Teach(s.run.Secrets)
	}
	return &Project{project: read, options: options}, newInputError(ctx, s.redacted(err))
}

// check finds the problems in every cluster's config. What it says on the way, it says once.
func (m *members) check(ctx context.Context) error {
	m.fleet.project.project.ForgetFailures()
	emit := fleet.SayOnce(m.emit)
	sayOnce := Option{func(s *settings) { s.progress, s.events = nil, emit }}
	errs := make([]error, len(m.all))
	m.fleet.schedule.AtOnce(ctx, func(i int) {
		ctx, cancel := m.limited(ctx)
		defer cancel()
		p, err := m.read(ctx, i, sayOnce)
		if errs[i] = err; p == nil {
			return
		}
		if err == nil {
			m.all[i].kubeconfig, m.all[i].context = p.project.Config.Kubeconfig, p.project.Config.Context
		}
		if m.needs == needsSources {
			errs[i] = cmp.Or(p.Check(ctx), err)
		}
	})
	return m.join(ctx, append(errs, newInputError(ctx, ctx.Err())))
}

func (p *Project) checkClusters(ctx context.Context) error {
	f, err := p.Fleet(FleetOptions{All: true})
	if err != nil {
		return err
	}
	m, err := f.newMembers(f.options, needsSources)
	if err != nil {
		return newInputError(ctx, err)
	}
	return m.check(ctx)
}

// connect finds the way to every cluster. It sends no request.
func (m *members) connect(ctx context.Context) error {
	var finder kubeconfig.Finder
	errs := make([]error, len(m.all))
	m.fleet.schedule.AtOnce(ctx, func(i int) {
		var err error
		one := &m.all[i]
		if connect := m.fleet.settings.Connect; connect != nil {
			if one.config, err = connect(ctx, one.name); err == nil && one.config == nil {
				err = errNoCluster
			}
		} else if found, findErr := finder.Find(one.kubeconfig, one.context); findErr == nil {
			one.config, one.address = found.Config, "using "+found.String()
		} else {
			err = findErr
		}
		errs[i] = newInputError(ctx, err)
	})
	return m.join(ctx, append(errs, newInputError(ctx, ctx.Err())))
}

// silent is the option for a step whose events the user has had, or will have.
var silent = Option{func(s *settings) { s.progress, s.events = nil, nil }}

// open gives one cluster, ready for the command.
func (m *members) open(ctx context.Context, i int) (*Cluster, error) {
	p, err := m.read(ctx, i, silent)
	if err != nil {
		return nil, err
	}
	one := m.all[i]
	own := Option{func(s *settings) {
		if s.cluster, s.run.Commit = one.name, m.run.Commit; s.run.Confirm != nil {
			s.run.Confirm = func(_ context.Context, deletions []Deletion) bool { return one.allowed.HasAll(deletions...) }
		}
	}}
	return &Cluster{project: p.project, config: one.config, options: append(slices.Clip(m.options), own)}, nil
}

// askLimit is how long a cluster may take to say what it would delete. No other starts meanwhile, so one that is down must not take its whole timeout.
const askLimit = 20 * time.Second

// ask puts the deletions of all clusters to the user in one question, if there is someone to ask and something to ask about.
// A cluster then deletes only what was listed for it. It reports false if the user declines.
func (m *members) ask(ctx context.Context, list func(*deploy.Run, context.Context, *project.Project) ([]Deletion, error), onlyDeletes bool) bool {
	if m.run.Confirm == nil || m.run.Yes || (m.run.NoPrune && !onlyDeletes) {
		return true
	}
	listed := make([][]Deletion, len(m.all))
	m.fleet.schedule.AtOnce(ctx, func(i int) {
		limited, cancel := context.WithTimeout(ctx, min(askLimit, cmp.Or(m.fleet.settings.Timeout, askLimit)))
		defer cancel()
		cluster, err := m.open(limited, i)
		if err == nil {
			_, err = runOn(limited, cluster, []Option{silent}, func(run *deploy.Run, ctx context.Context, p *project.Project) (_ *struct{}, err error) {
				listed[i], err = list(run, ctx, p)
				return nil, err
			}, func(*redact.Redactor, *struct{}) *struct{} { return nil })
		}
		if errors.Is(limited.Err(), context.DeadlineExceeded) && err != nil { // Any other error comes again in its run.
			m.emit(Event{Type: EventWarning, Cluster: m.all[i].name, Message: "it did not say in time what it would delete, so this run deletes nothing there"})
		}
	})
	var all []Deletion
	for i, deletions := range listed {
		for _, deletion := range deletions {
			deletion.Cluster = m.all[i].name
			all = append(all, deletion)
		}
	}
	if len(all) > 0 && ctx.Err() == nil && !m.run.Confirm(ctx, all) {
		return false
	}
	for i, deletions := range listed {
		m.all[i].allowed = sets.New(deletions...)
	}
	return true
}
