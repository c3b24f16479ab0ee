package yamltree

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func parse(text string) (*Reader, *yaml.Node) {
	r := &Reader{File: "f.yml"}
	return r, r.Parse([]byte(text))
}

// problems returns the reader's problems, one on each line.
func problems(r *Reader) string {
	if err := r.Err(); err != nil {
		return err.Error()
	}
	return ""
}

func asJSON(t *testing.T, r *Reader, node *yaml.Node) string {
	t.Helper()
	text, err := json.Marshal(r.Value(node))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestParseExpandsAliasesAndMergeKeys(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"an empty file":                   {"", "null"},
		"only comments":                   {"# a\n---\n# b\n", "null"},
		"empty documents around the one":  {"---\n---\na: 1\n---\n", `{"a":1}`},
		"a byte order mark":               {"\ufeffa: 1", `{"a":1}`},
		"UTF-16":                          {"\xff\xfea\x00:\x00 \x001\x00", `{"a":1}`},
		"aliases":                         {"[&s x, &l [*s], *l]", `["x",["x"],["x"]]`},
		"an alias as a key":               {"[&k a, {*k : 1}]", `["a",{"a":1}]`},
		"a merge":                         {"[&m {a: 1}, {<<: *m, b: 2}]", `[{"a":1},{"a":1,"b":2}]`},
		"an own key below the merge wins": {"{<<: {a: 1}, a: 2}", `{"a":2}`},
		"an own key above the merge wins": {"{a: 2, <<: {a: 1}}", `{"a":2}`},
		"the first of several merges":     {"{<<: [{a: 1}, {a: 2, b: 2}]}", `{"a":1,"b":2}`},
		"a merge inside a merge":          {"{<<: {<<: {a: 1}, b: 2}}", `{"a":1,"b":2}`},
		"a merge is not deep":             {"{<<: {a: {b: 1}}, a: {c: 2}}", `{"a":{"c":2}}`},
		"a quoted << is an ordinary key":  {`{"<<": {a: 1}}`, `{"\u003c\u003c":{"a":1}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r, root := parse(c.text)
			if root == nil {
				t.Fatal(r.Err())
			}
			if got := asJSON(t, r, root); got != c.want || r.Err() != nil {
				t.Errorf("got %s and %v, want %s", got, r.Err(), c.want)
			}
		})
	}
}

// Variables are expanded in place, so a node that two aliases shared would be expanded twice.
func TestEachAliasIsACopyWithTheAnchorsLine(t *testing.T) {
	_, root := parse("- &a [x]\n- *a\n")
	anchored, aliased := root.Content[0].Content[0], root.Content[1].Content[0]
	anchored.Value = "changed"
	if aliased.Value != "x" || aliased.Line != 1 {
		t.Errorf("the alias holds %q on line %d, want x on line 1", aliased.Value, aliased.Line)
	}
}

func TestParseReportsProblemsAndKeepsReading(t *testing.T) {
	for name, c := range map[string]struct{ text, wantProblems, wantValue string }{
		"a duplicate key": {"a: 1\nb: 2\na: 3", `f.yml:3: "a" is already set on line 1`, `{"a":1,"b":2}`},
		"every duplicate": {
			"a:\n  b: 1\n  'b': 2\n  b: 3",
			"f.yml:3: \"b\" is already set on line 2\nf.yml:4: \"b\" is already set on line 2", `{"a":{"b":1}}`,
		},
		"an anchor's duplicate, once": {"- &m {a: 1, a: 2}\n- *m", `f.yml:1: "a" is already set on line 1`, `[{"a":1},{"a":1}]`},
		"a merged scalar":             {"a: 1\n<<: x", "f.yml:2: only a mapping can be merged with <<", `{"a":1}`},
		"a scalar among merges":       {"<<:\n- {a: 1}\n- x", "f.yml:3: only a mapping can be merged with <<", `{"a":1}`},
		"an anchor's bad merge, once": {"- &m {<<: x}\n- *m", "f.yml:1: only a mapping can be merged with <<", `[{},{}]`},
		"a second document":           {"a: 1\n---\n\nb: 2", "f.yml:4: a second YAML document starts here; this file takes one", `{"a":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			r, root := parse(c.text)
			if got := problems(r); got != c.wantProblems || root == nil {
				t.Fatalf("got the tree %v and the problems\n%s\nwant\n%s", root, got, c.wantProblems)
			}
			if got := asJSON(t, r, root); got != c.wantValue {
				t.Errorf("read %s, want %s", got, c.wantValue)
			}
		})
	}
}

