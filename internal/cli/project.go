package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
)

// project is a cluster.yml with its addons read, and their graph.
type project struct {
	config *config.Config
	addons []*addon.Addon
	chosen func(addon string) bool
	graph  *graph.Graph
	warned []string // A first run may be rendered twice.

	// Once it is open.
	store     *record.Store
	blueprint engine.Blueprint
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
		data, err = source.Files{}.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(file, dir, data, os.LookupEnv)
	for _, warning := range cfg.Warnings {
		s.tell(event.TypeWarning)(warning)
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
	return p, asBadInput(errors.Join(err, s.build(c.Context, p, setting, graph.Discovery{})))
}

func (p *project) offlineSetting() addon.RenderContext {
	setting := addon.OfflineContext()
	if setting.Chosen = p.chosen; len(p.config.PodCIDRs) > 0 {
		setting.PodCIDRs = podnetwork.Strings(p.config.PodCIDRs)
	}
	return setting
}

func (s *session) build(ctx context.Context, p *project, setting addon.RenderContext, kinds graph.Discovery) error {
	stacks, renderErr := addon.Render(ctx, p.addons, setting)
	for _, stack := range stacks {
		if warning := stack.Name + stack.Warning; stack.Warning != "" && !slices.Contains(p.warned, warning) {
			p.warned = append(p.warned, warning)
			s.emit(event.Event{Type: event.TypeWarning, Addon: stack.Name, Message: stack.Warning})
		}
	}
	var graphErr error
	p.graph, graphErr = graph.Build(stacks, kinds, p.chosen)
	return errors.Join(renderErr, graphErr)
}

// check finds the problems that show without a cluster, so that they all show at once and before any write.
func (p *project) check() error {
	stacks, renderErr := addon.Check(p.addons, p.offlineSetting().ClusterInfo)
	_, graphErr := graph.Build(stacks, graph.Discovery{}, p.chosen)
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
