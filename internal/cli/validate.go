package cli

import (
	"errors"

	"github.com/urfave/cli/v2"
)

func validateCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "validate",
		Usage: "check cluster.yml and its manifests, with no cluster",
		Description: `Example:
  bootstrap validate -c cluster.yml`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			p, err := s.renderOffline(c)
			if p == nil || p.graph == nil {
				return err
			}
			problems := []error{err}
			objects := p.objects()
			for _, o := range objects {
				problems = append(problems, o.CheckFields())
			}
			if err := errors.Join(problems...); err != nil {
				return badInput(err)
			}
			if s.printer.JSON {
				s.printer.Document(struct {
					OK      bool `json:"ok"`
					Addons  int  `json:"addons"`
					Objects int  `json:"objects"`
				}{true, len(p.graph.Addons), len(objects)})
			} else {
				s.printer.Result("%s is valid (addons: %d, objects: %d)", p.config.File, len(p.graph.Addons), len(objects))
			}
			return nil
		},
	}
}
