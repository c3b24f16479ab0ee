package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/health"
)

var start = time.Unix(0, 0)

func boardAfter(events ...engine.Event) *board {
	b := &board{glyphs: asciiGlyphs}
	for _, event := range events {
		b.take(event, start)
	}
	return b
}

func started(addon string, total int) engine.Event {
	return engine.Event{Type: engine.EventStart, Addon: addon, Total: total}
}

func waiting(addon, what, why string) engine.Event {
	return engine.Event{Type: engine.EventWaiting, Addon: addon, Wait: what, Cause: health.Cause{Reason: why}}
}

func ended(addon string, state engine.State) engine.Event {
	return engine.Event{Type: engine.EventAddon, Addon: addon, State: state}
}

func expectLines(t *testing.T, got []string, want string) {
	t.Helper()
	if text := "\n" + strings.Join(got, "\n"); text != want {
		t.Errorf("got%s\nwant%s", text, want)
	}
}

func TestRowShowsStateCountTimeAndTheFirstWaitThatGoesOn(t *testing.T) {
	b := boardAfter(started("db", 1), started("web", 4), ended("db", engine.Ready),
		engine.Event{Type: engine.EventObject, Addon: "web", Result: apply.Created},
		waiting("web", "over", ""), waiting("web", "a pod", "old"), waiting("web", "more", ""), waiting("web", "a pod", "no\x1b[2J\nimage"),
		engine.Event{Type: engine.EventWaited, Addon: "web", Wait: "over"})
	expectLines(t, b.draw(80, 10, start.Add(62*time.Second)), `
+ db   ready    ............ 0/1   0.0s
| web  waiting  ###......... 1/4  1m02s  for a pod (+1)
    no[2J image`)
}

func TestShortWindowKeepsFailedAndRunningAddons(t *testing.T) {
	b := boardAfter(started("a", 1), started("b", 1), started("c", 1), started("d", 1), started("e", 1), ended("a", engine.Ready), ended("e", engine.Failed))
	expectLines(t, b.draw(40, 3, start), `
x e  failed   0/1   0.0s
| b  working  0/1   0.0s
  and 3 more, 2 running`)
}

func TestWaitWithNoRowToShowItGoesToTheScrollback(t *testing.T) {
	v := &liveView{running: map[string]bool{}}
	v.covers(started("web", 1))
	during := v.covers(waiting("web", "a pod", ""))
	v.covers(ended("web", engine.Ready))
	if after := v.covers(waiting("web", "a removal", "")); !during || after {
		t.Errorf("the board covers a wait while its addon runs: %v, and afterwards: %v", during, after)
	}
}

func TestBoardFitsEveryWindow(t *testing.T) {
	b := &board{glyphs: unicodeGlyphs, colored: true}
	for i := range 6 {
		name := fmt.Sprint(strings.Repeat("long-", i*2), i)
		b.take(started(name, i*300), start)
		b.take(waiting(name, strings.Repeat("名前", i*9), strings.Repeat("a reason ", i*9)), start)
	}
	for width := range 130 {
		for _, height := range []int{1, 2, 5, 6, 40} {
			lines := b.draw(width, height, start)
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
	New(&out, &out, Options{}).Summary(&engine.Summary{Addons: []*engine.Outcome{
		{Addon: "db", State: engine.Ready, Seconds: 6, Counts: map[apply.Result]int{apply.Created: 2}, Message: "Connect with:\n  psql",
			Timings: engine.Timings{Writing: 2, Readiness: 4, LongestWait: "Pod db/0 to be ready", LongestWaitSeconds: 4}},
		{Addon: "web", State: engine.Ready, Seconds: 10, Counts: map[apply.Result]int{apply.Unchanged: 1}, Message: "Nothing new.",
			Timings: engine.Timings{Needs: 6, Writing: 1, Readiness: 3, LongestWait: "addon db to be ready", LongestWaitSeconds: 6}},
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
