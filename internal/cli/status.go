package cli

import "github.com/urfave/cli/v2"

func statusCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show each addon's version, health and drift",
		Description: `Examples:
  bootstrap status --only prometheus
  bootstrap status --name prod`,
		Flags: configFlags(identityFlags(timeoutFlag(), parallelFlag())...),
		Action: func(c *cli.Context) error {
			on, err := s.open(c)
			if err != nil {
				return err
			}
			if on.fleet != nil {
				results, err := on.fleet.Status(s.untimed)
				return finishFleet(results, err, s.printer.FleetStatus)
			}
			status, err := on.cluster.Status(c.Context)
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
