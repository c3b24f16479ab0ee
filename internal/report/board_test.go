package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/bootstrap/internal/event"
)

var start = time.Unix(0, 0)

func boardAfter(events ...event.Event) *Board {
	b := &Board{glyphs: asciiGlyphs}
	for _, e := range events {
		b.Update(e, start)
	}
	return b
}

func started(addon string, total int) event.Event {
	return event.Event{Type: event.TypeStart, Addon: addon, Total: total}
}

func waiting(addon, what, why string) event.Event {
	return event.Event{Type: event.TypeWaiting, Addon: addon, Wait: what, Cause: event.Cause{Reason: why}}
}

func ended(addon string, state event.State) event.Event {
	return event.Event{Type: event.TypeAddon, Addon: addon, State: state}
}

func expectLines(t *testing.T, got []string, want string) {
	t.Helper()
	if text := "\n" + strings.Join(got, "\n"); text != want {
		t.Errorf("got%s\nwant%s", text, want)
	}
}

func TestRowShowsStateCountTimeAndTheFirstWaitThatGoesOn(t *testing.T) {
	b := boardAfter(started("db", 1), started("web", 4), ended("db", event.Ready),
		event.Event{Type: event.TypeObject, Addon: "web", Result: event.Created},
		waiting("web", "over", ""), waiting("web", "a pod", "old"), waiting("web", "more", ""), waiting("web", "a pod", "no\x1b[2J\nimage"),
		event.Event{Type: event.TypeWaited, Addon: "web", Wait: "over"})
	expectLines(t, b.Draw(80, 10, start.Add(62*time.Second)), `
+ db   ready    ............ 0/1   0.0s
| web  waiting  ###......... 1/4  1m02s  for a pod (+1)
    no[2J image`)
}

func TestRollbackGetsARowUnderItsFailedUpgrade(t *testing.T) {
	b := boardAfter(started("db", 2), started("web", 1), waiting("db", "a new pod", ""), ended("db", event.Failed), ended("web", event.Ready),
		started("db", 3), event.Event{Type: event.TypeObject, Addon: "db", Result: event.Configured}, waiting("db", "an old pod", ""))
	expectLines(t, b.Draw(80, 10, start), `
x db             failed   ............ 0/2   0.0s
| db (rollback)  waiting  ####........ 1/3   0.0s  for an old pod
+ web            ready    ............ 0/1   0.0s`)
}

func TestShortWindowKeepsFailedAndRunningAddons(t *testing.T) {
	b := boardAfter(started("a", 1), started("b", 1), started("c", 1), started("d", 1), started("e", 1), ended("a", event.Ready), ended("e", event.Failed))
	expectLines(t, b.Draw(40, 3, start), `
x e  failed   0/1   0.0s
| b  working  0/1   0.0s
  and 3 more, 2 running`)
}

func TestWaitWithNoRowToShowItGoesToTheScrollback(t *testing.T) {
	v := &liveView{running: map[string]bool{}}
	v.covers(started("web", 1))
	during := v.covers(waiting("web", "a pod", ""))
	v.covers(ended("web", event.Ready))
	if after := v.covers(waiting("web", "a removal", "")); !during || after {
		t.Errorf("the board covers a wait while its addon runs: %v, and afterwards: %v", during, after)
	}
}

func TestBoardFitsEveryWindow(t *testing.T) {
	b := &Board{glyphs: unicodeGlyphs, colored: true}
	for i := range 6 {
		name := fmt.Sprint(strings.Repeat("long-", i*2), i)
		b.Update(started(name, i*300), start)
		b.Update(waiting(name, strings.Repeat("名前", i*9), strings.Repeat("a reason ", i*9)), start)
	}
	for width := range 130 {
		for _, height := range []int{1, 2, 5, 6, 40} {
			lines := b.Draw(width, height, start)
			if len(lines) > height {
				t.Fatalf("%d lines in %dx%d", len(lines), width, height)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > width || strings.Contains(line, "\n") {
					t.Fatalf("%q does not fit in %dx%d", line, width, height)
				}
			}
		}
	}
}

func TestFoldKeepsNamesWholeAndLosesNothing(t *testing.T) {
	expectLines(t, fold("waiting for cert-manager-webhook to be ready", "  ", 26), "\nwaiting for\n  cert-manager-webhook to\n  be ready")
	const text = "  名前 of a-very-long-name\nand\ta second line"
	for width := -1; width < 30; width++ {
		if got := strings.Join(fold(text, "    ", width), ""); strings.Join(strings.Fields(got), "") != strings.Join(strings.Fields(text), "") {
			t.Errorf("at width %d it became %q", width, got)
		}
	}
}

func TestSummaryShowsWhereTheTimeWentAndTheNextSteps(t *testing.T) {
	var out strings.Builder
	New(&out, &out, Options{}).Summary(&event.Summary{Addons: []*event.Outcome{
		{Addon: "db", State: event.Ready, Seconds: 6, Counts: map[event.Result]int{event.Created: 2}, Message: "Connect with:\n  psql",
			Timings: event.Timings{Writing: 2, Readiness: 4, LongestWait: "Pod db/0 to be ready", LongestWaitSeconds: 4}},
		{Addon: "web", State: event.Ready, Seconds: 10, Counts: map[event.Result]int{event.Unchanged: 1}, Message: "Nothing new.",
			Timings: event.Timings{Needs: 6, Writing: 1, Readiness: 3, LongestWait: "addon db to be ready", LongestWaitSeconds: 6}},
	}})
	expectLines(t, []string{out.String()}, `
db     ready  6.0s   2 created
web    ready  10.0s  1 unchanged

db   ##########====================
web  ..............................#####===============
     0s                                           10.0s
     . needs  # gates and writes  = readiness
Longest wait: 4.0s in db, for Pod db/0 to be ready

db:
  Connect with:
    psql
`)
}
