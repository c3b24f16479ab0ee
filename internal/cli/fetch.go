package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/project"
)

func fetchCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "fetch",
		Usage: "download every URL and chart into the cache, for a run with --offline",
		Description: `Example:
  bootstrap fetch --cache-dir ./cache          # where there is a network
  bootstrap up --cache-dir ./cache --offline   # where there is none`,
		Flags: inputFlags(timeoutFlag()),
		Action: func(c *cli.Context) error {
			cache := s.newCache(c)
			cache.MustStore = true
			err := s.eachProject(c, func(p *project.Project, configErr error) error {
				_, loadErr := p.LoadUnchecked(c.Context, project.Use{Cache: cache, Emit: s.emit, Secrets: &s.secrets})
				return badInput(errors.Join(configErr, loadErr))
			})
			if err != nil {
				return err
			}
			if s.printer.JSON {
				s.printer.Document(struct {
					Cache string `json:"cache"`
					Files int    `json:"files"`
				}{cache.Dir, cache.Served()})
			} else {
				s.printer.Result("%s holds all that this config downloads (files: %d)", cache.Dir, cache.Served())
			}
			return nil
		},
	}
}
