package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/fleet"
)

const clustersCategory = "For a config with clusters:"

// choosingFlags returns the flags that choose among a config's clusters.
func choosingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Category: clustersCategory, Name: "cluster", Usage: "take the cluster `NAME`, which may be a glob; may be repeated"},
		&cli.GenericFlag{Category: clustersCategory, Name: "cluster-selector", Value: &cmdline.Repeated{}, Usage: "take the clusters whose labels match `SELECTOR`"},
		boolFlag(clustersCategory, "all-clusters", "take every cluster"),
	}
}

func parallelFlag() cli.Flag {
	return &cli.IntFlag{Category: clustersCategory, Name: "parallel", Base: 10, Value: fleet.DefaultParallel, Usage: "run on `N` clusters at once"}
}

func maxFailuresFlag() cli.Flag {
	return &cli.IntFlag{Category: clustersCategory, Name: "max-failures", Base: 10, Usage: "start no later wave after one with more than `N` failed clusters"}
}

// clusterChoice returns what the flags choose. A repeated selector narrows it further.
func clusterChoice(c *cli.Context) (fleet.Choice, error) {
	selectors := cmdline.Values(c, "cluster-selector")
	if slices.Contains(selectors, "") { // An unset variable must not widen the choice.
		return fleet.Choice{}, badInputf("--cluster-selector is empty")
	}
	return fleet.Choice{Names: c.StringSlice("cluster"), Selector: strings.Join(selectors, ","), All: c.Bool("all-clusters")}, nil
}

func choosesClusters(c *cli.Context) bool {
	return c.IsSet("cluster") || c.IsSet("cluster-selector") || c.Bool("all-clusters")
}

// isFleet reports whether a command is to run on a fleet, or to fail for want of one.
func isFleet(c *cli.Context, p *bootstrap.Project) bool {
	return len(p.Clusters()) > 0 || choosesClusters(c)
}

// bindFleet binds a project to the clusters that the flags choose.
func bindFleet(c *cli.Context, p *bootstrap.Project) (*bootstrap.Fleet, error) {
	choice, err := clusterChoice(c)
	switch {
	case err != nil:
		return nil, err
	case len(p.Clusters()) > 0 && (c.IsSet("context") || c.IsSet("kubeconfig")):
		return nil, badInputf("--context and --kubeconfig can't go with `clusters`, whose entries name their own; choose with --cluster")
	case c.Int("parallel") < 1:
		return nil, badInputf("--parallel must be 1 or more")
	case c.Int("max-failures") < 0:
		return nil, badInputf("--max-failures can't be negative")
	}
	options := bootstrap.FleetOptions{Clusters: choice.Names, Selector: choice.Selector, All: choice.All, Parallel: c.Int("parallel"), MaxFailures: c.Int("max-failures")}
	// An explicit --timeout is each cluster's own, or one that is down would use up the time of the later waves.
	if c.IsSet("timeout") && !c.Bool("rollback-on-failure") {
		options.Timeout = c.Duration("timeout")
	}
	return p.Fleet(options)
}

// finishFleet prints the clusters' results with show, and returns the command's error. If there are results, they have the failures.
func finishFleet[R any](results []bootstrap.ClusterResult[R], err error, show func([]bootstrap.ClusterResult[R])) error {
	if results == nil {
		return err
	}
	show(results)
	if _, isInput := errors.AsType[*bootstrap.InputError](err); isInput {
		return exitStatus(exitBadInput)
	}
	if slices.ContainsFunc(results, func(r bootstrap.ClusterResult[R]) bool { return r.State != bootstrap.ClusterSucceeded }) {
		return exitStatus(exitFailed)
	}
	return nil
}
