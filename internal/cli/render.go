package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/project"
)

func renderCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "render",
		Usage: "print the objects that `up` would install, Secrets included",
		Description: `Example:
  bootstrap render --only flannel`,
		Flags: renderFlags(),
		Action: func(c *cli.Context) error {
			return s.eachProject(c, func(read *project.Project, configErr error) error {
				p, err := s.render(c, read, configErr)
				if err != nil {
					return err
				}
				if s.printer.JSON {
					list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
					for _, n := range project.Objects(p.graph) {
						list.Items = append(list.Items, *n.Unstructured)
					}
					s.printer.Document(list)
					return nil
				}
				s.heading(p, "# cluster %s")
				for _, n := range project.Objects(p.graph) {
					text, err := yaml.Marshal(n.Unstructured.Object)
					if err == nil {
						_, err = fmt.Fprintf(s.Out, "---\n# addon %s\n%s", n.Addon.Name, text)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}
