package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
)

func adoptFlag() cli.Flag { return boolFlag("", "adopt", "take objects over from other installers") }

func revertEditsFlag() cli.Flag {
	return boolFlag("", "revert-edits", "also remove the fields that were added with kubectl")
}

func noPruneFlag() cli.Flag {
	return boolFlag("", "no-prune", "delete nothing that has left the config")
}

func upCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "up",
		Usage: "make the cluster match cluster.yml",
		Description: `Examples:
  bootstrap up -c cluster.yml
  bootstrap up --only cert-manager --timeout 3m`,
		Flags: configFlags(
			boolFlag("", "yes", "delete what has left the config without asking, whole addons too", "y"),
			boolFlag("", "no-wait", "skip the final wait for readiness"),
			noPruneFlag(), adoptFlag(), revertEditsFlag(), timeoutFlag(),
		),
		Action: func(c *cli.Context) error {
			s.emit = s.printer.Stream
			cluster, err := s.openCluster(c, bootstrap.WithConfirm(s.confirmPrompt(c)))
			if err != nil {
				return err
			}
			summary, err := cluster.Up(c.Context)
			return finish(summary, err, s.printer.Summary)
		},
	}
}
