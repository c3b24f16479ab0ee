package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/project"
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
			boolFlag("", "recursive", "read the folders inside a folder too", "R"),
			namespaceFlag("put namespaced objects in `NAMESPACE`"),
			boolFlag("", "wait", "wait until everything is ready"), timeoutFlag(),
		},
		Action: func(c *cli.Context) error {
			s.emit = s.printer.StreamAsKubectl
			manifests := bootstrap.Manifests{Paths: c.StringSlice("filename"), Kustomize: c.String("kustomize"), Recursive: c.Bool("recursive")}
			switch namespace := c.String("namespace"); {
			case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
				return badInputf("--namespace is not a valid namespace name")
			case (len(manifests.Paths) == 0) == (manifests.Kustomize == ""):
				return badInputf("apply takes either -f PATH or -k DIR")
			}
			return s.apply(c, manifests)
		},
	}
}

// apply applies the manifests to the cluster that the flags name, and prints the failures.
func (s *session) apply(c *cli.Context, manifests bootstrap.Manifests) error {
	found, err := s.findCluster(c, "")
	if err != nil {
		// Problems in the manifests are reported first, so that a user with no cluster can still find them.
		_, readErr := project.Manifests{Paths: manifests.Paths, Kustomize: manifests.Kustomize, Recursive: manifests.Recursive, Stdin: s.In}.Read(c.Context, s.newCache(c), &s.secrets)
		return cmp.Or(badInput(readErr), err)
	}
	// Apply returns no summary. It runs all the objects as one addon, whose last event carries the outcome.
	var summary *bootstrap.Summary
	options := append(s.options(c), bootstrap.WithNamespace(c.String("namespace")), bootstrap.WithDefaultNamespace(found.Namespace),
		bootstrap.WithEvents(func(e bootstrap.Event) {
			if s.emit(e); e.Outcome != nil {
				summary = &bootstrap.Summary{Addons: []*bootstrap.Outcome{e.Outcome}}
			}
		}))
	if !c.Bool("wait") {
		options = append(options, bootstrap.WithoutWait())
	}
	err = bootstrap.Apply(c.Context, found.Config, manifests, options...)
	return finish(summary, err, s.printer.Failures)
}
