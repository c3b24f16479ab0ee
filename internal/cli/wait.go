package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/condition"
)

func waitCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "wait",
		Usage:     "wait for the cluster to get somewhere, in place of a sleep loop",
		ArgsUsage: "WHAT...",
		Description: `WHAT is api, nodes[=N], KIND/[NAMESPACE/]NAME[=CONDITION] or KIND[=CONDITION] -l SELECTOR.
CONDITION is the type of a status condition, or {.JSONPATH}=VALUE.
With no condition an object must be ready. What doesn't exist yet is waited for.

Examples:
  bootstrap wait api nodes=3
  bootstrap wait crd/tlsstores.traefik.io serviceaccount/web/default
  bootstrap wait deployment/web/shop=Available --timeout 2m
  bootstrap wait 'pvc/web/data={.status.phase}=Bound'
  bootstrap wait pods -l k8s-app=kube-dns -n kube-system`,
		Flags:  []cli.Flag{namespaceFlag("look in `NAMESPACE`; without it, a selector covers all"), timeoutFlag()},
		Action: s.wait,
	}
}

// wait waits for the conditions in the arguments, and prints each once all are met.
func (s *session) wait(c *cli.Context) error {
	s.emit = s.printer.Stream
	conditions, err := condition.Parse(c.Args().Slice())
	if err != nil {
		return badInput(err)
	}
	if len(conditions) == 0 {
		return badInputf("say what to wait for; see `bootstrap wait --help`")
	}
	found, err := s.findCluster(c, "")
	if err != nil {
		return err
	}
	// The Go API takes each condition as one string, where the command line has a selector as separate arguments.
	var lines []string
	for _, parsed := range conditions {
		lines = append(lines, parsed.Line())
	}
	options := append(s.options(c), bootstrap.WithNamespace(c.String("namespace")), bootstrap.WithDefaultNamespace(found.Namespace))
	if err := bootstrap.Wait(c.Context, found.Config, lines, options...); err != nil {
		return err
	}
	for _, met := range conditions {
		if !s.printer.JSON {
			s.printer.Result("%s: met", met.Text)
		}
	}
	s.printer.Summary(&bootstrap.Summary{})
	return nil
}
