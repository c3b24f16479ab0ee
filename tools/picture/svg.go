package main

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	cellWidth, cellHeight = 7.8, 18
	margin, gap           = 14, 8
)

var (
	styleCode = regexp.MustCompile("\x1b\\[([0-9;]*)m")
	styles    = map[string]string{
		"1": `font-weight="bold"`, "2": `fill="#8b949e"`,
		"31": `fill="#ff7b72"`, "32": `fill="#56d364"`, "33": `fill="#e3b341"`, "36": `fill="#56c8d8"`,
	}
)

// draw stacks screens, each in a window of its own.
func draw(screens ...string) []byte {
	const width = columns*cellWidth + 2*margin
	var body bytes.Buffer
	top := 0
	for _, screen := range screens {
		lines := strings.Split(strings.TrimRight(screen, " \n"), "\n")
		height := len(lines)*cellHeight + 2*margin
		fmt.Fprintf(&body, "<rect y=\"%d\" width=\"%.0f\" height=\"%d\" rx=\"6\" fill=\"#161b22\"/>\n", top, width, height)
		style := "" // tmux carries it over the end of a line.
		for i, line := range lines {
			style = drawLine(&body, line, top+margin+i*cellHeight+13, style)
		}
		top += height + gap
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" xml:space="preserve" fill="#e6edf3" font-size="13" `+
		`font-family="Menlo,Consolas,'DejaVu Sans Mono',monospace">`+"\n%s</svg>\n", width, top-gap, &body)
}

// drawLine pins each run of text to its columns, whatever font the viewer has. It returns the style at its end.
func drawLine(body *bytes.Buffer, line string, y int, style string) string {
	codes, column := styleCode.FindAllStringSubmatch(line, -1), 0
	for i, text := range styleCode.Split(line, -1) {
		if shown := strings.TrimRight(text, " "); shown != "" {
			fmt.Fprintf(body, "<text x=\"%.1f\" y=\"%d\" textLength=\"%.1f\" %s>%s</text>\n",
				margin+float64(column)*cellWidth, y, float64(utf8.RuneCountInString(shown))*cellWidth, style, html.EscapeString(shown))
		}
		column += utf8.RuneCountInString(text)
		if i == len(codes) {
			break
		}
		for code := range strings.SplitSeq(codes[i][1], ";") {
			if next, known := styles[code]; known || code == "0" || (code == "39" && style != styles["1"] && style != styles["2"]) {
				style = next
			}
		}
	}
	return style
}
