package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/fleet"
	"example.com/bootstrap/internal/kubeconfig"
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
	run     deploy.Options
	emit    event.Sink
	all     []member
	rollout fleet.Rollout
}

// member is what lasts of one cluster through the run.
type member struct {
	name    string
	wave    int
	addons  []string // those that its config lists
	config  *rest.Config
	address string // for the user to see where the cluster was found
	record  recordAddress
	// allowed are the deletions that the user has agreed to there.
	allowed sets.Set[Deletion]
}

// recordAddress says which record, on which server, a cluster's entry stands for. Tunnels give one host to several servers.
type recordAddress struct{ host, serverName, authority, name, stateNamespace string }

func (f *Fleet) newMembers(options []Option, needs need) (*members, error) {
	s, err := newSettings(options)
	m := &members{fleet: f, options: options, needs: needs, run: s.run, emit: s.emit}
	if f.project.checkout != "" {
		m.run.Commit = commitOf(f.project.checkout)
	}
	for _, cluster := range f.schedule.Clusters {
		m.all = append(m.all, member{name: cluster.Name, wave: cluster.Wave})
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

// check finds the problems in every cluster's config, and with connects also the way to each. It sends no request.
// What it says on the way, it says once.
func (m *members) check(ctx context.Context, connects bool) error {
	m.fleet.project.project.ForgetFailures()
	emit := fleet.SayOnce(m.emit)
	sayOnce := Option{func(s *settings) { s.progress, s.events = nil, emit }}
	var finder kubeconfig.Finder
	errs := make([]error, len(m.all))
	m.fleet.schedule.AtOnce(ctx, func(i int) {
		limited, cancel := m.limited(ctx)
		defer cancel()
		p, err := m.read(limited, i, sayOnce)
		if p != nil && m.needs == needsSources {
			err = cmp.Or(p.Check(limited), err)
		}
		if err == nil {
			if m.all[i].addons = p.project.Config.AddonNames(); connects {
				err = m.all[i].connect(ctx, p.project.Config, &finder, m.fleet.settings.Connect)
			}
		}
		errs[i] = err
	})
	if err := m.join(ctx, append(errs, newInputError(ctx, ctx.Err()))); err != nil || m.needs != needsSources {
		return err
	}
	listed := sets.New[string]()
	for _, one := range m.all {
		listed.Insert(one.addons...)
	}
	return newInputError(ctx, m.run.Choice.CheckAmong(m.fleet.project.project.Config.File, sets.List(listed)))
}

// lacks reports whether an addon is one that only other clusters' configs list.
func (m *members) lacks(i int, addon string) bool {
	lists := func(one member) bool { return slices.Contains(one.addons, addon) }
	return !lists(m.all[i]) && slices.ContainsFunc(m.all, lists)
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
	return m.check(ctx, false)
}

// connect finds the way to the cluster, by its entry unless there is a function for that.
func (one *member) connect(ctx context.Context, cfg *config.Config, finder *kubeconfig.Finder, own func(context.Context, string) (*rest.Config, error)) (err error) {
	secrets := &redact.Redactor{} // The path or the context may come from sops.
	cfg.Teach(secrets)
	if own != nil {
		if one.config, err = own(ctx, one.name); err == nil && one.config == nil {
			err = errNoCluster
		}
	} else if found, findErr := finder.Find(cfg.Kubeconfig, cfg.Context); findErr == nil {
		one.config, one.address = found.Config, secrets.Text("using "+found.String())
	} else {
		err = findErr
	}
	if err != nil {
		return newInputError(ctx, failure.Redacted(err, secrets))
	}
	if one.config.Proxy == nil && one.config.Dial == nil { // Through those, one address may lead anywhere.
		one.record = recordAddress{one.config.Host, one.config.ServerName, one.config.CAFile + string(one.config.CAData), cfg.Name, cfg.StateNamespace}
	}
	return nil
}

// checkTwins fails if two entries stand for one record, as after a copy and paste. Each would prune what the other installs.
func (m *members) checkTwins() error {
	first := map[recordAddress]string{}
	for _, one := range m.all {
		if twin := first[one.record]; twin != "" && one.record != (recordAddress{}) {
			return fmt.Errorf("clusters %s and %s have the same server, name and state_namespace, so each would undo the other; check their `context` and `kubeconfig`", twin, one.name)
		}
		first[one.record] = one.name
	}
	return nil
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
		s.run.Reached = func(made time.Time) bool { return m.rollout.Reached(one.wave, made) }
		if s.cluster, s.run.Commit = one.name, m.run.Commit; s.run.Confirm != nil {
			s.run.Confirm = func(_ context.Context, deletions []Deletion) bool { return one.allowed.HasAll(deletions...) }
		}
	}}
	return &Cluster{project: p.project, config: one.config, options: append(slices.Clip(m.options), own)}, nil
}
