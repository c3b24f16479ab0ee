package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/variables"
)

// offlineProject is a config and its graph, rendered without a cluster.
type offlineProject struct {
	config *config.Config
	graph  *graph.Graph // nil if the addons could not be ordered
}

// configInput returns the config that --config names, or else the default one, with the variables of --var.
func (s *session) configInput(c *cli.Context) (config.Input, error) {
	in := config.Input{Paths: cmdline.Values(c, "config"), Vars: map[string]string{}, Stdin: s.In}
	for _, assignment := range cmdline.Values(c, "var") {
		name, value, hasValue := strings.Cut(assignment, "=")
		if !hasValue || !variables.CanOverride(name) { // The argument is not quoted, since it may be a secret.
			return in, badInputf("--var takes NAME=VALUE, where NAME is %s", variables.OverrideRule)
		}
		in.Vars[name] = value
	}
	if slices.Contains(in.Paths, "") {
		// bootstrap.Load would take "" for cluster.yml, but an unset variable in `-c "$FILE"` must fail as a missing file does.
		_, err := source.Files{}.ReadFile("")
		return in, badInput(err)
	}
	if len(in.Paths) == 0 {
		if in.Paths = []string{cmdline.DefaultConfigFile()}; in.Paths[0] == "" {
			return in, noConfigError(c)
		}
	}
	return in, nil
}

// readConfig returns what it could read of the config along with its problems. The project is nil if there is no file to read.
func (s *session) readConfig(c *cli.Context) (*project.Project, error) {
	in, err := s.configInput(c)
	if err != nil {
		return nil, err
	}
	p, err := project.Read(c.Context, in, s.emit)
	if p != nil {
		p.Config.Teach(&s.secrets)
	}
	return p, err
}

func choiceOf(c *cli.Context) project.Choice {
	return project.Choice{Only: c.StringSlice("only"), Skip: c.StringSlice("skip")}
}

// newCache makes the command's cache when it is first called, and returns that one from then on.
func (s *session) newCache(c *cli.Context) *download.Cache {
	if s.cache == nil {
		s.cache = project.NewCache(c.String("cache-dir"), c.Bool("offline"), s.emit)
	}
	return s.cache
}

// render renders and orders a project with no cluster. Along with the problems, which include configErr, it returns the addons that are sound.
func (s *session) render(c *cli.Context, p *project.Project, configErr error) (*offlineProject, error) {
	renderer, loadErr := p.LoadUnchecked(c.Context, project.Use{Cache: s.newCache(c), Choice: choiceOf(c), Emit: s.emit, Secrets: &s.secrets})
	if version := c.String("kube-version"); version != "" {
		if _, err := utilversion.ParseGeneric(version); err != nil {
			return nil, badInputf("--kube-version takes a version such as 1.34.3, not %q", version)
		}
		renderer.Context.Version = "v" + strings.TrimPrefix(version, "v")
	}
	g, renderErr := renderer.Graph(c.Context, nil)
	return &offlineProject{config: p.Config, graph: g}, badInput(errors.Join(configErr, loadErr, renderErr))
}
