package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/event"
)

func waitCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "wait",
		Usage:     "wait for the cluster to get somewhere, in place of a sleep loop",
		ArgsUsage: "WHAT...",
		Description: `WHAT is api, nodes[=N], KIND/[NAMESPACE/]NAME[=CONDITION] or KIND[=CONDITION] -l SELECTOR.
With no condition an object must be ready. What doesn't exist yet is waited for.

Examples:
  bootstrap wait api nodes=3
  bootstrap wait crd/tlsstores.traefik.io serviceaccount/web/default
  bootstrap wait deployment/web/shop=Available --timeout 2m
  bootstrap wait pods -l k8s-app=kube-dns -n kube-system`,
		Flags: []cli.Flag{namespaceFlag("look in `NAMESPACE`; without it, a selector covers all"), timeoutFlag()},
		Action: func(c *cli.Context) error {
			s.emit = s.printer.Stream
			conditions, err := condition.Parse(c.Args().Slice())
			if err != nil {
				return asBadInput(err)
			}
			if len(conditions) == 0 {
				return badInputf("say what to wait for; see `bootstrap wait --help`")
			}
			target, err := s.findTarget(c, "")
			if err != nil {
				return err
			}
			e, err := s.newEngine(c, target)
			if err == nil {
				err = e.Connect(c.Context)
			}
			if err != nil {
				return err
			}
			if err := e.Wait(c.Context, conditions, cmp.Or(c.String("namespace"), target.Namespace), c.String("namespace")); err != nil {
				return err
			}
			for _, met := range conditions {
				if !s.printer.JSON {
					s.printer.Result("%s: met", met.Text)
				}
			}
			s.printer.Summary(&event.Summary{})
			return nil
		},
	}
}
