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
			if err != nil {
				return err
			}
			if namesIdentity(c) && len(status.Addons) == 0 { // A misspelt name must not pass for a config with nothing wrong.
				s.emit.Warnf("", nil, "found no installed addon of that config; `bootstrap list` shows what is installed")
			}
			s.printer.Status(status)
			return nil
		},
	}
}
