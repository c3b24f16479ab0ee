package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/mirror"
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
			inventory, err := s.findImages(c)
			if err != nil {
				return err
			}
			if s.printer.JSON {
				s.printer.Document(map[string][]string{"images": inventory.Pulled()})
				return nil
			}
			for _, image := range inventory.Pulled() {
				s.printer.Result("%s", image)
			}
			return nil
		},
	}
}

// findImages renders the config for each chosen cluster, and collects the images of them all.
func (s *session) findImages(c *cli.Context) (*mirror.Inventory, error) {
	inventory := &mirror.Inventory{}
	return inventory, s.eachProject(c, func(p *project.Project, configErr error) error {
		rendered, err := s.render(c, p, configErr)
		if err == nil {
			inventory.Add(p.Config.Cluster, rendered.graph, &s.secrets)
		}
		return err
	})
}

// mirrorFlags returns the flags that `fetch --images` and `push` share, with more among them.
func mirrorFlags(more ...cli.Flag) []cli.Flag {
	return renderFlags(append(more,
		&cli.StringSliceFlag{Name: "skip-image", Usage: "leave out the images `A,B`, in which * stands for any text"},
		&cli.StringSliceFlag{Name: "plain-http", Usage: "let the registry at `HOST[:PORT]` be reached without TLS; may be repeated"},
		&cli.GenericFlag{Name: "ca-file", Value: &cmdline.Repeated{}, Usage: "also trust the registry certificates or CAs in `FILE`; may be repeated"},
		&cli.DurationFlag{Name: "timeout", Usage: "give up after `DURATION`", DefaultText: "no limit"},
	)...)
}

func (s *session) mirrorOptions(c *cli.Context) mirror.Options {
	return mirror.Options{
		CacheDir: s.newCache(c).Dir, Offline: c.Bool("offline"), Platforms: c.StringSlice("platform"), SkipImages: c.StringSlice("skip-image"),
		PlainHTTP: c.StringSlice("plain-http"), CAFiles: cmdline.Values(c, "ca-file"), Emit: s.emit, Secrets: &s.secrets,
	}
}
