package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/kubeconfig"
	"example.com/bootstrap/internal/profile"
	"example.com/bootstrap/internal/scaffold"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/state"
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
			file := cmp.Or(c.String("config"), defaultConfigFile(), "cluster.yml")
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
		cluster, err = readProfile(c.Context, found, c.Duration("wait"))
	}
	if err != nil && c.Err() == nil {
		s.emit.Warnf("", nil, "the file is fitted to no cluster: %s", kube.Describe(err))
	}
	return cluster, c.Err()
}

// readProfile reads the cluster's profile, and gives up after limit.
func readProfile(ctx context.Context, found *kubeconfig.Cluster, limit time.Duration) (*profile.Profile, error) {
	client, err := kube.NewClient(found.Config, kube.Hooks{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A credential plugin that hangs ignores the context, so the read runs in a goroutine that can be abandoned.
	var cluster *profile.Profile
	done := make(chan error, 1)
	go func() {
		var err error
		cluster, err = profile.Read(ctx, client, func(ctx context.Context) (installed []string, err error) {
			records, err := (&state.Store{Client: client, Namespace: "kube-system", Name: "default"}).Load(ctx)
			for name, rec := range records {
				if rec.Installed() {
					installed = append(installed, name)
				}
			}
			return installed, err
		})
		done <- err
	}()
	select {
	case err := <-done:
		if !errors.Is(err, context.DeadlineExceeded) {
			return cluster, err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("it gave no answer within %s", limit)
}

func isAddonName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// initAddon writes a new addon folder under addons/, beside the config file.
func (s *session) initAddon(name, configFile string) error {
	if !isAddonName(name) {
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
