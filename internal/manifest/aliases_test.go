package manifest

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyTextWithAnAnchorAndItsAliasIsParsedTwice(t *testing.T) {
	for text, want := range map[string]bool{
		"a: b": false, "run: a && rm *.tmp 2>&1": false, "[&a x, '*b']": false, "[&a-1_B x,*a-1_B]": true, "a: &a x\nb: *a": true,
	} {
		if got := mayHaveAlias([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestDecodeYAMLCountsAliasesInsideAliases(t *testing.T) {
	text := "[&a " + strings.Repeat("x", 1<<20) + ", &b [" + strings.Repeat("*a, ", 8) + "], " + strings.Repeat("*b, ", 8) + "]"
	if _, err := DecodeYAML([]byte(text)); !errors.Is(err, ErrAliasBytes) {
		t.Errorf("got %v", err)
	}
}
