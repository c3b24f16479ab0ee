package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/spelling"
)

func graphCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "graph",
		Usage: "print the inferred order, with the reason on each edge",
		Description: `Example:
  bootstrap graph --format dot | dot -Tsvg > order.svg`,
		Flags: renderFlags(&cli.StringFlag{Name: "format", Value: report.GraphFormats[0], Usage: "print `mermaid` or dot"}),
		Action: func(c *cli.Context) error {
			format := c.String("format")
			if !slices.Contains(report.GraphFormats, format) {
				return badInputf("unknown format %q%s", format, spelling.Hint(format, report.GraphFormats))
			}
			p, err := s.renderOffline(c)
			if err == nil {
				s.printer.Graph(p.graph, format)
			}
			return err
		},
	}
}
