package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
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
					for _, n := range p.objects() {
						list.Items = append(list.Items, *n.Unstructured)
					}
					s.printer.Document(list)
					return nil
				}
				s.heading(p, "# cluster %s")
				for _, n := range p.objects() {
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

// objects lists each object of the chosen addons once, after the objects that it waits for. Hooks come last.
func (p *offlineProject) objects() []*graph.Node {
	var ordered []*graph.Node
	listed := map[manifest.ID]bool{}
	var visit func(*graph.Node)
	visit = func(n *graph.Node) {
		if listed[n.ID] || n.Phase != "" {
			return
		}
		listed[n.ID] = true
		for _, edge := range n.Edges {
			visit(edge.To)
		}
		ordered = append(ordered, n)
	}
	for _, n := range p.graph.Nodes() {
		visit(n)
	}
	for _, a := range p.graph.Addons {
		ordered = append(ordered, a.Hooks...)
	}
	return ordered
}
