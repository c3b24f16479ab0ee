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
