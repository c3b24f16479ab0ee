package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
)

func downCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "down",
		Usage:     "remove addons, or all of them",
		ArgsUsage: "[ADDON...]",
		Description: `Examples:
  bootstrap down prometheus
  bootstrap down --purge -y
  bootstrap down --name staging`,
		Flags: inputFlags(identityFlags(
			boolFlag("", "yes", "don't ask", "y"),
			boolFlag("", "purge", "also delete what holds data: CRDs, Namespaces, claims and volumes"),
			boolFlag("", "no-hooks", "don't run the delete hooks of charts"), timeoutFlag(), parallelFlag(), maxFailuresFlag(),
		)...),
		Action: func(c *cli.Context) error {
			s.emit = s.printer.Stream
			p, err := s.loadProject(c, onlyOption(c.Args().Slice()))
			if err != nil {
				return err
			}
			confirm := s.confirmPrompt(c)
			if confirm == nil && !c.Bool("yes") {
				return badInputf("down needs a yes, and there is no terminal to ask on; pass -y")
			}
			on, err := s.bind(c, p)
			if err != nil {
				return err
			}
			if on.fleet != nil {
				results, err := on.fleet.Down(s.untimed, bootstrap.WithConfirm(confirm))
				return finishFleet(results, err, s.printer.FleetSummary)
			}
			summary, err := on.cluster.Down(c.Context, bootstrap.WithConfirm(confirm))
			return finish(summary, err, s.printer.Summary)
		},
	}
}
