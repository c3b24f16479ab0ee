package lenient

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const quoted = `"(?:[^"\\]|\\.)*"`

// itemSelector matches the [0] or [name="a"] at the start of a path.
var itemSelector = regexp.MustCompile(`^\[(?:` + quoted + `|[^\]"])*\]`)

// field is a key of a map somewhere in an object.
type field struct {
	parent map[string]any
	key    string
	path   string // with indexes for the items of lists, since their keys are values
	depth  int
}

// find gives the fields that the server's paths lead to and whose values fit, each once and in the order of their paths.
func find(object map[string]any, paths []string, fits func(value any) bool) (found []field) {
	for _, path := range paths {
		matches := slices.DeleteFunc(follow(object, path, field{}), func(f field) bool { return !fits(f.parent[f.key]) })
		// The server doesn't escape dots. Where there is both a key "a.b" and a field b in a, the key is the likely
		// mistake. If the field is one too, the next rejection says so.
		slices.SortFunc(matches, func(a, b field) int { return a.depth - b.depth })
		for _, f := range matches {
			if f.depth == matches[0].depth {
				found = append(found, f)
			}
		}
	}
	slices.SortFunc(found, func(a, b field) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(found, func(a, b field) bool { return a.path == b.path })
}

// follow gives every field that the rest of a path can mean, below the value that is at the given place.
// It enters all items of a list, whichever the path selects: they share a schema, so a fault in one is a fault in any.
func follow(value any, rest string, at field) (found []field) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			after, ok := strings.CutPrefix(rest, "."+key)
			if !ok {
				continue
			}
			next := field{parent: value, key: key, path: strings.TrimPrefix(at.path+"."+key, "."), depth: at.depth + 1}
			if after == "" {
				found = append(found, next)
			} else {
				found = append(found, follow(child, after, next)...)
			}
		}
	case []any:
		if selector := itemSelector.FindString(rest); selector != "" {
			for i, item := range value {
				found = append(found, follow(item, rest[len(selector):], field{path: fmt.Sprintf("%s[%d]", at.path, i), depth: at.depth + 1})...)
			}
		}
	}
	return found
}
