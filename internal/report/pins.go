package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
)

// Locked prints a line for each entry of the lock file that has changed, and then the file's state.
func (p *Printer) Locked(locked *event.Locked) {
	if p.JSON {
		p.Document(locked)
		return
	}
	for _, change := range locked.Changes {
		versions := cmp.Or(change.Version, change.Previous)
		if change.Previous != "" && change.Version != "" && change.Previous != change.Version {
			versions = change.Previous + " -> " + change.Version
		}
		if versions != "" {
			versions = " (" + versions + ")"
		}
		p.Result("%s", oneLine(fmt.Sprintf("%s: %s %s%s", change.Addon, change.Action, change.Source, versions)))
	}
	if locked.Written {
		p.Result("wrote %s (pins: %d)", locked.File, locked.Pins)
	} else {
		p.Result("%s is up to date (pins: %d)", locked.File, locked.Pins)
	}
}

// maxClustersInCell is how many of a row's clusters a table names.
const maxClustersInCell = 3

// Outdated prints a row for each chart, and then the problems as errors.
func (p *Printer) Outdated(outdated *event.Outdated) {
	if p.JSON {
		p.Document(outdated)
		return
	}
	heading := []string{"ADDON", "CHART", "RANGE", "IN-USE", "IN-RANGE", "NEWEST"}
	isFleet := slices.ContainsFunc(outdated.Charts, func(c event.ChartVersions) bool { return len(c.Clusters) > 0 })
	if isFleet {
		heading = append(heading, "CLUSTERS")
	}
	var rows [][]string
	var problems []event.Failure
	for _, c := range outdated.Charts {
		row := []string{c.Addon, c.Chart, c.Range, c.InUse, c.NewestInRange, c.Newest}
		if more := len(c.Clusters) - maxClustersInCell; more > 0 {
			row = append(row, fmt.Sprintf("%s,+%d", strings.Join(c.Clusters[:maxClustersInCell], ","), more))
		} else if isFleet {
			row = append(row, strings.Join(c.Clusters, ","))
		}
		rows = append(rows, row)
		message := fmt.Sprintf("addon %s, chart %s: %s", c.Addon, c.Chart, c.Problem)
		if c.Problem != "" && !slices.ContainsFunc(problems, func(f event.Failure) bool { return f.Message == message }) {
			problems = append(problems, event.Failure{Message: message})
		}
	}
	if len(rows) == 0 {
		p.err.line(plain, "found no chart that is downloaded")
	} else {
		p.listing(heading, rows, nil)
	}
	if problems = append(problems, outdated.Errors...); len(problems) > 0 {
		p.Errors(problems)
	}
}
