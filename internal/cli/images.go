package cli

import (
	"slices"

	"github.com/urfave/cli/v2"
)

func imagesCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "images",
		Usage: "list the container images that the addons use",
		Description: `Example:
  bootstrap images | xargs -n1 docker pull`,
		Flags: configFlags(),
		Action: func(c *cli.Context) error {
			p, err := s.load(c)
			if err != nil {
				return err
			}
			images := []string{}
			for _, addon := range p.graph.Addons {
				images = append(images, addon.Images...)
				for _, n := range addon.Nodes {
					images = append(images, n.Images()...)
				}
			}
			slices.Sort(images)
			if images = slices.Compact(images); s.printer.JSON {
				s.printer.Document(map[string][]string{"images": images})
				return nil
			}
			for _, image := range images {
				s.printer.Result("%s", image)
			}
			return nil
		},
	}
}
