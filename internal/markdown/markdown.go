// Package markdown writes plans as one comment for a pull request.
//
// Everything in a plan may come from a cluster or from a stranger's chart. So outside code blocks a comment has only
// this package's own words and numbers, and nothing in it needs Markdown's escapes.
package markdown

import (
	"fmt"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
)

const (
	// MaxBytes is under GitHub's limit of 65,536 characters, with room for a workflow's own lines.
	// No text has more characters, or UTF-16 units, than it has bytes in UTF-8.
	MaxBytes = 64000
	// summaryBytes is set aside for the summary, which is written last as it says what was left out.
	summaryBytes = 1000
)

// Plans gives the comment for the plans of a fleet. A lone result that names no cluster is that of a plain config.
func Plans(results []event.ClusterResult[event.Plan]) string {
	c := collect(results)
	body, omitted := fit(MaxBytes-summaryBytes, []tier{
		{sections: []*section{&c.errors, &c.failures, &c.deletions}, maxDetail: 4000},
		{sections: []*section{&c.changes, &c.notes, &c.clusters}, maxDetail: 1000},
		// A few whole diffs tell more than the first line of each.
		{sections: []*section{&c.diffs}, minDetail: 600, maxDetail: MaxBytes},
	})
	return summary(results, omitted) + body
}

// totals adds up plans.
type totals struct {
	actions             map[event.Action]int
	unchanged, failures int
	isRollback          bool
}

func totalsOf(results ...event.ClusterResult[event.Plan]) totals {
	t := totals{actions: map[event.Action]int{}}
	for _, r := range results {
		if r.Result == nil {
			continue
		}
		for _, addon := range r.Result.Addons {
			t.unchanged, t.failures = t.unchanged+addon.Unchanged, t.failures+len(addon.Failures)
			t.isRollback = t.isRollback || addon.RollbackTo > 0
			for _, change := range addon.Changes {
				t.actions[change.Action]++
			}
		}
	}
	return t
}

func (t totals) String() string {
	text := fmt.Sprintf("%d to create, %d to change, %d to delete, %d unchanged",
		t.actions[event.Create], t.actions[event.Update]+t.actions[event.Recreate], t.actions[event.Delete], t.unchanged)
	if hooks := t.actions[event.Run]; hooks > 0 {
		text += ", " + count(hooks, "hook") + " to run"
	}
	return text
}

func isFleet(results []event.ClusterResult[event.Plan]) bool {
	return len(results) != 1 || results[0].Cluster != ""
}

func plannedClusters(results []event.ClusterResult[event.Plan]) (names []string) {
	for _, r := range results {
		if r.Result != nil {
			names = append(names, r.Cluster)
		}
	}
	return names
}

// summary gives the comment's title, and a list of what a reader must not miss.
func summary(results []event.ClusterResult[event.Plan], omitted []string) string {
	t, planned := totalsOf(results...), len(plannedClusters(results))
	title, command := "Plan", "`up`"
	if t.isRollback {
		title, command = "Rollback plan", "`rollback`"
	}
	switch {
	case planned == 0:
		title = "No plan could be made"
	case planned < len(results):
		title += fmt.Sprintf(" for %d of %d clusters: %s", planned, len(results), t)
	case isFleet(results):
		title += fmt.Sprintf(" for %s: %s", count(planned, "cluster"), t)
	default:
		title += ": " + t.String()
	}
	var points []string
	if planned < len(results) && isFleet(results) {
		points = append(points, fmt.Sprintf("**%s gave no plan.**", count(len(results)-planned, "cluster")))
	}
	if t.failures > 0 {
		points = append(points, fmt.Sprintf("**%s would fail**, with %s.", command, count(t.failures, "failure")))
	}
	if recreated := t.actions[event.Recreate]; recreated > 0 {
		points = append(points, fmt.Sprintf("**%s would be deleted and created again.**", count(recreated, "object")))
	}
	if planned > 1 {
		points = append(points, "The totals are over all clusters. Below, what several share stands once.")
	}
	if len(omitted) > 0 {
		points = append(points, "**Left out to fit one comment:** "+strings.Join(omitted, ", ")+". `--output json` has everything.")
	}
	if len(points) == 0 {
		return "### " + title + "\n"
	}
	return strings.Join(slices.Insert(points, 0, "### "+title+"\n"), "\n- ") + "\n"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
