package cli

import "github.com/urfave/cli/v2"

func statusCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show each addon's version, health and drift",
		Description: `Example:
  bootstrap status --only prometheus`,
		Flags: configFlags(timeoutFlag()),
		Action: func(c *cli.Context) error {
			p, e, err := s.open(c, toInspect)
			if err != nil {
				return err
			}
			statuses, err := e.Status(c.Context, p.blueprint, p.store, p.chosen)
			if err == nil {
				s.printer.Status(statuses)
			}
			return err
		},
	}
}
