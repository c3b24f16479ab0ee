// Package spelling finds what a user probably meant.
package spelling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the candidate closest to word, or "" when none is close.
func Nearest(word string, candidates []string) string {
	best, bestDistance := "", 0
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		a, b := fold(word), fold(candidate)
		distance := smetrics.WagnerFischer(a, b, 1, 1, 1)
		near := distance <= max(2, len(a)/3) && distance < len(a)
		extends := min(len(a), len(b)) >= 4 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		if (near || extends) && (best == "" || distance < bestDistance) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Hint ends a message about an unknown word: with the nearest candidate, or else all of them.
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

// fold makes nodeSelector, node-selector and node_selector one word.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }
