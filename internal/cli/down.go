package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/engine"
)

func downCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "down",
		Usage:     "remove addons, or all of them",
		ArgsUsage: "[ADDON...]",
		Description: `Examples:
  bootstrap down prometheus
  bootstrap down --purge -y`,
		Flags: []cli.Flag{
			configFlag(), switchFlag("", "yes", "don't ask", "y"),
			switchFlag("", "purge", "also delete what holds data: CRDs, Namespaces, claims and volumes"),
			switchFlag("", "no-hooks", "don't run the delete hooks of charts"), timeoutFlag(),
		},
		Action: func(c *cli.Context) error {
			s.emit = s.printer.Stream
			cfg, err := s.readConfig(c)
			if err != nil {
				return asBadInput(err)
			}
			options := engine.DownOptions{Addons: c.Args().Slice(), Purge: c.Bool("purge")}
			if !c.Bool("yes") {
				if options.Confirm = s.confirmer(c); options.Confirm == nil {
					return badInputf("down needs a yes, and there is no terminal to ask on; pass -y")
				}
			}
			e, err := s.engineFor(c, cfg)
			if err == nil {
				err = e.Connect(c.Context)
			}
			if err != nil {
				return err
			}
			if !c.Bool("no-hooks") {
				options.Farewell = s.farewell(c, cfg, e)
			}
			summary, err := e.Down(c.Context, storeOf(cfg, e), options)
			if err != nil {
				return err
			}
			s.printer.Summary(summary)
			return statusOf(summary)
		},
	}
}
