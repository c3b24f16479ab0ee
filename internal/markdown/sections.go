package markdown

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/report"
)

// contents is all that a comment would say if it had the room.
type contents struct {
	errors, failures, deletions, changes, notes, clusters, diffs section
}

var actionSigns = map[event.Action]byte{event.Create: '+', event.Update: '~', event.Recreate: alertSign, event.Delete: '-', event.Run: '>', event.Keep: '='}

func collect(results []event.ClusterResult[event.Plan]) *contents {
	const never, screenful = math.MaxInt, 25
	c := &contents{
		errors:    section{title: "Errors", noun: "error", foldAbove: never},
		failures:  section{title: "Failures", noun: "failure", foldAbove: never},
		deletions: section{title: "Deletions", noun: "deletion", foldAbove: never},
		changes:   section{title: "Changes", noun: "change", foldAbove: screenful},
		notes:     section{title: "Notes", noun: "note", foldAbove: screenful},
		clusters:  section{title: "Totals by cluster", noun: "cluster total"},
		diffs:     section{title: "Diffs", noun: "diff"},
	}
	c.addClusters(results)
	planned := plannedClusters(results)
	for _, group := range report.GroupPlans(results) {
		var clusters string
		if isFleet(results) {
			clusters = nameGroup(group.Clusters, planned, len(results))
		}
		for _, addon := range group.Plan.Addons {
			c.addAddon(clusters, addon)
		}
	}
	return c
}

// addClusters puts each cluster's first error before any second one, so that a cluster with many can't crowd out the others.
func (c *contents) addClusters(results []event.ClusterResult[event.Plan]) {
	var further []entry
	for _, r := range results {
		var prefix string
		if isFleet(results) {
			prefix = "cluster " + r.Cluster + ": "
		}
		failures := r.Errors
		switch {
		case r.Result != nil && isFleet(results):
			c.clusters.add(entry{}, clusterLine(r), nil)
		case r.Result == nil && len(failures) == 0:
			failures = []event.Failure{{Message: string(r.State)}}
		}
		for i, f := range failures {
			if head, detail := failureLines(prefix, f); i == 0 {
				c.errors.add(entry{}, head, detail)
			} else {
				further = append(further, entry{head: head, detail: detail})
			}
		}
	}
	c.errors.entries = append(c.errors.entries, further...)
}

func clusterLine(r event.ClusterResult[event.Plan]) line {
	t := totalsOf(r)
	l := line{'=', fmt.Sprintf("%s (wave %d): %s", r.Cluster, r.Wave, t)}
	if t.failures > 0 {
		l = line{alertSign, l.text + ", " + count(t.failures, "failure")}
	} else if r.Result.HasChanges() {
		l.sign = '~'
	}
	return l
}

func (c *contents) addAddon(clusters string, addon *event.AddonPlan) {
	under := entry{clusters: clusters, addon: report.PlanHeading(addon)}
	if len(addon.Changes)+len(addon.Failures)+len(addon.Notes) == 0 {
		c.notes.add(entry{clusters: clusters}, line{remarkSign, under.addon}, nil)
	}
	for _, f := range addon.Failures {
		head, detail := failureLines("", f)
		c.failures.add(under, head, detail)
	}
	for _, change := range addon.Changes {
		head := line{cmp.Or(actionSigns[change.Action], remarkSign), fmt.Sprintf("%s %s", change.Action, change.Object)}
		if len(change.Fields) > 0 {
			c.diffs.add(under, head, diffLines(change.Fields))
		}
		if change.Note != "" {
			head.text += " (" + change.Note + ")"
		}
		if change.Action == event.Delete || change.Action == event.Recreate {
			c.deletions.add(under, head, nil)
		} else {
			c.changes.add(under, head, nil)
		}
	}
	for _, note := range addon.Notes {
		first, rest, _ := strings.Cut(note.Message, "\n")
		if note.Object != nil {
			first = note.Object.String() + ": " + first
		}
		c.notes.add(under, line{remarkSign, "  " + first}, remarks("    ", rest))
	}
}

// add appends an entry with the headings of under.
func (s *section) add(under entry, head line, detail []line) {
	under.head, under.detail = head, detail
	s.entries = append(s.entries, under)
}

func failureLines(prefix string, f event.Failure) (head line, detail []line) {
	first, rest, _ := strings.Cut(report.FailureText(f), "\n")
	return line{alertSign, prefix + first}, remarks("", rest)
}

// diffLines gives the diff that `plan` prints as text, with each sign moved to where it colours the line.
func diffLines(fields []event.FieldChange) (lines []line) {
	for _, field := range fields {
		for text := range strings.Lines(report.FieldText(field)) {
			text = strings.TrimSuffix(text, "\n")
			if at := len(text) - len(strings.TrimLeft(text, " ")); at < len(text) && strings.Contains("+-~?", text[at:at+1]) {
				lines = append(lines, line{text[at], text[:max(at-5, 0)] + text[at+1:]})
			} else {
				lines = append(lines, line{remarkSign, text})
			}
		}
	}
	return lines
}

// nameGroup names some of the clusters that have a plan, by the others if those are fewer.
func nameGroup(group, planned []string, chosen int) string {
	all := "on all " + count(len(planned), "cluster")
	if len(planned) < chosen {
		all += " with a plan"
	}
	switch {
	case len(group) == len(planned) && len(group) > 1:
		return all
	case len(group) <= maxNames || len(group) <= len(planned)/2:
		return "on " + listNames(group)
	}
	return all + " but " + listNames(slices.DeleteFunc(slices.Clone(planned), func(name string) bool { return slices.Contains(group, name) }))
}

const maxNames = 20

func listNames(names []string) string {
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}
