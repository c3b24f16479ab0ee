package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/bootstrap/internal/event"
)

// Board is what the live view shows: a row for each addon, or for each cluster of a fleet.
type Board struct {
	glyphs  glyphs
	colored bool
	rows    []*row
}

// row is one addon's progress on the board.
type row struct {
	addon       string
	label       string
	done, total int
	removing    bool
	state       event.State // empty while the addon runs
	start, end  time.Time
	waits       []event.Event // in the order in which they were reported, which puts root causes first
}

// Update applies an event to its addon's row. A start event adds the row.
// A second one is that of the addon's rollback, whose row goes under that of the failed upgrade.
func (b *Board) Update(e event.Event, now time.Time) {
	if e.Cluster != "" {
		b.updateCluster(e, now)
		return
	}
	if e.Type == event.TypeStart {
		r, place := &row{addon: e.Addon, label: e.Addon, total: e.Total, start: now}, len(b.rows)
		if i := slices.IndexFunc(b.rows, func(r *row) bool { return r.addon == e.Addon }); i >= 0 {
			r.label, place = e.Addon+" (rollback)", i+1
		}
		b.rows = slices.Insert(b.rows, place, r)
		return
	}
	if r := b.runningRow(e.Addon); r != nil {
		r.update(e, now)
	}
}

// updateCluster applies an event to its cluster's row, which adds up all the addons there.
func (b *Board) updateCluster(e event.Event, now time.Time) {
	switch r := b.runningRow(e.Cluster); {
	case e.Type == event.TypeClusterStart:
		b.rows = append(b.rows, &row{addon: e.Cluster, label: e.Cluster, start: now})
	case r == nil:
	case e.Type == event.TypeStart:
		r.total += e.Total
	case e.Type == event.TypeAddon:
		r.waits = slices.DeleteFunc(r.waits, func(w event.Event) bool { return w.Addon == e.Addon })
	default:
		r.update(e, now)
	}
}

func (r *row) update(e event.Event, now time.Time) {
	wait := slices.IndexFunc(r.waits, func(w event.Event) bool { return w.Wait == e.Wait && w.Addon == e.Addon })
	switch {
	case e.Type == event.TypeObject:
		r.done++
		r.total = max(r.total, r.done) // Delete hooks are not counted beforehand.
		r.removing = r.removing || e.Result == event.Deleted || e.Result == event.Kept
	case e.Type == event.TypeWaiting && wait < 0:
		r.waits = append(r.waits, e)
	case e.Type == event.TypeWaiting:
		r.waits[wait] = e
	case e.Type == event.TypeWaited && wait >= 0:
		r.waits = slices.Delete(r.waits, wait, wait+1)
	case e.Type == event.TypeAddon, e.Type == event.TypeCluster:
		r.state, r.end, r.waits = e.State, now, nil
	}
}

// runningRow returns the addon's row, or nil if the addon has none or has ended.
func (b *Board) runningRow(addon string) *row {
	if i := slices.IndexFunc(b.rows, func(r *row) bool { return r.addon == addon && r.state == "" }); i >= 0 {
		return b.rows[i]
	}
	return nil
}

// status returns the word for the row's status column.
func (r *row) status() string {
	switch {
	case r.state != "":
		return string(r.state)
	case len(r.waits) > 0 || r.done >= r.total:
		return "waiting"
	case r.removing:
		return "removing"
	}
	return "working"
}

// firstWait describes the row's first wait and its reason. Both are empty if the addon waits for nothing.
func (r *row) firstWait() (what, why string) {
	if len(r.waits) == 0 {
		return "", ""
	}
	what = "for " + r.waits[0].Wait
	if more := len(r.waits) - 1; more > 0 {
		what += fmt.Sprintf(" (+%d)", more)
	}
	return oneLine(what), oneLine(r.waits[0].Reason)
}

