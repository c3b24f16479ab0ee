package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/managed"
)

// Unmet lists the paths of the manifest's values that an object lacks. The object may have more, and an empty value asks for nothing.
func Unmet(declared, live *unstructured.Unstructured) []string {
	return unmet("", withoutServerFields(declared), withoutServerFields(live))
}

func unmet(path string, asked, stored any) (paths []string) {
	switch asked := asked.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(asked)) {
			paths = append(paths, unmet(managed.Child(path, key), asked[key], fields[key])...)
		}
	case []any:
		items, _ := stored.([]any)
		askedByName, storedByName := byName(asked), byName(items)
		for _, name := range slices.Sorted(maps.Keys(askedByName)) {
			if storedByName != nil {
				paths = append(paths, unmet(fmt.Sprintf("%s[name=%s]", path, name), askedByName[name], storedByName[name])...)
			}
		}
		isMissing := func(item any) bool {
			return item != nil && !slices.ContainsFunc(items, func(other any) bool { return len(unmet("", item, other)) == 0 })
		}
		if (askedByName == nil || storedByName == nil) && slices.ContainsFunc(asked, isMissing) {
			paths = append(paths, path)
		}
	default:
		// The server takes a 0 in most numbers for "unset", and gives the field its default.
		if !managed.IsEmpty(asked) && asked != int64(0) && !reflect.DeepEqual(asked, stored) && !isStoredAs(asked, stored) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isStoredAs reports whether the server may store one value as the other, though they differ:
// it leaves zero values out, and has one notation for each quantity, time and piece of base64.
func isStoredAs(asked, stored any) bool {
	if stored == nil {
		return managed.IsZero(asked)
	}
	text, storedText := fmt.Sprint(asked), fmt.Sprint(stored)
	if quantity, err := resource.ParseQuantity(text); err == nil {
		exact := quantity.String()
		quantity.RoundUp(resource.Milli)
		return slices.Contains([]string{text, exact, quantity.String()}, storedText)
	}
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		return instant.UTC().Format(time.RFC3339) == storedText
	}
	_, isText := asked.(string)
	return isText && !strings.Contains(text, " ") && strings.NewReplacer("\n", "", "\r", "").Replace(text) == storedText
}
