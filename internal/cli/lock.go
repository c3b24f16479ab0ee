package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/pins"
	"example.com/bootstrap/internal/project"
)

func lockCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "lock",
		Usage:     "pin the version and sha256 of every chart and URL in cluster.lock",
		ArgsUsage: "[--update [ADDON...]]",
		Description: `Examples:
  bootstrap lock                    # keep what is pinned, add what is new
  bootstrap lock --update traefik   # take the newest that its range allows`,
		Flags: inputFlags(boolFlag("", "update", "pin the named addons, or all, to what their servers have now"), timeoutFlag()),
		Action: func(c *cli.Context) error {
			if c.IsSet("cluster") || c.IsSet("cluster-selector") {
				return badInputf("lock covers every cluster, so it takes no choice of them")
			}
			locked, err := pins.Lock(c.Context, s.pinsInput(c), pins.Update{Wanted: c.Bool("update"), Addons: c.Args().Slice()})
			if err == nil {
				s.printer.Locked(locked)
			}
			return badInput(err)
		},
	}
}

func (s *session) pinsInput(c *cli.Context) pins.Input {
	return pins.Input{Cache: s.newCache(c), Secrets: &s.secrets, Each: func(visit func(*project.Project, error) error) error { return s.eachProject(c, visit) }}
}
