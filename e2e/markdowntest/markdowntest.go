// Package markdowntest reads a comment as a forge would, with a CommonMark parser and GitHub's extensions.
package markdowntest

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Mark is a word for tests to put in all text that must stay in code.
const Mark = "planted"

// Markup is text that would do something if it stood outside code.
var Markup = []string{
	"```", "````", "   ```", "~~~", "`", "``", strings.Repeat("`", 300), strings.Repeat("~", 300), "```suggestion",
	"</details>", "<details open>", "</summary>", "</code></pre>", "<!--", "-->", "<img src=planted.png>", "<b>planted</b>",
	"@planted", "@planted/team", "#123", "planted/repo#123", ":planted:", "/close",
	"[planted](https://planted.example)", "![planted](planted.png)", "https://planted.example", "[planted]: /planted", "[^planted]",
	"| planted | b |", "|---|---|", "# planted", "===", "- [ ] planted", "> planted", "**planted**", "$planted$", "&#64;planted", `\`,
}

// LineEnds is all that some reader takes for the end of a line.
var LineEnds = []string{"\n", "\n\n", "\r", "\r\n", "\v", "\f", "\u0085", "\u2028", "\u2029"}

// Comment is a parsed comment.
type Comment struct {
	// Prose is the text outside code blocks, and Code that inside. Unfolded is the part of Code that shows without a click.
	Prose, Code, Unfolded string
}

var (
	foldStart = regexp.MustCompile(`^<details><summary>([A-Za-z0-9 ()]+)</summary>\n$`)
	// plainProse leaves out the characters of mentions, references, links, emoji and HTML.
	plainProse = regexp.MustCompile(`^([A-Za-z0-9 \n.,()-]|:[ \n])*$`)
)

// Parse fails the test unless the comment fits on GitHub, closes all that it opens, and has only plain words outside its code blocks.
func Parse(t *testing.T, comment string) Comment {
	t.Helper()
	if units := len(utf16.Encode([]rune(comment))); len(comment) >= 65536 || units >= 65536 || !utf8.ValidString(comment) {
		t.Fatalf("the comment has %d bytes and %d UTF-16 units; valid UTF-8: %t", len(comment), units, utf8.ValidString(comment))
	}
	// goldmark ends lines only at \n, so it would not see what these do elsewhere.
	if at := strings.IndexAny(comment, "\r\v\f\u0085\u2028\u2029\x00\x1b\u202e"); at >= 0 {
		t.Fatalf("the comment has a control character: %.40q", comment[at:])
	}
	// A block that is left open would swallow this line.
	const footer = "The footer"
	source := []byte(comment + "\n" + footer + "\n")
	var prose, code, unfolded strings.Builder
	isFolded := false
	document := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The function returns no error.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Document, *ast.Heading, *ast.Paragraph, *ast.TextBlock, *ast.List, *ast.ListItem, *ast.Emphasis, *ast.CodeSpan:
		case *ast.Text:
			prose.WriteString(string(node.Segment.Value(source)) + "\n")
		case *ast.FencedCodeBlock:
			if code.Write(node.Lines().Value(source)); !isFolded {
				unfolded.Write(node.Lines().Value(source))
			}
		case *ast.HTMLBlock:
			html := string(node.Lines().Value(source))
			if match := foldStart.FindStringSubmatch(html); match != nil && !isFolded {
				prose.WriteString(match[1] + "\n")
			} else if html != "</details>\n" || !isFolded {
				t.Fatalf("the comment has the HTML %q", html)
			}
			isFolded = !isFolded
		default:
			t.Fatalf("the comment has a %s:\n%s", node.Kind(), comment)
		}
		return ast.WalkContinue, nil
	})
	// The parser cuts text into pieces wherever a link might start.
	words := strings.Join(strings.Fields(prose.String()), " ")
	if isFolded || !strings.HasSuffix(words, footer) {
		t.Fatalf("the comment leaves a block open:\n%s", comment)
	}
	if strings.Contains(words, Mark) || !plainProse.MatchString(words) {
		t.Fatalf("the comment has foreign text outside code:\n%s", words)
	}
	return Comment{Prose: words, Code: code.String(), Unfolded: unfolded.String()}
}
