package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/report"
)

func statusCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show each addon's version, health and drift",
		Description: `Examples:
  bootstrap status --only prometheus
  bootstrap status --name prod`,
		Flags: configFlags(identityFlags(boolFlag("", "exit-code", "exit with 3 if an addon is unhealthy, has drifted or is not installed"), timeoutFlag(), parallelFlag())...),
		Action: func(c *cli.Context) error {
			on, err := s.open(c)
			if err != nil {
				return err
			}
			if on.fleet != nil {
				results, err := on.fleet.Status(s.untimed)
				return cmp.Or(finishFleet(results, err, s.printer.FleetStatus), exitCode(c, slices.ContainsFunc(results, needsAttention)))
			}
			status, err := on.cluster.Status(c.Context)
			if err != nil {
				return err
			}
			isUnknown := namesIdentity(c) && len(status.Addons) == 0
			if isUnknown { // A misspelt name must not pass for a config with nothing wrong.
				s.emit.Warnf("", nil, "found no installed addon of that config; `bootstrap list` shows what is installed")
			}
			s.printer.Status(status)
			return exitCode(c, isUnknown || report.NeedsAttention(status))
		},
	}
}

func needsAttention(r bootstrap.ClusterResult[bootstrap.Status]) bool {
	return r.Result != nil && report.NeedsAttention(r.Result)
}
