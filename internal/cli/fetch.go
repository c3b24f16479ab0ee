package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/mirror"
	"example.com/bootstrap/internal/project"
)

func fetchCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "fetch",
		Usage: "download every URL and chart into the cache, for a run with --offline",
		Description: `Example:
  bootstrap fetch --images --cache-dir ./cache   # where there is a network
  bootstrap push --cache-dir ./cache             # where there is none
  bootstrap up --cache-dir ./cache --offline`,
		Flags: mirrorFlags(
			boolFlag("", "images", "also download the images, for push"),
			&cli.StringSliceFlag{Name: "platform", Usage: "take only `OS/ARCH` of an image that has no digest; may be repeated", DefaultText: "all"},
		),
		Action: func(c *cli.Context) error {
			cache := s.newCache(c)
			cache.MustStore = true
			images, err := s.fetch(c)
			if err != nil {
				return badInput(err)
			}
			counts := fmt.Sprintf("files: %d", cache.Served())
			if images != nil {
				counts += "; " + images.String()
			}
			if s.printer.JSON {
				s.printer.Document(struct {
					Cache  string        `json:"cache"`
					Files  int           `json:"files"`
					Images mirror.Images `json:"images,omitzero"`
				}{cache.Dir, cache.Served(), images})
			} else {
				s.printer.Result("%s holds all that this config downloads (%s)", cache.Dir, counts)
			}
			return nil
		},
	}
}

// fetch fills the cache. Without --images it renders nothing, and returns nil.
func (s *session) fetch(c *cli.Context) (mirror.Images, error) {
	if c.Bool("images") {
		inventory, err := s.findImages(c)
		if err != nil {
			return nil, err
		}
		return mirror.Fetch(c.Context, inventory, s.mirrorOptions(c))
	}
	for _, flag := range []string{"only", "skip", "kube-version", "platform", "skip-image", "plain-http", "ca-file"} {
		if c.IsSet(flag) {
			return nil, fmt.Errorf("fetch takes --%s only with --images", flag)
		}
	}
	return nil, s.eachProject(c, func(p *project.Project, configErr error) error {
		_, loadErr := p.LoadUnchecked(c.Context, project.Use{Cache: s.newCache(c), Emit: s.emit, Secrets: &s.secrets})
		return errors.Join(configErr, loadErr)
	})
}