// oneLine makes text printable, and collapses its white space and line ends into single spaces.
func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// Draw returns the board's lines for a window of the given size. If they don't fit, it drops the reasons of waits
// first, and then rows: those of addons that have succeeded first, and those of addons that have failed last.
func (b *Board) Draw(width, height int, now time.Time) []string {
	lines := b.drawRows(b.rows, width, now, true)
	if len(lines) > height {
		lines = b.drawRows(b.rows, width, now, false)
	}
	if len(lines) > height {
		rank := map[color]int{red: 0, yellow: 1, green: 2}
		urgent := slices.SortedStableFunc(slices.Values(b.rows), func(x, y *row) int { return rank[stateColor(x.state)] - rank[stateColor(y.state)] })
		shown, hidden := urgent[:max(height-1, 0)], urgent[max(height-1, 0):]
		running := len(slices.DeleteFunc(slices.Clone(hidden), func(r *row) bool { return r.state != "" }))
		lines = append(b.drawRows(shown, width, now, false), fmt.Sprintf("  and %d more, %d running", len(hidden), running))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.TrimRight(line, " "), width, b.glyphs.ellipsis)
	}
	return lines
}

const (
	barWidth = 12
	// A progress bar needs a window of this width, and a wider one if a wait has to fit on the same line.
	minWidthForBar, minWidthForBarAndWait = 56, 100
	// FrameTime is how long the spinner shows each frame.
	FrameTime = 100 * time.Millisecond
)

// drawRows draws some of the board's rows, in columns that fit all of them. With reasons, a wait's reason goes on
// lines below its row, and so does a wait that doesn't fit beside the row.
func (b *Board) drawRows(rows []*row, width int, now time.Time, reasons bool) []string {
	nameWidth, statusWidth, digits := 0, len("removing"), 0
	for _, r := range b.rows {
		statusWidth = max(statusWidth, len(r.state))
		nameWidth, digits = max(nameWidth, min(len(r.label), width/3)), max(digits, len(fmt.Sprint(r.total)))
	}
	var lines []string
	for _, r := range rows {
		c, bar := stateColor(r.state), ""
		if r.state == "" && len(r.waits) == 0 {
			c = cyan
		}
		if width >= minWidthForBarAndWait || (reasons && width >= minWidthForBar) {
			filled := barWidth * r.done / max(r.total, 1)
			bar = b.paint(c, strings.Repeat(b.glyphs.done, filled)) + b.paint(faint, strings.Repeat(b.glyphs.toDo, barWidth-filled)) + " "
		}
		line := fmt.Sprintf("%s %-*s  %s %s%*d/%-*d %6s", b.paint(c, b.icon(r, now)), nameWidth, ansi.Truncate(oneLine(r.label), nameWidth, b.glyphs.ellipsis),
			b.paint(c, fmt.Sprintf("%-*s", statusWidth, r.status())), bar, digits, r.done, digits, r.total, elapsed(cmp.Or(r.end, now).Sub(r.start)))
		what, why := r.firstWait()
		if beside := line + "  " + what; !reasons || what == "" || ansi.StringWidth(beside) <= width {
			lines = append(lines, beside)
		} else {
			lines = append(append(lines, line), b.detailLines(plain, what, width)...)
		}
		if reasons && why != "" {
			lines = append(lines, b.detailLines(faint, why, width)...)
		}
	}
	return lines
}

// detailLines indents text to go under a row, on two lines at most. The second may be too long, and Draw truncates it.
func (b *Board) detailLines(c color, text string, width int) []string {
	const indent = "    "
	first, rest := cutRow(text, width-len(indent))
	if rest == "" {
		return []string{indent + b.paint(c, first)}
	}
	return []string{indent + b.paint(c, first), indent + b.paint(c, rest)}
}

// icon returns the glyph that starts a row: a spinner while the addon runs, and then a mark for its state.
func (b *Board) icon(r *row, now time.Time) string {
	switch c := stateColor(r.state); {
	case r.state == "":
		return b.glyphs.spinner[int(now.Sub(r.start)/FrameTime)%len(b.glyphs.spinner)]
	case c == green:
		return b.glyphs.good
	case c == red:
		return b.glyphs.bad
	}
	return b.glyphs.other
}

func (b *Board) paint(c color, text string) string { return stream{colored: b.colored}.paint(c, text) }

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
}
