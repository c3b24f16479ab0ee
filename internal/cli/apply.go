package cli

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

func applyCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "apply",
		Usage: "apply manifests as kubectl does, but in an order that works",
		Description: `Examples:
  bootstrap apply -R -f manifests/ --wait
  bootstrap apply -k overlays/prod
  kustomize build . | bootstrap apply -f -`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "filename", Aliases: []string{"f"}, Usage: "read the file, folder, glob or URL `PATH`, or standard input for -"},
			&cli.StringFlag{Name: "kustomize", Aliases: []string{"k"}, Usage: "build the kustomization in `DIR`"},
			switchFlag("", "recursive", "read the folders inside a folder too", "R"),
			namespaceFlag("put namespaced objects in `NAMESPACE`"),
			switchFlag("", "wait", "wait until everything is ready"), timeoutFlag(),
		},
		Action: func(c *cli.Context) error {
			s.emit = s.printer.StreamAsKubectl
			objects, err := s.readManifests(c)
			if err != nil {
				return asBadInput(err)
			}
			target, err := s.findTarget(c, "")
			if err != nil {
				return err
			}
			stack := &graph.Stack{Name: "apply", Objects: objects, Namespace: cmp.Or(c.String("namespace"), target.Namespace)}
			e, err := s.newEngine(c, target)
			if err != nil {
				return err
			}
			facts, err := e.Open(c.Context, nil)
			if err != nil {
				return err
			}
			g, err := graph.Build([]*graph.Stack{stack}, facts.Discovery, nil)
			if err == nil {
				err = checkNamespace(g, c.String("namespace"))
			}
			if err != nil {
				return asBadInput(err)
			}
			summary := e.Apply(c.Context, g, c.Bool("wait"))
			s.printer.Failures(summary)
			return statusOf(summary)
		},
	}
}

func (s *session) readManifests(c *cli.Context) ([]*manifest.Object, error) {
	paths, dir, namespace := c.StringSlice("filename"), c.String("kustomize"), c.String("namespace")
	switch {
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return nil, errors.New("--namespace is not a valid namespace name")
	case (len(paths) == 0) == (dir == ""):
		return nil, errors.New("apply takes either -f PATH or -k DIR")
	case dir != "":
		return source.Files{}.Kustomize(c.Context, s.newCache(c), dir)
	}
	return manifest.ParseEach(paths, func(path string) ([]*manifest.Object, error) {
		if path == "-" {
			return source.Stream("(standard input)", s.In)
		}
		if download.IsURL(path) {
			return source.URL(c.Context, s.newCache(c), path, "")
		}
		return source.Files{}.Manifests(path, c.Bool("recursive"))
	})
}

// checkNamespace refuses, as kubectl does, an object that names another namespace than the flag.
func checkNamespace(g *graph.Graph, flag string) error {
	var problems []error
	for _, n := range g.Nodes() {
		if flag != "" && n.ID.Namespace != "" && n.ID.Namespace != flag {
			problems = append(problems, n.Locate("metadata.namespace").Errorf("%s is not in namespace %s, which --namespace names", n.ID, flag))
		}
	}
	return errors.Join(problems...)
}
