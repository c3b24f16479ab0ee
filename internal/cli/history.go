package cli

import "github.com/urfave/cli/v2"

func historyCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "list the revisions of an addon, or of all",
		ArgsUsage: "[ADDON]",
		Description: `Examples:
  bootstrap history
  bootstrap history traefik --name prod`,
		Flags: inputFlags(identityFlags(timeoutFlag(), parallelFlag())...),
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 {
				return badInputf("history takes one addon at most; see `bootstrap history --help`")
			}
			on, err := s.openInstalled(c)
			if err != nil {
				return err
			}
			if on.fleet != nil {
				results, err := on.fleet.History(s.untimed, onlyOption(c.Args().Slice()))
				return finishFleet(results, err, s.printer.FleetHistory)
			}
			history, err := on.cluster.History(c.Context, onlyOption(c.Args().Slice()))
			if err == nil {
				s.printer.History(history)
			}
			return err
		},
	}
}
