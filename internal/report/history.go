package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/bootstrap/internal/event"
)

// History prints a row for each revision, and below them what keeps any from being rolled back to.
func (p *Printer) History(history *event.History) {
	if p.JSON {
		p.Document(event.History{Addons: append([]*event.AddonHistory{}, history.Addons...)})
		return
	}
	var rows [][]string
	var remarks []string
	for _, addon := range history.Addons {
		if addon.Note != "" {
			remarks = append(remarks, addon.Addon+": "+addon.Note)
		}
		for _, r := range addon.Revisions {
			changes := counts(&event.Outcome{Counts: r.Counts})
			if r.RollbackTo > 0 {
				changes = strings.TrimSuffix(fmt.Sprintf("back to revision %d: %s", r.RollbackTo, changes), ": ")
			}
			rows = append(rows, []string{addon.Addon, strconv.Itoa(r.Revision), timestamp(r.Time), r.User, shortCommit(r), r.Version, string(r.State), changes})
			if r.Problem != "" {
				remarks = append(remarks, fmt.Sprintf("%s, revision %d: %s", addon.Addon, r.Revision, r.Problem))
			}
		}
	}
	p.listing([]string{"ADDON", "REVISION", "TIME", "USER", "COMMIT", "VERSION", "STATE", "CHANGES"}, rows, remarks)
}

// Inventory prints a row for each addon of each config, and below them what is wrong with any record.
func (p *Printer) Inventory(inventory *event.Inventory) {
	if p.JSON {
		p.Document(inventory)
		return
	}
	var rows [][]string
	var remarks []string
	for _, a := range inventory.Addons {
		revision := ""
		if a.Revision > 0 {
			revision = strconv.Itoa(a.Revision)
		}
		rows = append(rows, []string{a.Name, a.StateNamespace, a.Addon, a.Version, strconv.Itoa(a.Objects), revision, string(a.State), timestamp(a.Changed)})
		if a.Problem != "" {
			remarks = append(remarks, fmt.Sprintf("%s of %s: %s", a.Addon, a.Name, a.Problem))
		}
	}
	p.listing([]string{"NAME", "STATE-NAMESPACE", "ADDON", "VERSION", "OBJECTS", "REVISION", "STATE", "CHANGED"}, rows, remarks)
}

// listing prints a table of what the cluster has stored, and remarks on it. Anyone who may write a Secret can choose that text,
// so each cell and remark is kept to one line, where it can't pass for a row. An empty cell has a dash, for tools that count columns.
func (p *Printer) listing(heading []string, rows [][]string, remarks []string) {
	if len(rows)+len(remarks) == 0 {
		p.err.line(plain, "found no installed addon")
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
	}
	if len(rows) > 0 {
		p.Table(append([][]string{heading}, rows...))
	}
	if len(rows) > 0 && len(remarks) > 0 {
		p.Result("")
	}
	for _, remark := range remarks {
		p.out.paragraph(yellow, "", oneLine(remark))
	}
}

// timestamp gives a time in UTC, as Kubernetes does, or "" for none.
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// shortCommit abbreviates a revision's commit as `git describe --always --dirty` does.
func shortCommit(r event.Revision) string {
	if r.Dirty {
		return fmt.Sprintf("%.7s-dirty", r.Commit)
	}
	return fmt.Sprintf("%.7s", r.Commit)
}
