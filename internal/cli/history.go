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
		Flags: inputFlags(identityFlags(timeoutFlag())...),
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 {
				return badInputf("history takes one addon at most; see `bootstrap history --help`")
			}
			cluster, err := s.openInstalled(c)
			if err != nil {
				return err
			}
			history, err := cluster.History(c.Context, onlyOption(c.Args().Slice()))
			if err == nil {
				s.printer.History(history)
			}
			return err
		},
	}
}
