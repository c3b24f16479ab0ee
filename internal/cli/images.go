package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/images"
)

func imagesCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "images",
		Usage: "list the container images that the addons use",
		Description: `Example:
  bootstrap images | xargs -n1 docker pull`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			p, err := s.renderOffline(c)
			if err != nil {
				return err
			}
			found := []string{}
			for _, addon := range p.graph.Addons {
				found = append(found, addon.Images...)
				for _, o := range addon.Objects {
					found = append(found, images.List(o, addon.Images)...)
				}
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
