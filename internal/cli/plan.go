package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
)

func planCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "plan",
		Usage: "show what `up` would create, change and delete",
		Description: `Examples:
  bootstrap plan
  bootstrap plan --exit-code --output json
  bootstrap plan --output markdown > comment.md`,
		Flags: configFlags(exitCodeFlag(), noPruneFlag(), adoptFlag(), revertEditsFlag(), timeoutFlag(), parallelFlag()),
		Action: func(c *cli.Context) error {
			on, err := s.open(c)
			if err != nil {
				return err
			}
			if on.fleet != nil {
				results, err := on.fleet.Plan(s.untimed)
				return s.finishFleetPlan(c, results, err)
			}
			plan, err := on.cluster.Plan(c.Context)
			return s.finishPlan(c, plan, err)
		},
	}
}

func exitCodeFlag() cli.Flag { return boolFlag("", "exit-code", "exit with 3 if there are changes") }

// exitCode returns the error of a command that has succeeded, and has or has not found what --exit-code asks about.
func exitCode(c *cli.Context, found bool) error {
	if found && c.Bool("exit-code") {
		return exitStatus(exitChanges)
	}
	return nil
}

// finishPlan prints a plan, unless there is an error, and returns the command's error.
func (s *session) finishPlan(c *cli.Context, plan *bootstrap.Plan, err error) error {
	if err != nil {
		return err
	}
	s.printer.Plan(plan)
	if !plan.Succeeds() {
		return exitStatus(exitFailed)
	}
	return exitCode(c, plan.HasChanges())
}

// finishFleetPlan is finishPlan for a fleet.
func (s *session) finishFleetPlan(c *cli.Context, results []bootstrap.ClusterResult[bootstrap.Plan], err error) error {
	if err := finishFleet(results, err, s.printer.FleetPlan); err != nil {
		return err
	}
	return exitCode(c, slices.ContainsFunc(results, func(r bootstrap.ClusterResult[bootstrap.Plan]) bool { return r.Result.HasChanges() }))
}
