package markdown

import (
	"fmt"
	"strings"
)

// entry is one error, change or note.
type entry struct {
	// clusters and addon are its headings, which are not repeated while they stay the same.
	clusters, addon string
	head            line
	detail          []line
}

// section is a title and one code block.
type section struct {
	title, noun string
	// foldAbove is the most entries that it shows unfolded.
	foldAbove int
	entries   []entry
}

// tier is the sections that matter equally, and so share their room evenly.
type tier struct {
	sections []*section
	// minDetail and maxDetail bound the bytes for each entry's detail. Rather than go below the first, entries are left out.
	minDetail, maxDetail int
}

// layout is a tier as text.
type layout struct {
	text string
	// shown counts each section's entries, and cutLines the lines that those entries lack.
	shown    []int
	cutLines int
}

// fit writes the tiers in at most room bytes, and words what it left out. Once a tier is squeezed, those after it get no room.
func fit(room int, tiers []tier) (text string, omitted []string) {
	cutLines := 0
	for _, t := range tiers {
		l, isSqueezed := t.fit(room)
		text, room, cutLines = text+l.text, room-len(l.text), cutLines+l.cutLines
		if isSqueezed {
			room = 0
		}
		for i, s := range t.sections {
			if missing := len(s.entries) - l.shown[i]; missing > 0 {
				omitted = append(omitted, fmt.Sprintf("%d of %s", missing, count(len(s.entries), s.noun)))
			}
		}
	}
	if cutLines > 0 {
		omitted = append(omitted, count(cutLines, "line")+" of the entries below")
	}
	return text, omitted
}

// fit first shortens the longest details, and then the longest sections.
func (t tier) fit(room int) (_ layout, isSqueezed bool) {
	isWhole := func(detail int) bool {
		l := t.write(detail, room)
		for i, s := range t.sections {
			if l.shown[i] < len(s.entries) {
				return false
			}
		}
		return len(l.text) <= room
	}
	switch {
	case isWhole(t.maxDetail):
		return t.write(t.maxDetail, room), false
	case isWhole(t.minDetail):
		return t.write(largest(t.minDetail, t.maxDetail, isWhole), room), true
	}
	return t.write(t.minDetail, largest(0, room, func(each int) bool { return len(t.write(t.minDetail, each).text) <= room })), true
}

// largest bisects for a number below high that fits, given that low does. Unlike sort.Search it gives only a number
// that is known to fit, as a shortened text with its count may be longer than the whole one.
func largest(low, high int, fits func(int) bool) int {
	for high-low > 1 {
		if middle := (low + high) / 2; fits(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// write gives each entry's detail, and each section's entries, at most so many bytes.
func (t tier) write(detailBytes, sectionBytes int) (l layout) {
	for _, s := range t.sections {
		var block strings.Builder
		shown, previous := 0, entry{}
		for _, e := range s.entries {
			text, cutLines := e.write(previous, detailBytes)
			if block.Len()+len(text) > sectionBytes {
				break
			}
			block.WriteString(text)
			shown, previous, l.cutLines = shown+1, e, l.cutLines+cutLines
		}
		l.text, l.shown = l.text+s.frame(block.String(), shown), append(l.shown, shown)
	}
	return l
}

func (e entry) write(previous entry, detailBytes int) (_ string, cutLines int) {
	var text strings.Builder
	if e.clusters != previous.clusters {
		text.WriteString(line{headingSign, e.clusters}.format(maxLineBytes))
	}
	width := min(max(detailBytes, minLineBytes), maxLineBytes)
	if e.addon != "" && (e.addon != previous.addon || e.clusters != previous.clusters) {
		text.WriteString(line{remarkSign, e.addon}.format(width))
	}
	text.WriteString(e.head.format(width))
	for i, l := range e.detail {
		formatted := l.format(max(width/2, minLineBytes))
		if detailBytes -= len(formatted); detailBytes < 0 {
			cutLines = len(e.detail) - i
			text.WriteString(line{remarkSign, "  ... " + count(cutLines, "more line")}.format(width))
			break
		}
		text.WriteString(formatted)
	}
	return text.String(), cutLines
}

// frame puts the title and the fences around a block that shows so many of the section's entries.
func (s *section) frame(block string, shown int) string {
	if shown == 0 {
		return ""
	}
	title := fmt.Sprintf("%s (%d)", s.title, shown)
	if shown < len(s.entries) {
		title = fmt.Sprintf("%s (the first %d of %d)", s.title, shown, len(s.entries))
	}
	block = "```diff\n" + block + "```\n"
	if shown > s.foldAbove {
		// The blank lines end the HTML, or the block would not be read as code.
		return "\n<details><summary>" + title + "</summary>\n\n" + block + "\n</details>\n"
	}
	return "\n#### " + title + "\n\n" + block
}
