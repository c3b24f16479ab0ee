package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/profile"
	"example.com/bootstrap/internal/scaffold"
	"example.com/bootstrap/internal/source"
)

// initResult is the JSON output of `init`, with or without --addon.
type initResult struct {
	Files   []string         `json:"files"`
	Cluster *profile.Profile `json:"cluster,omitempty"`
}

func initCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "start a cluster.yml that fits the cluster, or an addon folder",
		Description: `It overwrites nothing, and writes nothing to the cluster.

Examples:
  bootstrap init
  bootstrap init --context staging -c staging.yml
  bootstrap init --addon shop`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "write `FILE`, or standard output for -", DefaultText: "cluster.yml"},
			&cli.StringFlag{Name: "addon", Usage: "start the folder addons/`NAME` beside cluster.yml instead"},
			&cli.DurationFlag{Name: "wait", Value: 5 * time.Second, Usage: "give the cluster `DURATION` to answer; 0 asks none"},
		},
		Action: func(c *cli.Context) error {
			// An existing cluster.yaml is the default, because a new cluster.yml beside it would take precedence over it.
			file := cmp.Or(c.String("config"), cmdline.DefaultConfigFile(), "cluster.yml")
			if c.IsSet("addon") {
				return s.initAddon(c.String("addon"), file)
			}
			return s.initConfig(c, file)
		},
	}
}

// initConfig writes a new config that fits the cluster to file, or to standard output for "-".
func (s *session) initConfig(c *cli.Context, file string) error {
	if file == "-" && s.printer.JSON {
		return badInputf("-c - prints YAML, so it can't go with --output json")
	}
	if err := scaffold.CheckAbsent(file); err != nil && file != "-" {
		return badInputf("%w; name another file with -c", err)
	}
	cluster, err := s.profileCluster(c)
	if err != nil {
		return err
	}
	text, err := scaffold.Config(cluster)
	if err != nil {
		return err
	}
	if file == "-" {
		_, err := s.Out.Write(text)
		return err
	}
	if err := scaffold.Create(file, text); err != nil {
		return badInput(err)
	}
	if s.printer.JSON {
		s.printer.Document(initResult{[]string{file}, cluster})
		return nil
	}
	flag := ""
	if file != "cluster.yml" {
		flag = " -c " + file
	}
	if cluster == nil {
		s.printer.Result("Wrote %s. If your cluster has no CNI, uncomment `network` in it.", file)
	} else {
		s.printer.Result("Wrote %s for %s %s.", file, cmp.Or(cluster.Distribution, "Kubernetes"), cluster.Version)
	}
	s.printer.Result("Choose your addons there, then run `bootstrap plan%s` and `bootstrap up%[1]s`.", flag)
	return nil
}

// profileCluster finds out what the cluster has already. If no cluster answers, it warns and returns nil.
// It fails only on an interrupt, or if --kubeconfig or --context is wrong.
func (s *session) profileCluster(c *cli.Context) (*profile.Profile, error) {
	if c.Duration("wait") <= 0 {
		return nil, nil
	}
	found, err := s.findCluster(c, "")
	if err != nil && (c.IsSet("kubeconfig") || c.IsSet("context")) {
		return nil, err
	}
	var cluster *profile.Profile
	if err == nil {
		cluster, err = connect.Profile(c.Context, found.Config, c.Duration("wait"))
	}
	if err != nil && c.Err() == nil {
		s.emit.Warnf("", nil, "the file is fitted to no cluster: %s", kube.Describe(err))
	}
	return cluster, c.Err()
}

// initAddon writes a new addon folder under addons/, beside the config file.
func (s *session) initAddon(name, configFile string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return badInputf("the addon name %q must be at most 63 lowercase letters, digits and inner hyphens", name)
	}
	files, err := scaffold.Addon(filepath.Join(filepath.Dir(configFile), "addons", name))
	if err != nil {
		return badInput(err)
	}
	if catalog, err := definition.NewCatalog(source.Files{}, nil); err == nil && slices.Contains(catalog.Names(), name) {
		s.emit.Warnf("", nil, "this folder will hide the built-in addon %s", name)
	}
	if s.printer.JSON {
		s.printer.Document(initResult{Files: files})
		return nil
	}
	for _, file := range files {
		s.printer.Result("Wrote %s", file)
	}
	s.printer.Result("\nTo use it, add this to %s:\n\naddon_paths: [./addons]\naddons:\n  %s: {greeting: hello}", configFile, name)
	return nil
}
