package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
)

// addonInfo is an addon's definition as `bootstrap addons` prints it.
type addonInfo struct {
	Name        string              `json:"name"`
	Version     string              `json:"version,omitempty"`
	Description string              `json:"description,omitempty"`
	Namespace   string              `json:"namespace,omitempty"`
	BuiltIn     bool                `json:"builtIn"`
	Options     []definition.Option `json:"options,omitempty"`
}

func addonsCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "addons",
		Usage:     "list the defined addons, or one addon's options",
		ArgsUsage: "[NAME]",
		Description: `It covers the built-in addons, and those in the addon_paths of cluster.yml.

Examples:
  bootstrap addons
  bootstrap addons cert-manager`,
		Flags: inputFlags(),
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 {
				return badInputf("addons takes one name at most")
			}
			infos, err := s.describeAddons(c)
			switch {
			case err != nil:
				return badInput(err)
			case c.NArg() == 1:
				s.printAddon(infos[0])
			case s.printer.JSON:
				s.printer.Document(map[string][]addonInfo{"addons": infos})
			default:
				rows := [][]string{{"ADDON", "VERSION", "DESCRIPTION"}}
				for _, info := range infos {
					rows = append(rows, []string{info.Name, info.Version, info.Description})
				}
				s.printer.Table(rows)
			}
			return nil
		},
	}
}

// describeAddons describes the addon that the argument names, or every defined addon if there is no argument.
func (s *session) describeAddons(c *cli.Context) ([]addonInfo, error) {
	var cfg *config.Config
	if c.IsSet("config") || defaultConfigFile() != "" {
		// The config's problems are ignored: its addon_paths can still be read, and users run this command to correct their options.
		p, err := s.readConfig(c)
		if p == nil {
			return nil, err
		}
		cfg = p.Config
	}
	catalog, err := definition.NewCatalog(source.Files{}, cfg)
	if err != nil {
		return nil, err
	}
	names := c.Args().Slice()
	if len(names) == 0 {
		names = catalog.Names()
	}
	var infos []addonInfo
	for _, name := range names {
		d, err := catalog.Definition(name)
		if err != nil {
			return nil, err
		}
		if d == nil {
			return nil, fmt.Errorf("no addon is named %q%s", name, spelling.Hint(name, catalog.Names()))
		}
		infos = append(infos, addonInfo{d.Name, d.Version, d.Description, d.Namespace, d.BuiltIn, d.Options()})
	}
	return infos, nil
}

func (s *session) printAddon(info addonInfo) {
	if s.printer.JSON {
		s.printer.Document(info)
		return
	}
	s.printer.Result("%s %s\n%s", info.Name, info.Version, info.Description)
	if info.Namespace != "" {
		s.printer.Result("Default namespace: %s", info.Namespace)
	}
	for _, option := range info.Options {
		kind := option.Type
		if option.Default != nil {
			kind += ", default " + string(option.Default)
		}
		s.printer.Result("\n%s (%s)", option.Name, kind)
		if option.Description != "" {
			s.printer.Result("    %s", option.Description)
		}
	}
}
