package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/bootstrap/internal/event"
)

// minTimelineSeconds is the shortest run that gets a timeline, and the shortest wait that the timeline names.
const minTimelineSeconds = 1.0

// timeline shows where the time went. The addons all start together, so their bars share one axis.
func (s stream) timeline(outcomes []*event.Outcome) {
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o *event.Outcome) bool { return o.Timings == event.Timings{} })
	nameWidth, total, hasNeeds := 0, 0.0, false
	for _, o := range outcomes {
		nameWidth, total = max(nameWidth, len(o.Addon)), max(total, o.Seconds)
	}
	window := terminalWidth(s.Writer)
	width := min(cmp.Or(window, 80)-nameWidth-3, 50)
	if total < minTimelineSeconds || width < 16 {
		return
	}
	g := glyphsFor(s.Writer)
	column := func(seconds float64) int { return min(int(math.Round(seconds/total*float64(width))), width) }
	fmt.Fprintln(s)
	for _, o := range outcomes {
		began := min(column(o.Timings.Needs), width-1)
		written := max(column(o.Timings.Needs+o.Timings.Writing), began+1)
		hasNeeds = hasNeeds || began > 0
		fmt.Fprintf(s, "%-*s  %s%s\n", nameWidth, printable(o.Addon), s.paint(faint, strings.Repeat(g.needs, began)),
			s.paint(cyan, strings.Repeat(g.writing, written-began)+strings.Repeat(g.readiness, max(column(o.Seconds)-written, 0))))
	}
	s.line(faint, "%*s  0s%*.1fs", nameWidth, "", width-3, total)
	legend := g.writing + " gates and writes  " + g.readiness + " readiness"
	if hasNeeds {
		legend = g.needs + " needs  " + legend
	}
	s.line(faint, "%*s", nameWidth+2+min(utf8.RuneCountInString(legend), width), legend)

	// A wait for `needs` is never named as the longest, since it only reflects a wait of the needed addon.
	outcomes = slices.DeleteFunc(outcomes, func(o *event.Outcome) bool {
		return o.Timings.LongestWaitSeconds < minTimelineSeconds || strings.HasPrefix(o.Timings.LongestWait, "addon ")
	})
	if len(outcomes) > 0 {
		o := slices.MaxFunc(outcomes, func(a, b *event.Outcome) int {
			return cmp.Compare(a.Timings.LongestWaitSeconds, b.Timings.LongestWaitSeconds)
		})
		s.paragraph(plain, "", fmt.Sprintf("Longest wait: %.1fs in %s, for %s", o.Timings.LongestWaitSeconds, o.Addon, o.Timings.LongestWait))
	}
}
