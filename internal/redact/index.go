package redact

import (
	"slices"
	"strings"
)

const (
	// minLength is that of the shortest value to hide. Hiding a shorter one would garble the text, and show the value by where it garbles.
	minLength = 4
	// maxPiece bounds the work at each position of a text. A longer value is looked for in pieces.
	maxPiece = 4096
)

// index is a set of values that can grow at any time. The cost of a search depends on the text, and hardly on the number of values.
type index struct {
	values  map[string]struct{}
	starts  [1 << 16 / 64]uint64      // a bit for each pair of bytes that starts a value, which spares most positions a look at lengths
	lengths map[[minLength]byte][]int // of the values that start with these bytes
}

// match is a place in a text that holds a value, perhaps in an encoded form.
type match struct {
	start, end int
	value      string
}

func headOf(text string) [minLength]byte { return [minLength]byte{text[0], text[1], text[2], text[3]} }

func startBit(text string) (word int, bit uint64) {
	pair := int(text[0])<<8 | int(text[1])
	return pair / 64, 1 << (pair % 64)
}

func (x *index) has(value string) bool {
	_, found := x.values[value]
	return found
}

// add ignores a value that is too short or too commonplace to hide.
func (x *index) add(value string) {
	if len(value) < minLength || isCommonplace(value) {
		return
	}
	if x.values == nil {
		x.values, x.lengths = map[string]struct{}{}, map[[minLength]byte][]int{}
	}
	for start := 0; start < len(value); start += maxPiece {
		end := min(start+maxPiece, len(value))
		piece := value[max(0, end-maxPiece):end] // The last piece overlaps, so that it is not a short one.
		x.values[piece] = struct{}{}
		word, bit := startBit(piece)
		x.starts[word] |= bit
		if head := headOf(piece); !slices.Contains(x.lengths[head], len(piece)) {
			x.lengths[head] = append(x.lengths[head], len(piece))
		}
	}
}

// hasLonger reports whether text is the start of a value, and not all of it.
func (x *index) hasLonger(text string) bool {
	if !slices.ContainsFunc(x.lengths[headOf(text)], func(length int) bool { return length > len(text) }) {
		return false
	}
	for value := range x.values {
		if len(value) > len(text) && strings.HasPrefix(value, text) {
			return true
		}
	}
	return false
}

// filter says whether a match counts. It gets the decoded text in which the value stands plainly.
type filter func(text string, m match) bool

// findPlain lists the places where a value stands as it is.
func (x *index) findPlain(text string, counts filter) []match {
	var found []match
	for start := 0; start+minLength <= len(text); start++ {
		if word, bit := startBit(text[start:]); x.starts[word]&bit == 0 {
			continue
		}
		for _, length := range x.lengths[headOf(text[start:])] {
			end := start + length
			if end > len(text) || !x.has(text[start:end]) {
				continue
			}
			m := match{start, end, text[start:end]}
			isInWord := (start > 0 && isAlphanumeric(text[start-1])) || (end < len(text) && isAlphanumeric(text[end]))
			if (!isInWord || !isWord(m.value)) && counts(text, m) {
				found = append(found, m)
			}
		}
	}
	return found
}
