package manifest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Ignore is an entry of an addon's `ignore`: fields that are set when an object is created, and left to others from then on.
type Ignore struct {
	Target Target
	Paths  []FieldPath
}

// FieldPath picks fields of an object. Each step is a mapping's key or, in a list, an index or KEY=VALUE. The step * picks all.
type FieldPath []string

var (
	// pathStep matches no part of JSONPath or jq, which would otherwise pass for a key that no object has.
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]{}$|\s]+)|\[([^\[\]?][^\[\]]*)\])`)
	// quotedStep matches a key, or the value of KEY=VALUE, in quotes.
	quotedStep = regexp.MustCompile(`^([^="']+=)?(?:"(.*)"|'(.*)')$`)
)

// ParseFieldPath reads a path as `plan` prints it, such as webhooks[name=a.example.com].rules, or a JSON pointer, such as /webhooks/0/rules.
func ParseFieldPath(text string) (FieldPath, error) {
	var path FieldPath
	if pointer, isPointer := strings.CutPrefix(text, "/"); isPointer {
		for step := range strings.SplitSeq(pointer, "/") {
			path = append(path, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
	} else {
		for rest := "." + strings.TrimPrefix(text, "."); rest != ""; {
			match := pathStep.FindStringSubmatch(rest)
			if match == nil {
				return nil, fmt.Errorf("%q is not a path such as spec.replicas, webhooks[*].rules or /webhooks/0/rules", text)
			}
			path, rest = append(path, match[1]+quotedStep.ReplaceAllString(match[2], "$1$2$3")), rest[len(match[0]):]
		}
	}
	switch {
	case slices.Contains(path, ""):
		return nil, fmt.Errorf("%q has an empty step", text)
	case slices.Contains([]string{"*", "apiVersion", "kind"}, path[0]), path[0] == "metadata" && (len(path) == 1 || slices.Contains([]string{"*", "name", "namespace"}, path[1])):
		return nil, errors.New("a path can't cover an object's kind or name; `create_only` leaves a whole object alone")
	}
	return path, nil
}

// Copy gives the fields of to that the path picks the values that they have in from, and removes those that from lacks.
// It adds no field, and a list item that from lacks keeps the fields below it, as that item is being created.
// The two objects then share those values.
func (p FieldPath) Copy(from, to map[string]any) { p.copyBelow(from, to) }

// copyBelow is Copy for any container. It returns to, which for a list may be a new one.
func (p FieldPath) copyBelow(from, to any) any {
	if len(p) == 0 {
		return from
	}
	switch to := to.(type) {
	case map[string]any:
		source, _ := from.(map[string]any)
		for _, key := range slices.Collect(maps.Keys(to)) {
			if p[0] != key && p[0] != "*" {
				continue
			}
			if to[key] = p[1:].copyBelow(source[key], to[key]); to[key] == nil {
				delete(to, key)
			}
		}
	case []any:
		source, _ := from.([]any)
		items := make([]any, 0, len(to))
		for i, item := range to {
			if !p.picksItem(i, item) {
				items = append(items, item)
			} else if twin := p.twinOf(i, item, source); twin != nil {
				items = append(items, p[1:].copyBelow(twin, item))
			} else if len(p) > 1 {
				items = append(items, item)
			}
		}
		return items
	}
	return to
}

func (p FieldPath) picksItem(index int, item any) bool {
	key, value, byKey := strings.Cut(p[0], "=")
	fields, _ := item.(map[string]any)
	return p[0] == "*" || p[0] == strconv.Itoa(index) || (byKey && fields[key] != nil && fmt.Sprint(fields[key]) == value)
}

// twinOf finds an item in another state of its list: by the path's key, else by its name, else by its index. It gives nil if there is none.
func (p FieldPath) twinOf(index int, item any, list []any) any {
	step := FieldPath{strconv.Itoa(index)}
	if fields, _ := item.(map[string]any); strings.Contains(p[0], "=") {
		step = p
	} else if name := Text(fields, "name"); name != "" {
		step = FieldPath{"name=" + name}
	}
	for i, other := range list {
		if step.picksItem(i, other) {
			return other
		}
	}
	return nil
}
