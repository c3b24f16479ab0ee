package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/project"
)

func configCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "config",
		Usage: "print the config with its layers merged and its variables expanded, and secrets hidden",
		Description: `It checks all that validate does, since only the rendered Secrets tell which values to hide.

Examples:
  bootstrap config -c prod/cluster.yml
  bootstrap config -c cluster.yml -c local.yml --var domain=example.com --only web`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			return s.eachProject(c, func(read *project.Project, configErr error) error {
				p, err := s.validate(c, read, configErr)
				choice := choiceOf(c)
				// The text helps to find a problem in an addon's sources or options. JSON has room for one document only.
				if p == nil || p.config.Err(choice.Has) != nil || choice.Check(p.config) != nil || c.Err() != nil || (err != nil && s.printer.JSON) {
					return cmp.Or(err, c.Err())
				}
				for _, a := range p.config.Addons {
					if !a.Enabled { // It has not been rendered.
						p.config.TeachAllVariables(a.Name, &s.secrets)
					}
				}
				merged := p.config.Merged(choice.Has, &s.secrets)
				if s.printer.JSON {
					s.printer.Document(merged.Value())
					return nil
				}
				text, printErr := merged.YAML()
				if s.heading(p, "--- # cluster %s"); printErr == nil {
					_, printErr = s.Out.Write(text)
				}
				return cmp.Or(printErr, err)
			})
		},
	}
}
