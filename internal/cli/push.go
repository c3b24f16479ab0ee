package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/mirror"
)

func pushCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "push",
		Usage: "copy the addons' images from the cache to image_repository",
		Description: `It downloads nothing, and only reads the cache, which ` + "`fetch --images`" + ` fills.

Example:
  bootstrap push --cache-dir ./cache`,
		Flags: mirrorFlags(),
		Action: func(c *cli.Context) error {
			s.newCache(c).Offline = true
			inventory, err := s.findImages(c)
			if err != nil {
				return err
			}
			pushed, err := mirror.Push(c.Context, inventory, s.mirrorOptions(c))
			if err != nil {
				return err
			}
			if s.printer.JSON {
				s.printer.Document(map[string]mirror.Images{"images": pushed})
			} else {
				s.printer.Result("the image_repository is up to date (%s)", pushed)
			}
			return nil
		},
	}
}
