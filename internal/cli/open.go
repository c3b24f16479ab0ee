package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/record"
)

// purpose is what a project is opened for.
type purpose int

const (
	toInspect purpose = iota
	toPlan            // also refuses a cluster on which the chosen CNI can't work
	toInstall         // will also take the Lease
)

// open reads and checks the project while it connects, and gives it a store and a blueprint with the cluster's own facts.
func (s *session) open(c *cli.Context, why purpose) (*project, *engine.Engine, error) {
	cfg, err := s.readConfig(c)
	if cfg == nil {
		return nil, nil, asBadInput(err)
	}
	p := &project{config: cfg}
	read := func() error {
		readErr := p.readAddons(c, s.newCache(c))
		return errors.Join(readErr, p.check())
	}
	if err != nil {
		return nil, nil, asBadInput(errors.Join(err, read())) // A config with a fault may name the wrong cluster.
	}
	e, known, err := s.connectWhile(c, p, why, read)
	if err != nil {
		return nil, nil, err
	}
	kinds := known.Discovery
	setting, err := p.settingOf(c.Context, e, known, why != toInspect)
	if err != nil {
		return nil, nil, err
	}
	setting.Adopt = c.Bool("adopt")
	// Charts wait for the Lease and the record. Without any, a problem shows before even the Lease is written.
	if !slices.ContainsFunc(p.addons, (*addon.Addon).HasChart) {
		p.blueprint = func(context.Context, func(string) bool) (*graph.Graph, error) { return p.graph, nil }
		return p, e, asBadInput(s.build(c.Context, p, setting, kinds))
	}
	p.blueprint = func(ctx context.Context, installed func(string) bool) (*graph.Graph, error) {
		setting.Installed = installed
		err := s.build(ctx, p, setting, kinds)
		if _, onCluster := errors.AsType[addon.ClusterError](err); !onCluster {
			err = asBadInput(err)
		}
		return p.graph, err
	}
	return p, e, nil
}

// connectWhile connects and gets the cluster's facts, which writes nothing, while read runs.
// A problem that read finds ends the wait for the cluster, and is the one to tell.
func (s *session) connectWhile(c *cli.Context, p *project, why purpose, read func() error) (e *engine.Engine, known engine.Facts, err error) {
	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	var reading errgroup.Group
	reading.Go(func() error {
		err := read()
		if err != nil {
			cancel()
		}
		return err
	})
	if e, err = s.engineFor(c, p.config); err == nil {
		var locked *record.Store
		if p.store = storeOf(p.config, e); why == toInstall {
			locked = p.store
		}
		known, err = e.Open(ctx, locked)
	}
	return e, known, cmp.Or(asBadInput(reading.Wait()), err)
}

func (p *project) settingOf(ctx context.Context, e *engine.Engine, known engine.Facts, installing bool) (addon.RenderContext, error) {
	setting := p.offlineSetting()
	setting.Version, setting.APIVersions, setting.Cluster = known.Version, known.APIVersions, e
	if !slices.ContainsFunc(p.addons, (*addon.Addon).UsesPodCIDRs) {
		return setting, nil
	}
	perNode := installing && slices.ContainsFunc(p.addons, func(a *addon.Addon) bool { return a.NeedsPodCIDR() && p.chosen(a.Name()) })
	ranges, err := e.PodCIDRs(ctx, p.config.PodCIDRs, perNode)
	if len(ranges) > 0 && len(p.config.PodCIDRs) == 0 {
		setting.PodCIDRs = podnetwork.Strings(ranges)
	}
	return setting, err
}

// farewell reads an addon only once its record shows that it has delete hooks: a disabled one need not be sound.
func (s *session) farewell(c *cli.Context, cfg *config.Config, e *engine.Engine) engine.Farewell {
	return func(ctx context.Context, name string) (*graph.Graph, error) {
		p := &project{config: cfg, chosen: func(string) bool { return false }}
		var err error
		p.addons, err = addon.Loader{Config: cfg, Cache: s.newCache(c)}.Load(ctx, func(entry *config.Addon) bool { return entry.Name == name })
		if _, undefined := errors.AsType[addon.UndefinedError](err); undefined || (err == nil && !slices.ContainsFunc(p.addons, (*addon.Addon).HasChart)) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		known, err := e.Facts(ctx)
		if err != nil {
			return nil, err
		}
		setting, err := p.settingOf(ctx, e, known, false)
		if err != nil {
			return nil, err
		}
		setting.Installed = func(string) bool { return true }
		stack, err := addon.RenderDeleteHooks(ctx, p.addons[0], setting)
		if stack == nil {
			return nil, err
		}
		return graph.Build([]*graph.Stack{stack}, known.Discovery, nil)
	}
}

func (s *session) engineFor(c *cli.Context, cfg *config.Config) (*engine.Engine, error) {
	target, err := s.findTarget(c, cfg.Context)
	if err != nil {
		return nil, err
	}
	return s.newEngine(c, target)
}

func storeOf(cfg *config.Config, e *engine.Engine) *record.Store {
	return &record.Store{Client: e.Client, Namespace: cfg.StateNamespace, Name: cfg.Name}
}
