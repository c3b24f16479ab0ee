package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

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
	config *config.Config
	addons []*addon.Addon
	chosen func(addon string) bool
	graph  *graph.Graph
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
	var choiceErr, loadErr error
	p.chosen, choiceErr = choose(c, cfg)
	p.addons, loadErr = addon.Loader{Config: cfg, Cache: cache}.LoadEnabled(c.Context)
	return p, errors.Join(configErr, choiceErr, loadErr)
}

// load reads, renders and orders everything with no cluster, so that all problems show at once and before any write.
func (s *session) load(c *cli.Context) (*project, error) {
	p, err := s.read(c, s.newCache(c))
	if p == nil {
		return nil, asBadInput(err)
	}
	return p, asBadInput(errors.Join(err, p.build(addon.OfflineFacts(), graph.Facts{})))
}

func (p *project) build(facts addon.Facts, kinds graph.Facts) error {
	if len(p.config.PodCIDRs) > 0 {
		facts.PodCIDRs = podnetwork.Strings(p.config.PodCIDRs)
	}
	stacks, renderErr := addon.Render(p.addons, facts)
	var graphErr error
	p.graph, graphErr = graph.Build(stacks, kinds, p.chosen)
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

// open loads the project, connects, and renders it again with the cluster's own facts.
// With installing set, it also refuses a cluster on which the chosen CNI can't work.
func (s *session) open(c *cli.Context, installing bool) (*project, *engine.Engine, error) {
	p, err := s.load(c)
	if err != nil {
		return nil, nil, err
	}
	e, err := s.connectTo(c, p.config)
	if err != nil {
		return nil, nil, err
	}
	known, err := e.Facts(c.Context)
	if err != nil {
		return nil, nil, err
	}
	facts := addon.OfflineFacts()
	facts.Version = known.Version
	if slices.ContainsFunc(p.addons, (*addon.Addon).UsesPodCIDRs) {
		perNode := installing && slices.ContainsFunc(p.addons, func(a *addon.Addon) bool { return a.NeedsPodCIDR() && p.chosen(a.Name()) })
		ranges, err := e.PodCIDRs(c.Context, p.config.PodCIDRs, perNode)
		if err != nil {
			return nil, nil, err
		}
		if len(ranges) > 0 {
			facts.PodCIDRs = podnetwork.Strings(ranges)
		}
	}
	return p, e, asBadInput(p.build(facts, known.Facts))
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
