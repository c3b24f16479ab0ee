package templating

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The names of the functions that Instrument adds calls of.
const (
	enterFunc      = "_enter"
	leaveFunc      = "_leave"
	stepFunc       = "_step"
	countFunc      = "_count"
	instrumentFunc = "_instrument"
)

// Instrument returns a template that prints the same as text, on the same lines, but reports its depth, its loops
// and their output to an Execution. name stands for the template in messages.
//
// It works on text because that is all that Helm's engine takes. The engine has no context and no limit on output,
// and a `tpl` that calls itself would overflow the stack, which ends the whole program.
func Instrument(name, text string) string {
	w := rewriter{blocks: []block{{name: name}}}
	for {
		before, a, after, found := cutAction(text)
		if !found {
			break
		}
		w.addText(before, a)
		w.addAction(a)
		text = after
	}
	w.out.WriteString(text)
	if w.blocks[0].entered {
		w.out.WriteString("{{" + leaveFunc + "}}")
	}
	return w.out.String()
}

// block is the file, or an action whose `end` has yet to come.
type block struct {
	keyword string // "" for the file
	name    string // set if the block is a template of its own
	entered bool   // the call of enterFunc is written
	repeats bool   // the block may be executed any number of times
}

// rewriter builds the result of Instrument.
type rewriter struct {
	out       strings.Builder
	blocks    []block
	uncounted int  // the bytes of plain text since the last call of stepFunc
	trimsNext bool // the last action ended in -}}
}

// addText adds the plain text that comes before an action.
func (w *rewriter) addText(text string, next action) {
	w.out.WriteString(text)
	if w.trimsNext {
		text = strings.TrimLeft(text, spaces)
	}
	if next.open != "{{" {
		text = strings.TrimRight(text, spaces)
	}
	if w.trimsNext = next.close != "}}"; w.blocks[len(w.blocks)-1].repeats {
		w.uncounted += len(text)
	}
}

var (
	keywords   = []string{"if", "else", "with", "range", "break", "continue", "define", "block", "template", "end"}
	assignment = regexp.MustCompile(`^\s*\$[\pL\pN_]*\s*:?=`)
)

// addAction adds an action, with the calls that belong before it and in it.
func (w *rewriter) addAction(a action) {
	if strings.HasPrefix(a.body, "/*") {
		w.out.WriteString(a.open + a.body + a.close)
		return
	}
	// A new action takes the old one's opening, so that it trims the same text.
	call := func(command string) { w.out.WriteString(a.open + command + "}}") }
	word, rest := a.firstWord()
	current, isKeyword := &w.blocks[len(w.blocks)-1], slices.Contains(keywords, word)
	// A template with no action stays as it is, since an empty one must not replace another of its name.
	isEmpty := current.name != "" && !current.entered && (word == "end" || word == "define")
	if current.name != "" && !current.entered && !isEmpty {
		call(enterFunc + " " + strconv.Quote(current.name))
		current.entered = true
	}
	endsRound := word == "continue" || (current.keyword == "range" && (word == "end" || word == "else"))
	if isKeyword && !isEmpty && (w.uncounted > 0 || endsRound) {
		call(fmt.Sprint(stepFunc, " ", w.uncounted))
	}
	if isKeyword {
		w.uncounted = 0
	} else if current.repeats && !assignment.MatchString(a.body) {
		a.close = " | " + countFunc + a.close
	}
	switch word {
	case "define", "block":
		name, _ := strconv.QuotedPrefix(strings.TrimLeft(rest, spaces))
		w.blocks = append(w.blocks, block{keyword: word, name: "the template " + name, repeats: true})
	case "if", "with", "range":
		w.blocks = append(w.blocks, block{keyword: word, repeats: current.repeats || word == "range"})
	case "end":
		if current.entered {
			call(leaveFunc)
		}
		w.blocks = w.blocks[:max(1, len(w.blocks)-1)]
	}
	w.out.WriteString(a.open + instrumentTplArguments(a.body) + a.close)
}

// token matches one token of an action, apart from the space between tokens.
var token = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|[()|=]|[^\s()|="'` + "`]+")

// instrumentTplArguments turns each `tpl TEXT` in the body of an action into `tpl (_instrument TEXT)`.
func instrumentTplArguments(body string) string {
	if !strings.Contains(body, "tpl") {
		return body
	}
	tokens := token.FindAllStringIndex(body, -1)
	for i, found := range tokens {
		if body[found[0]:found[1]] != "tpl" || i+1 == len(tokens) {
			continue
		}
		start := tokens[i+1][0]
		end := operandEnd(body, tokens[i+1:])
		return body[:start] + "(" + instrumentFunc + " " + instrumentTplArguments(body[start:end]) + ")" + instrumentTplArguments(body[end:])
	}
	return body
}

// operandEnd returns the offset in body at which the operand that starts with the first of tokens ends.
func operandEnd(body string, tokens [][]int) int {
	end, depth := tokens[0][0], 0
	for _, found := range tokens {
		text := body[found[0]:found[1]]
		if depth == 0 && (found[0] > end || text == ")" || text == "|") {
			break
		}
		switch end = found[1]; text {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return end
}
