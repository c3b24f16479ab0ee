package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/engine"
)

func adoptFlag() cli.Flag { return switchFlag("", "adopt", "take objects over from other installers") }

func noPruneFlag() cli.Flag {
	return switchFlag("", "no-prune", "delete nothing that has left the config")
}

func upCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "up",
		Usage: "make the cluster match cluster.yml",
		Description: `Examples:
  bootstrap up -c cluster.yml
  bootstrap up --only cert-manager --timeout 3m`,
		Flags: configFlags(
			switchFlag("", "yes", "delete what has left the config without asking, whole addons too", "y"),
			switchFlag("", "no-wait", "skip the final wait for readiness"),
			noPruneFlag(), adoptFlag(), timeoutFlag(),
		),
		Action: func(c *cli.Context) error {
			s.emit = s.printer.Stream
			p, e, err := s.open(c, toInstall)
			if err != nil {
				return err
			}
			summary, err := e.Up(c.Context, p.blueprint, p.store, engine.Options{
				Chosen: p.chosen, Wait: !c.Bool("no-wait"), Prune: !c.Bool("no-prune"), Adopt: c.Bool("adopt"),
				Yes: c.Bool("yes"), Confirm: s.confirmer(c), Farewell: s.farewell(c, p.config, e),
			})
			if err != nil {
				return err
			}
			s.printer.Summary(summary)
			return statusOf(summary)
		},
	}
}
