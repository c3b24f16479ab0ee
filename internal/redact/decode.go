package redact

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// There are too many ways to escape a value to list its forms: each JSON encoder has its own, and they nest.
// So it is the text that is decoded, and searched again.

// maxDepth is how many layers of quoting, or of base64, a search sees through.
const maxDepth = 3

// find lists the places in text that hold a value in any encoding. They may overlap, and are in no order.
func (x *index) find(text string, counts filter) []match {
	if len(x.values) == 0 {
		return nil
	}
	return search{x, counts}.in(text, maxDepth)
}

// search is one call of find.
type search struct {
	*index
	counts filter
}

func (s search) in(text string, depth int) []match {
	found := s.findPlain(text, s.counts)
	if depth == 0 {
		return found
	}
	found = append(found, s.inBase64(text, depth)...)
	found = append(found, s.inByteLists(text)...)
	found = append(found, backslashes.search(text, func(decoded string) []match { return s.in(decoded, depth-1) })...)
	for _, e := range otherEscapings {
		found = append(found, e.search(text, func(decoded string) []match { return append(s.findPlain(decoded, s.counts), s.inBase64(decoded, 1)...) })...)
	}
	return found
}

// pattern is a regular expression whose matches start with one of a few characters. Trying it only at those
// is several times as fast as its own search, which counts when all of a stack's text is searched.
type pattern struct {
	starts   string
	anchored *regexp.Regexp
}

func newPattern(starts, expression string) pattern {
	return pattern{starts, regexp.MustCompile(`^(?:` + expression + `)`)}
}

// findAll gives the start and end of each match.
func (p pattern) findAll(text string) (found [][2]int) {
	for at := 0; ; {
		next := strings.IndexAny(text[at:], p.starts)
		if next < 0 {
			return found
		}
		at += next
		length := len(p.anchored.FindString(text[at:]))
		if length > 0 {
			found = append(found, [2]int{at, at + length})
		}
		at += max(length, 1)
	}
}

// replaceAll puts what change gives in the place of each match.
func (p pattern) replaceAll(text string, change func(string) string) string {
	var changed strings.Builder
	end := 0
	for _, at := range p.findAll(text) {
		changed.WriteString(text[end:at[0]] + change(text[at[0]:at[1]]))
		end = at[1]
	}
	return changed.String() + text[end:]
}

// escaping is a way to write some characters as sequences of others.
type escaping struct {
	sign     string // a text that lacks it has no sequence
	sequence pattern
	decode   func(sequence string) string
}

var (
	// backslashes covers JSON, Go, YAML's double quotes, and a shell's or regular expression's escaped punctuation.
	backslashes = escaping{`\`, newPattern(`\`, `\\(u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[0-3][0-7]{2}|[abfnrtv[:punct:] ])`), unescapeBackslash}

	otherEscapings = []escaping{
		{"%", newPattern("%", `%[[:xdigit:]]{2}`), unescapeURL},
		{"+", newPattern("%+", `%[[:xdigit:]]{2}|\+`), unescapeURL},
		{"&", newPattern("&", `&#?\w{2,8};`), html.UnescapeString},
		{"''", newPattern("'", `''`), func(string) string { return "'" }},
	}
)

func unescapeURL(sequence string) string {
	decoded, _ := url.QueryUnescape(sequence) // The pattern matches only valid ones.
	return decoded
}

func unescapeBackslash(sequence string) string {
	if high, low, isPair := strings.Cut(sequence[2:], `\u`); isPair {
		first, _ := strconv.ParseUint(high, 16, 16)
		second, _ := strconv.ParseUint(low, 16, 16)
		return string(utf16.DecodeRune(rune(first), rune(second)))
	}
	if decoded, err := strconv.Unquote(`"` + sequence + `"`); err == nil {
		return decoded
	}
	return sequence[1:]
}

// search decodes text, has find search that, and gives the matches at their places in text.
func (e escaping) search(text string, find func(decoded string) []match) []match {
	if !strings.Contains(text, e.sign) {
		return nil
	}
	sequences := e.sequence.findAll(text)
	if sequences == nil {
		return nil
	}
	var decoded []byte
	var origins []int // for each byte of decoded, where it starts in text
	end := 0
	copyUpTo := func(limit int) {
		for ; end < limit; end++ {
			decoded, origins = append(decoded, text[end]), append(origins, end)
		}
	}
	for _, sequence := range sequences {
		copyUpTo(sequence[0])
		for _, b := range []byte(e.decode(text[end:sequence[1]])) {
			decoded, origins = append(decoded, b), append(origins, end)
		}
		end = sequence[1]
	}
	copyUpTo(len(text))
	origins = append(origins, len(text))
	found := find(string(decoded))
	for i, m := range found {
		found[i].start, found[i].end = origins[m.start], origins[m.end]
	}
	return found
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// inBase64 finds the values in runs of base64 or hexadecimal digits. Each match covers its whole run, whose rest nobody could read.
func (s search) inBase64(text string, depth int) []match {
	var found []match
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && (isAlphanumeric(text[end]) || strings.IndexByte("+/-_", text[end]) >= 0); {
			end++
		}
		shortest := base64.RawStdEncoding.EncodedLen(minLength)
		if end-start < shortest {
			continue
		}
		run, padded := toStandardBase64.Replace(text[start:end]), len(text)-len(strings.TrimLeft(text[end:], "="))
		searchDecoded := func(decoded []byte) {
			below := 0
			if utf8.Valid(decoded) { // Most runs are ordinary words, which decode to noise.
				below = depth - 1
			}
			for _, m := range s.in(string(decoded), below) {
				found = append(found, match{start, padded, m.value})
			}
		}
		// The encoded part may start anywhere in the run, as after a slash or a prefix.
		for skip := 0; skip < 4 && len(run)-skip >= shortest; skip++ {
			decoded, _ := base64.RawStdEncoding.DecodeString(run[skip:]) // A stray last character is an error, but the rest is decoded.
			searchDecoded(decoded)
		}
		if decoded, err := hex.DecodeString(run); err == nil {
			searchDecoded(decoded)
		}
	}
	return found
}

// byteList matches a []byte as Go prints it with %v or %#v, which is how a webhook that is written in Go quotes a Secret's data.
var byteList = newPattern("[{", `\[\d{1,3}( \d{1,3}){3,}\]|\{0x[[:xdigit:]]{1,2}(, 0x[[:xdigit:]]{1,2}){3,}\}`)

func (s search) inByteLists(text string) []match {
	var found []match
	for _, list := range byteList.findAll(text) {
		var decoded []byte
		for number := range strings.FieldsSeq(strings.ReplaceAll(text[list[0]+1:list[1]-1], ",", "")) {
			b, _ := strconv.ParseUint(number, 0, 8) // What is not a byte gives noise, which matches nothing.
			decoded = append(decoded, byte(b))
		}
		for _, m := range s.findPlain(string(decoded), s.counts) {
			found = append(found, match{list[0], list[1], m.value})
		}
	}
	return found
}
