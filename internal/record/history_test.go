package record

import (
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/internal/event"
)

// parseHistory reads revisions such as 1a 2b- 3a<1: the number, a letter for the stack, - for a failure, and a rollback's target.
func parseHistory(text string) *History {
	h := &History{}
	for _, word := range strings.Fields(text) {
		r := Revision{Digest: word[1:2], Parts: []RevisionPart{{Name: word[:1]}}}
		r.Revision = event.Revision{Revision: int(word[0] - '0'), State: event.Ready}
		if strings.Contains(word, "-") {
			r.State = event.Failed
		}
		if _, target, isRollback := strings.Cut(word, "<"); isRollback {
			r.RollbackTo = int(target[0] - '0')
		}
		h.Revisions = append(h.Revisions, r)
	}
	return h
}

func numbersOf(h *History) (text string) {
	for _, r := range h.Revisions {
		text += fmt.Sprint(r.Number())
	}
	return text
}

func TestPrevious(t *testing.T) {
	for history, want := range map[string]int{
		"":                0,
		"1a":              0,
		"1a- 2b":          0,
		"1a 2b":           1,
		"1a 2b-":          1,
		"1a 2b- 3c- 4d":   1,
		"1a 2b 3a<1":      2,
		"1a 2b- 3a<1":     1,
		"1a 2b 3c 4a-<1":  1, // The rollback is tried again.
		"1a 2b- 3c 4b-<2": 3,
	} {
		if got := parseHistory(history).Previous(); got != want {
			t.Errorf("%q: got %d, want %d", history, got, want)
		}
	}
}

func TestOpen(t *testing.T) {
	for _, c := range []struct {
		history, digest string
		rollbackTo      int
		want            string
	}{
		{"", "a", 0, "1"},
		{"4a", "b", 0, "45"},
		{"1a 2b-", "b", 0, "12"},
		{"1a 2b-", "c", 0, "123"},
		{"1a 2b-", "a", 1, "123"},
		{"1a 2b 3a-<1", "a", 1, "123"},
		{"1a 2b-", "b", 2, "123"}, // A revision can't be a rollback to itself.
	} {
		h := parseHistory(c.history)
		h.Open(Revision{Digest: c.digest, Revision: event.Revision{State: event.Unfinished, RollbackTo: c.rollbackTo}})
		if got := numbersOf(h); got != c.want || h.Latest().State != event.Unfinished {
			t.Errorf("%+v: got %s, ending in %s", c, got, h.Latest().State)
		}
	}
}

func TestTrim(t *testing.T) {
	for _, c := range []struct {
		history       string
		limit         int
		want, garbage string
	}{
		{"1a 2b", 2, "12", ""},
		{"1a 2b 3c", 2, "23", "1"},
		{"1a 2b 3c", 1, "3", "12"},
		{"1a 2b- 3c-", 2, "13", "2"},
		{"1a 2b-", 1, "12", ""},
		{"1a 2b 3c 4a-<1", 3, "134", "2"},
	} {
		h := parseHistory(c.history)
		h.Limit = c.limit
		trimmed, garbage := h.Trim(), ""
		for _, part := range h.Garbage {
			garbage += part.Name
		}
		if got := numbersOf(h); got != c.want || garbage != c.garbage || trimmed != (garbage != "") {
			t.Errorf("%+v: got %s, the garbage %q and %t", c, got, garbage, trimmed)
		}
	}
}
