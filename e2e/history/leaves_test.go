package history

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// leaves is an object as paths and their values in JSON, such as spec.ports[80].name and "http".
// An entry of a list is named by its key, so the order of entries is not in it.
type leaves map[string]string

// listKeys are the fields that identify an entry in the lists that histories use, the most specific first.
var listKeys = []string{"containerPort", "port", "name"}

// flatten takes an object as a manifest has it. It gives a Secret's stringData as the data that it stands for.
func flatten(manifest fields) leaves {
	var plain fields
	if err := json.Unmarshal([]byte(toJSON(manifest)), &plain); err != nil {
		panic(err)
	}
	flat := leaves{}
	walk("", plain, func(path string, value any) {
		if key, ok := strings.CutPrefix(path, "stringData."); ok {
			path, value = "data."+key, base64.StdEncoding.EncodeToString([]byte(value.(string)))
		}
		flat[path] = toJSON(value)
	}, func(string, []string) {})
	return flat
}

// walk visits each leaf, and each list with the keys of its entries. Any other list is a leaf.
func walk(path string, value any, leaf func(path string, value any), list func(path string, keys []string)) {
	switch value := value.(type) {
	case nil:
	case fields:
		for key, inner := range value {
			walk(strings.TrimPrefix(path+"."+key, "."), inner, leaf, list)
		}
	case []any:
		var keys []string
		for _, entry := range value {
			key := keyOf(entry)
			if key == "" {
				leaf(path, value)
				return
			}
			for slices.Contains(keys, key) {
				key += " again"
			}
			keys = append(keys, key)
			walk(path+"["+key+"]", entry, leaf, list)
		}
		list(path, keys)
	default:
		leaf(path, value)
	}
}

func keyOf(entry any) string {
	if entry, ok := entry.(fields); ok {
		for _, key := range listKeys {
			if value, ok := entry[key]; ok {
				return fmt.Sprint(value)
			}
		}
	}
	return ""
}

// differing lists the paths that only one side has, or that have another value on each.
func differing(a, b leaves) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(path string) bool { return a[path] == b[path] })
}

func (l leaves) has(path string) bool { return l[path] != "" }

func (l leaves) under(prefix string) leaves {
	found := leaves{}
	for path, value := range l {
		if strings.HasPrefix(path, prefix) {
			found[path] = value
		}
	}
	return found
}

// describe shows how two objects differ at the paths.
func describe(paths []string, from, to leaves) string {
	var text strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&text, "\n  %s: %s -> %s", path, orNothing(from[path]), orNothing(to[path]))
	}
	return text.String()
}

func orNothing(value string) string {
	if value == "" {
		return "nothing"
	}
	return value
}
