package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
)

func fetchCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "fetch",
		Usage: "download every URL and chart into the cache, for a run with --offline",
		Description: `Example:
  bootstrap fetch --cache-dir ./cache          # where there is a network
  bootstrap up --cache-dir ./cache --offline   # where there is none`,
		Flags: []cli.Flag{configFlag(), timeoutFlag()},
		Action: func(c *cli.Context) error {
			cache := s.newCache(c)
			cache.MustStore = true
			if _, err := s.read(c, cache); err != nil {
				return asBadInput(err)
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

func (s *session) newCache(c *cli.Context) *download.Cache {
	return &download.Cache{
		Dir: cmp.Or(c.String("cache-dir"), download.DefaultDir()), Offline: c.Bool("offline"),
		Info: s.tell(event.TypeInfo), Warn: s.tell(event.TypeWarning),
	}
}
