package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/project"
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
			return s.eachProject(c, func(read *project.Project, configErr error) error {
				p, err := s.render(c, read, configErr)
				if err == nil {
					s.heading(p, map[string]string{"mermaid": "%%%% cluster %s", "dot": "// cluster %s"}[format])
					s.printer.Graph(p.graph, format)
				}
				return err
			})
		},
	}
}
