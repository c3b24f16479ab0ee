package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/pins"
)

func outdatedCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "outdated",
		Usage: "list each chart's version: in use, newest in its range, and newest",
		Description: `Example:
  bootstrap outdated --only traefik`,
		Flags: configFlags(timeoutFlag()),
		Action: func(c *cli.Context) error {
			outdated, err := pins.Outdated(c.Context, s.pinsInput(c), choiceOf(c))
			if err != nil {
				return badInput(err)
			}
			if s.printer.Outdated(outdated); !outdated.OK {
				return exitStatus(exitBadInput)
			}
			return nil
		},
	}
}
