// Package spelling suggests the word that a user probably meant, for error messages.
package spelling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the candidate with the smallest edit distance from word, or "" if none is close. A candidate is
// close if it is a few edits away, or if either word starts with the other and both have at least four letters. Of
// equally close candidates, the first in sorted order wins.
func Nearest(word string, candidates []string) string {
	best, bestDistance := "", 0
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		a, b := normalize(word), normalize(candidate)
		distance := smetrics.WagnerFischer(a, b, 1, 1, 1)
		near := distance <= max(2, len(a)/3) && distance < len(a)
		isPrefix := min(len(a), len(b)) >= 4 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		if (near || isPrefix) && (best == "" || distance < bestDistance) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Hint returns text to append to a message about an unknown word. It suggests the nearest candidate or, if none is
// close, lists them all.
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(candidates) == 0 {
		return ""
	}
	return "; choose from " + strings.Join(slices.Compact(slices.Sorted(slices.Values(candidates))), ", ")
}

var separators = strings.NewReplacer("_", "", "-", "")

// normalize removes letter case and separators, so that nodeSelector, node-selector and node_selector are equal.
func normalize(word string) string { return separators.Replace(strings.ToLower(word)) }
