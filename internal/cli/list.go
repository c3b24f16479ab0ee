package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
)

func listCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "list",
		Usage: "list every config and addon in the cluster",
		Description: `It reads no file.

Examples:
  bootstrap list
  bootstrap list --state-namespace team-a --output json`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "list only the configs named `NAME`"},
			&cli.StringFlag{Name: "state-namespace", Usage: "list only the configs whose records are in `NAMESPACE`"},
			timeoutFlag(),
		},
		Action: func(c *cli.Context) error {
			name, stateNamespace, err := identityOf(c)
			if err != nil {
				return err
			}
			found, err := s.findCluster(c, "")
			if err != nil {
				return err
			}
			inventory, err := bootstrap.List(c.Context, found.Config, name, stateNamespace, s.options(c)...)
			if err == nil {
				s.printer.Inventory(inventory)
			}
			return err
		},
	}
}
