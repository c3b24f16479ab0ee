package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
)

func rollbackCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "rollback",
		Usage:     "take an addon back to an earlier revision",
		ArgsUsage: "ADDON",
		Description: `The revision is stored in the cluster, so this needs no source, download or key.

Examples:
  bootstrap rollback traefik --plan
  bootstrap rollback traefik --to 3 --name prod`,
		Flags: inputFlags(identityFlags(
			&cli.IntFlag{Name: "to", Base: 10, Usage: "go back to revision `N`", DefaultText: "the last good one before the latest"},
			boolFlag("", "plan", "only show what would be created, changed and deleted"), exitCodeFlag(),
			boolFlag("", "yes", "delete what that revision lacks without asking", "y"),
			noWaitFlag(), boolFlag("", "no-prune", "delete nothing that the revision lacks"), adoptFlag(), timeoutFlag(), parallelFlag(), maxFailuresFlag(),
		)...),
		Action: s.rollback,
	}
}

func (s *session) rollback(c *cli.Context) error {
	if !c.Bool("plan") {
		s.emit = s.printer.Stream
	}
	switch {
	case c.NArg() != 1:
		return badInputf("rollback takes the name of one addon; see `bootstrap rollback --help`")
	case c.IsSet("to") && c.Int("to") < 1:
		return badInputf("--to takes the number of a revision, from 1; `bootstrap history` lists them")
	case c.Bool("exit-code") && !c.Bool("plan"):
		return badInputf("--exit-code goes only with --plan")
	}
	on, err := s.openInstalled(c)
	addon, to, confirm := c.Args().First(), c.Int("to"), bootstrap.WithConfirm(s.confirmPrompt(c))
	switch {
	case err != nil:
		return err
	case on.fleet != nil && c.Bool("plan"):
		results, err := on.fleet.PlanRollback(s.untimed, addon, to)
		return s.finishFleetPlan(c, results, err)
	case on.fleet != nil:
		results, err := on.fleet.Rollback(s.untimed, addon, to, confirm)
		return finishFleet(results, err, s.printer.FleetSummary)
	case c.Bool("plan"):
		plan, err := on.cluster.PlanRollback(c.Context, addon, to)
		return s.finishPlan(c, plan, err)
	}
	summary, err := on.cluster.Rollback(c.Context, addon, to, confirm)
	return finish(summary, err, s.printer.Summary)
}
