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

// Board is what the live view shows: a row for each addon.
type Board struct {
	glyphs  glyphs
	colored bool
	rows    []*row
}

type row struct {
	addon       string
	done, total int
	removing    bool
	state       event.State // empty while it runs
	start, end  time.Time
	waits       []event.Event // in the order told, which puts root causes first
}

// Update takes an event into the rows.
func (b *Board) Update(e event.Event, now time.Time) {
	if e.Type == event.TypeStart {
		b.rows = append(b.rows, &row{addon: e.Addon, total: e.Total, start: now})
		return
	}
	r := b.running(e.Addon)
	if r == nil {
		return
	}
	wait := slices.IndexFunc(r.waits, func(w event.Event) bool { return w.Wait == e.Wait })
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
	case e.Type == event.TypeAddon:
		r.state, r.end, r.waits = e.State, now, nil
	}
}

// running finds the row of an addon that has not ended, or gives nil.
func (b *Board) running(addon string) *row {
	if i := slices.IndexFunc(b.rows, func(r *row) bool { return r.addon == addon && r.state == "" }); i >= 0 {
		return b.rows[i]
	}
	return nil
}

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

func (r *row) wait() (what, why string) {
	if len(r.waits) == 0 {
		return "", ""
	}
	what = "for " + r.waits[0].Wait
	if more := len(r.waits) - 1; more > 0 {
		what += fmt.Sprintf(" (+%d)", more)
	}
	return oneLine(what), oneLine(r.waits[0].Reason)
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// Draw fits the board into a window. As room runs out it drops the reasons, then the addons that are done, then the last.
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
	// The least widths with room for a bar, and for both a bar and a wait beside it.
	roomForBar, roomForBoth = 56, 100
	// FrameTime is how long the spinner shows each frame.
	FrameTime = 100 * time.Millisecond
)

func (b *Board) drawRows(rows []*row, width int, now time.Time, reasons bool) []string {
	nameWidth, digits := 0, 0
	for _, r := range b.rows {
		nameWidth, digits = max(nameWidth, min(len(r.addon), width/3)), max(digits, len(fmt.Sprint(r.total)))
	}
	var lines []string
	for _, r := range rows {
		c, bar := stateColor(r.state), ""
		if r.state == "" && len(r.waits) == 0 {
			c = cyan
		}
		if width >= roomForBoth || (reasons && width >= roomForBar) {
			filled := barWidth * r.done / max(r.total, 1)
			bar = b.paint(c, strings.Repeat(b.glyphs.done, filled)) + b.paint(faint, strings.Repeat(b.glyphs.toDo, barWidth-filled)) + " "
		}
		line := fmt.Sprintf("%s %-*s  %s %s%*d/%-*d %6s", b.paint(c, b.sign(r, now)), nameWidth, ansi.Truncate(oneLine(r.addon), nameWidth, b.glyphs.ellipsis),
			b.paint(c, fmt.Sprintf("%-8s", r.status())), bar, digits, r.done, digits, r.total, elapsed(cmp.Or(r.end, now).Sub(r.start)))
		what, why := r.wait()
		if beside := line + "  " + what; !reasons || what == "" || ansi.StringWidth(beside) <= width {
			lines = append(lines, beside)
		} else {
			lines = append(append(lines, line), b.below(plain, what, width)...)
		}
		if reasons && why != "" {
			lines = append(lines, b.below(faint, why, width)...)
		}
	}
	return lines
}

// below sets text under a row, on two lines at most. The second is left for draw to cut.
func (b *Board) below(c color, text string, width int) []string {
	const indent = "    "
	first, rest := cutRow(text, width-len(indent))
	if rest == "" {
		return []string{indent + b.paint(c, first)}
	}
	return []string{indent + b.paint(c, first), indent + b.paint(c, rest)}
}

func (b *Board) sign(r *row, now time.Time) string {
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
