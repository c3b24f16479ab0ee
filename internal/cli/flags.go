package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/cmdline"
)

// globalFlags returns the flags that every command takes.
func globalFlags() []cli.Flag {
	const category = "Global:"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "kubeconfig", Usage: "use the kubeconfig in `FILE`"},
		&cli.StringFlag{Category: category, Name: "context", Usage: "use the kubeconfig's context `NAME`"},
		&cli.StringFlag{Category: category, Name: "output", Aliases: []string{"o"}, Value: "text", Usage: "print `text` or json; a plan also takes markdown"},
		&cli.StringFlag{Category: category, Name: "cache-dir", EnvVars: []string{"BOOTSTRAP_CACHE_DIR"}, Usage: "keep downloads in `DIR`", DefaultText: "~/.cache/bootstrap"},
		boolFlag(category, "offline", "download nothing, and use only the cache"),
		boolFlag(category, "debug", "print every request and retry"),
		boolFlag(category, "no-color", "never print in colour"),
	}
}

func boolFlag(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

// inputFlags returns the flags that name a config, its variables and its clusters, with more.
func inputFlags(more ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.GenericFlag{
			Name: "config", Aliases: []string{"c"}, Value: &cmdline.Repeated{}, DefaultText: "cluster.yml, then cluster.yaml",
			Usage: "read `FILE`, or standard input for -; each further one is a layer over those before",
		},
		&cli.GenericFlag{Name: "var", Value: &cmdline.Repeated{}, Usage: "set a variable as `NAME=VALUE`; may be repeated"},
	}, more, choosingFlags())
}

// configFlags returns the flags that name a config and choose among its addons, followed by more.
func configFlags(more ...cli.Flag) []cli.Flag {
	return append(inputFlags(
		&cli.StringSliceFlag{Name: "only", Usage: "take only the addons `A,B`"},
		&cli.StringSliceFlag{Name: "skip", Usage: "leave out the addons `A,B`"},
	), more...)
}

// renderFlags returns the flags of the commands that render without a cluster, with more among them.
func renderFlags(more ...cli.Flag) []cli.Flag {
	return configFlags(append(more, &cli.StringFlag{Name: "kube-version", Usage: "render for Kubernetes `VERSION`", DefaultText: addon.OfflineContext().Version})...)
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Value: bootstrap.DefaultTimeout, Usage: "give up after `DURATION`"}
}

func namespaceFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: usage}
}
