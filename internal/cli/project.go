package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"bootstrap/internal/addon"
	"bootstrap/internal/config"
	"bootstrap/internal/download"
	"bootstrap/internal/engine"
	"bootstrap/internal/graph"
	"bootstrap/internal/podnetwork"
	"bootstrap/internal/record"
	"bootstrap/internal/source"
	"bootstrap/internal/spelling"
)

// project is a cluster.yml with its addons read, and their graph.
type project struct {
	config    *config.Config
	addons    []*addon.Addon
	chosen    func(addon string) bool
	graph     *graph.Graph
	blueprint engine.Blueprint // once it is open
}

func defaultConfigFile() string {
	for _, name := range []string{"cluster.yml", "cluster.yaml"} {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}

// readConfig returns what it could read along with the problems, or nil if there is no file to read.
func (s *session) readConfig(c *cli.Context) (*config.Config, error) {
	file, dir := c.String("config"), "."
	if !c.IsSet("config") {
		if file = defaultConfigFile(); file == "" {
			return nil, errors.New("found no cluster.yml or cluster.yaml here; name the file with -c")
		}
	}
	var data []byte
	var err error
	if file == "-" {
		file = "(standard input)"
		data, err = source.ReadAll(file, s.In)
	} else {
		dir = filepath.Dir(file)
		data, err = source.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(file, dir, data, os.LookupEnv)
	for _, warning := range cfg.Warnings {
		s.tell(engine.EventWarning)(warning)
	}
	return cfg, err
}

// read reads the config and its addons' sources. The project is nil if there is no file to read.
func (s *session) read(c *cli.Context, cache *download.Cache) (*project, error) {
	cfg, configErr := s.readConfig(c)
	if cfg == nil {
		return nil, configErr
	}
	p := &project{config: cfg}
	return p, errors.Join(configErr, p.readAddons(c, cache))
}

func (p *project) readAddons(c *cli.Context, cache *download.Cache) error {
	var choiceErr, loadErr error
	p.chosen, choiceErr = choose(c, p.config)
	p.addons, loadErr = addon.Loader{Config: p.config, Cache: cache}.LoadEnabled(c.Context)
	return errors.Join(choiceErr, loadErr)
}

// load reads, renders and orders everything with no cluster.
func (s *session) load(c *cli.Context) (*project, error) {
	p, err := s.read(c, s.newCache(c))
	if p == nil {
		return nil, asBadInput(err)
	}
	setting := p.offlineSetting()
	if version := c.String("kube-version"); version != "" {
		if _, err := utilversion.ParseGeneric(version); err != nil {
			return nil, badInputf("--kube-version takes a version such as 1.34.3, not %q", version)
		}
		setting.Version = "v" + strings.TrimPrefix(version, "v")
	}
	return p, asBadInput(errors.Join(err, s.build(c.Context, p, setting, graph.Facts{})))
}

func (p *project) offlineSetting() addon.Setting {
	setting := addon.OfflineSetting()
	if setting.Chosen = p.chosen; len(p.config.PodCIDRs) > 0 {
		setting.PodCIDRs = podnetwork.Strings(p.config.PodCIDRs)
	}
	return setting
}

func (s *session) build(ctx context.Context, p *project, setting addon.Setting, kinds graph.Facts) error {
	stacks, renderErr := addon.Render(ctx, p.addons, setting)
	for _, stack := range stacks {
		if stack.Warning != "" {
			s.emit(engine.Event{Type: engine.EventWarning, Addon: stack.Name, Message: stack.Warning})
		}
	}
	var graphErr error
	p.graph, graphErr = graph.Build(stacks, kinds, p.chosen)
	return errors.Join(renderErr, graphErr)
}

// check finds the problems that show without a cluster, so that they all show at once and before any write.
func (p *project) check() error {
	stacks, renderErr := addon.Check(p.addons, p.offlineSetting().Facts)
	_, graphErr := graph.Build(stacks, graph.Facts{}, p.chosen)
	return errors.Join(renderErr, graphErr)
}

func choose(c *cli.Context, cfg *config.Config) (func(string) bool, error) {
	only, skip := c.StringSlice("only"), c.StringSlice("skip")
	var problems []error
	for _, name := range slices.Concat(only, skip) {
		if cfg.Addon(name) == nil {
			problems = append(problems, fmt.Errorf("%s lists no addon %q%s", cfg.File, name, spelling.Hint(name, cfg.AddonNames())))
		}
	}
	return func(name string) bool {
		return (len(only) == 0 || slices.Contains(only, name)) && !slices.Contains(skip, name)
	}, errors.Join(problems...)
}

// open reads and checks the project while it connects, and gives it a blueprint with the cluster's own facts.
// With installing set, it also refuses a cluster on which the chosen CNI can't work.
func (s *session) open(c *cli.Context, installing bool) (*project, *engine.Engine, error) {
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
	e, known, err := s.connectWhile(c, cfg, read)
	if err != nil {
		return nil, nil, err
	}
	kinds := known.Facts
	setting, err := p.settingOf(c.Context, e, known, installing)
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
func (s *session) connectWhile(c *cli.Context, cfg *config.Config, read func() error) (e *engine.Engine, known engine.Facts, err error) {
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
	cancellable := *c
	cancellable.Context = ctx
	if e, err = s.connectTo(&cancellable, cfg); err == nil {
		known, err = e.Facts(ctx)
	}
	return e, known, cmp.Or(asBadInput(reading.Wait()), err)
}

func (p *project) settingOf(ctx context.Context, e *engine.Engine, known engine.Facts, installing bool) (addon.Setting, error) {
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
		return graph.Build([]*graph.Stack{stack}, known.Facts, nil)
	}
}

func (s *session) connectTo(c *cli.Context, cfg *config.Config) (*engine.Engine, error) {
	target, err := s.findTarget(c, cfg.Context)
	if err != nil {
		return nil, err
	}
	return s.connect(c, target)
}

func storeOf(cfg *config.Config, e *engine.Engine) *record.Store {
	return &record.Store{Client: e.Client, Namespace: cfg.StateNamespace, Name: cfg.Name}
}
