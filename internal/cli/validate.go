package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/project"
)

func validateCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "validate",
		Usage: "check cluster.yml and its manifests, with no cluster",
		Description: `Example:
  bootstrap validate -c cluster.yml`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			return s.eachProject(c, func(read *project.Project, configErr error) error {
				p, err := s.validate(c, read, configErr)
				if err != nil {
					return err
				}
				objects := project.Objects(p.graph)
				if s.printer.JSON {
					s.printer.Document(struct {
						OK      bool `json:"ok"`
						Addons  int  `json:"addons"`
						Objects int  `json:"objects"`
					}{true, len(p.graph.Addons), len(objects)})
				} else {
					subject := p.config.File
					if p.config.Cluster != "" {
						subject = "cluster " + p.config.Cluster + " of " + subject
					}
					s.printer.Result("%s is valid (addons: %d, objects: %d)", subject, len(p.graph.Addons), len(objects))
				}
				return nil
			})
		},
	}
}

// validate is render, and also checks the fields of the objects.
func (s *session) validate(c *cli.Context, read *project.Project, configErr error) (*offlineProject, error) {
	p, err := s.render(c, read, configErr)
	if p == nil || p.graph == nil {
		return p, err
	}
	return p, badInput(errors.Join(err, project.CheckFields(p.graph, s.emit)))
}
