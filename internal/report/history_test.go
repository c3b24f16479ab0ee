package report

import (
	"strings"
	"testing"
	"time"

	"example.com/bootstrap/internal/event"
)

func expectPrinted(t *testing.T, show func(*Printer), want string) {
	t.Helper()
	var out strings.Builder
	show(New(&out, &out, Options{}))
	expectLines(t, []string{out.String()}, want)
}

// hostile is text from the cluster that would clear the screen and forge a row.
const hostile = "a\x1b[2J\nb\t\u202ec"

var night = time.Date(2026, 3, 3, 0, 30, 0, 0, time.FixedZone("CET", 3600))

func TestHistoryHasARowForEachRevision(t *testing.T) {
	history := &event.History{Addons: []*event.AddonHistory{{Addon: "db", Note: "it has no revision yet"}, {Addon: "web", Revisions: []event.Revision{
		{Revision: 1, Time: night, User: "ci", Commit: "9f2c1ab0123", Version: "1.0", State: event.Ready, Counts: map[event.Result]int{event.Created: 2}},
		{Revision: 2, Time: night, User: hostile, Commit: "41d07e30123", Dirty: true, State: event.Failed, Problem: hostile},
		{Revision: 3, Time: night, Version: "1.0", State: event.Unfinished, RollbackTo: 1},
	}}}}
	expectPrinted(t, func(p *Printer) { p.History(history) }, `
ADDON  REVISION  TIME                  USER      COMMIT         VERSION  STATE       CHANGES
web    1         2026-03-02T23:30:00Z  ci        9f2c1ab        1.0      ready       2 created
web    2         2026-03-02T23:30:00Z  a[2J b c  41d07e3-dirty  -        failed      -
web    3         2026-03-02T23:30:00Z  -         -              1.0      unfinished  back to revision 1

db: it has no revision yet
web, revision 2: a[2J b c
`)
}

func TestInventoryHasARowForEachAddon(t *testing.T) {
	inventory := &event.Inventory{Addons: []event.InstalledAddon{
		{Name: "prod", StateNamespace: "ops", Addon: "db", Problem: hostile},
		{Name: "prod", StateNamespace: "ops", Addon: "web", Version: hostile, Objects: 4, Revision: 3, State: event.Ready, Changed: night},
	}}
	expectPrinted(t, func(p *Printer) { p.Inventory(inventory) }, `
NAME  STATE-NAMESPACE  ADDON  VERSION   OBJECTS  REVISION  STATE  CHANGED
prod  ops              db     -         0        -         -      -
prod  ops              web    a[2J b c  4        3         ready  2026-03-02T23:30:00Z

db of prod: a[2J b c
`)
	expectPrinted(t, func(p *Printer) { p.Inventory(&event.Inventory{}) }, "\nfound no installed addon\n")
}

func TestSummaryShowsEachFailureAndThenItsRollback(t *testing.T) {
	failures := func(message string) []event.Failure {
		return []event.Failure{{Message: message, Cause: event.Cause{Reason: "no such image"}}}
	}
	summary := &event.Summary{Addons: []*event.Outcome{
		{Addon: "db", Version: "2", State: event.Failed, Failures: failures("the new pod"),
			Rollback: &event.Outcome{Addon: "db", Version: "1", State: event.Failed, RollbackTo: 4, Failures: failures("the old pod")}},
		{Addon: "web", Version: "2", State: event.Failed, Failures: failures("the new pod"),
			Rollback: &event.Outcome{Addon: "web", Version: "1", State: event.Ready, RollbackTo: 1, Counts: map[event.Result]int{event.Configured: 1}}},
	}}
	expectPrinted(t, func(p *Printer) { p.Summary(summary) }, `
db                        2  failed  0.0s
db (back to revision 4)   1  failed  0.0s
web                       2  failed  0.0s
web (back to revision 1)  1  ready   0.0s  1 configured

db failed:
  the new pod
    no such image

the rollback of db to revision 4 failed:
  the old pod
    no such image

web failed:
  the new pod
    no such image

web was rolled back to revision 1, and is ready
`)
}
