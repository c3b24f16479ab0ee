package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/images"
	"example.com/bootstrap/internal/project"
)

func imagesCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "images",
		Usage: "list the container images that the addons use",
		Description: `Example:
  bootstrap images | xargs -n1 docker pull`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			found := []string{}
			err := s.eachProject(c, func(read *project.Project, configErr error) error {
				p, err := s.render(c, read, configErr)
				if err != nil {
					return err
				}
				for _, addon := range p.graph.Addons {
					found = append(found, addon.Images...)
					for _, o := range addon.Objects {
						found = append(found, images.List(o, addon.Images)...)
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
			slices.Sort(found)
			if found = slices.Compact(found); s.printer.JSON {
				s.printer.Document(map[string][]string{"images": found})
				return nil
			}
			for _, image := range found {
				s.printer.Result("%s", image)
			}
			return nil
		},
	}
}
