package cli

import "github.com/urfave/cli/v2"

func statusCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show each addon's version, health and drift",
		Description: `Examples:
  bootstrap status --only prometheus
  bootstrap status --name prod`,
		Flags: configFlags(identityFlags(timeoutFlag())...),
		Action: func(c *cli.Context) error {
			cluster, err := s.openCluster(c)
			if err != nil {
				return err
			}
			status, err := cluster.Status(c.Context)
			if err == nil {
				s.printer.Status(status)
			}
			return err
		},
	}
}