func TestParseReturnsNoTreeForAnUnreadableFile(t *testing.T) {
	for name, c := range map[string]struct{ text, wantStart, wantEnd string }{
		"bad syntax":                   {"a: 1\nb: c: d", "f.yml:2: invalid YAML", "in this context"},
		"bad syntax in a later part":   {"a: 1\n---\nb: c: d", "f.yml:3: invalid YAML", "in this context"},
		"a tab":                        {"a:\n\tb: 1", "f.yml:2: invalid YAML", "indent with spaces, not tabs, and put a value that starts with a symbol in quotes"},
		"a variable inside braces":     {"a: {b: ${C}}", "f.yml:1: invalid YAML", `a variable needs quotes: "${NAME}")`},
		"a variable inside brackets":   {"a: [${C}]", "f.yml:1: invalid YAML", `a variable needs quotes: "${NAME}")`},
		"a quoted variable is no hint": {"a: [\"${C}\"]\nb: c: d", "f.yml:2: invalid YAML", "in this context"},
		"an unknown alias is not quoted, as it may be a password": {
			"a: *hunter2", "f.yml:1: invalid YAML: an alias has no anchor; put a value", "that starts with * in quotes",
		},
		"binary data": {"a\x00", "f.yml: the file is binary", "save it as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			r, root := parse(c.text)
			if got := problems(r); root != nil || !strings.HasPrefix(got, c.wantStart) || !strings.HasSuffix(got, c.wantEnd) {
				t.Errorf("got the tree %v and %q, want none and %s...%s", root, got, c.wantStart, c.wantEnd)
			}
		})
	}
}

func TestParseLimitsDepthAndAliases(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	// Each *list expands to 1,000 nodes: the list and its 999 items.
	atAliasLimit := "- &one x\n- &list [" + strings.Repeat("x,", 999) + "]\n" + strings.Repeat("- *list\n", maxAliasNodes/1000)
	exponential := "- &a0 [x, x]\n"
	for i := 1; i <= 64; i++ {
		exponential += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for name, c := range map[string]struct {
		text    string
		refused bool
	}{
		"nesting at the limit":          {nested(maxDepth, "x"), false},
		"nesting over the limit":        {nested(maxDepth+1, "x"), true},
		"nesting through an alias":      {"- &a " + nested(maxDepth/2, "x") + "\n- " + nested(maxDepth/2, "*a"), true},
		"aliases at the limit":          {atAliasLimit, false},
		"aliases over the limit":        {atAliasLimit + "- *one\n", true},
		"aliases that double 64 times":  {exponential, true},
		"an alias that contains itself": {"&a [*a]", true},
		"a mapping that merges itself":  {"&a {<<: *a}", true},
	} {
		t.Run(name, func(t *testing.T) {
			want := ""
			if c.refused {
				want = "f.yml:1: the file nests deeper than 500 levels, or its aliases expand to more than 200000 values"
			}
			if r, root := parse(c.text); problems(r) != want || (root == nil) != c.refused {
				t.Errorf("got a tree: %t, and %q, want %q", root != nil, problems(r), want)
			}
		})
	}
}

func TestPairsYieldsOnlyAMappingsEntriesInOrder(t *testing.T) {
	for text, want := range map[string]string{"{b: 1, a: 2}": "b=1 a=2 ", "[a, b]": "", "a": "", "": "", "{unreadable": ""} {
		_, root := parse(text)
		got := ""
		for key, value := range Pairs(root) {
			got += key.Value + "=" + value.Value + " "
		}
		if got != want {
			t.Errorf("%q yields %q, want %q", text, got, want)
		}
	}
}
