package spelling

import (
	"slices"
	"testing"
)

func TestNearestSuggestsOnlyCloseWords(t *testing.T) {
	for name, c := range map[string]struct {
		word       string
		candidates []string
		want       string
	}{
		"a missing letter":                    {"namespce", []string{"needs", "namespace"}, "namespace"},
		"swapped letters":                     {"naem", []string{"name", "network"}, "name"},
		"case and separators are no edits":    {"A-B-C-D", []string{"a_b_c_d", "A-B-C-E"}, "a_b_c_d"},
		"the fewest edits win":                {"patchs", []string{"match", "patches"}, "patches"},
		"a tie goes to the first when sorted": {"cat", []string{"hat", "bat"}, "bat"},
		"a short word allows two edits":       {"abcdef", []string{"abcdxx"}, "abcdxx"},
		"a short word does not allow three":   {"abcdef", []string{"abcxxx"}, ""},
		"a long word allows a third of it":    {"abcdefghi", []string{"abcdefxxx"}, "abcdefxxx"},
		"a long word does not allow more":     {"abcdefghi", []string{"abcdexxxx"}, ""},
		"replacing every letter is not close": {"up", []string{"db"}, ""},
		"the start of a candidate":            {"cert", []string{"cert-manager"}, "cert-manager"},
		"a candidate with more added":         {"prometheus-operator", []string{"prometheus"}, "prometheus"},
		"a start of three letters":            {"cer", []string{"cert-manager"}, ""},
		"the end of a candidate":              {"manager", []string{"cert-manager"}, ""},
		"an empty word":                       {"", []string{"a"}, ""},
		"no candidates":                       {"name", nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Nearest(c.word, c.candidates); got != c.want {
				t.Errorf("Nearest(%q, %q) = %q, want %q", c.word, c.candidates, got, c.want)
			}
		})
	}
}

func TestHintSuggestsOneCandidateOrListsAll(t *testing.T) {
	for name, c := range map[string]struct {
		word       string
		candidates []string
		want       string
	}{
		"a close candidate":            {"plna", []string{"up", "plan"}, `; did you mean "plan"?`},
		"all, sorted, without repeats": {"install", []string{"up", "plan", "down", "up"}, "; choose from down, plan, up"},
		"no candidates":                {"install", nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			candidates := slices.Clone(c.candidates)
			if got := Hint(c.word, candidates); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if !slices.Equal(candidates, c.candidates) {
				t.Errorf("the caller's candidates were changed to %q", candidates)
			}
		})
	}
}
