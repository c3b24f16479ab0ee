package images

import (
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/manifest"
)

// listIndex matches a step of a JSON pointer into a list, and captures what follows it.
var listIndex = regexp.MustCompile(`/(?:\d+|-)(/|$)`)

// MoveInEdit returns an edit with the images that it sets moved to repository, which may be "", and lists them as they then are.
func MoveInEdit(e manifest.Edit, repository string, declared []string) (_ manifest.Edit, found []string) {
	if e.CoversKind(manifest.Secret) {
		return e, nil
	}
	w := walker{declared, func(image string) string {
		found = append(found, In(repository, image))
		return In(repository, image)
	}}
	e.Body = runtime.DeepCopyJSONValue(e.Body)
	operations, isJSONPatch := e.Body.([]any)
	if !isJSONPatch {
		w.walk("", e.Body)
	}
	for _, item := range operations {
		// The value is put under the last two names of its path, which is all that the walker goes by.
		operation, _ := item.(map[string]any)
		pointer := manifest.Text(operation, "path")
		if _, hasValue := operation["value"]; !hasValue || strings.Contains(pointer, "/metadata/") {
			continue
		}
		parent, field := path.Split(listIndex.ReplaceAllString(pointer, "$1"))
		holder := map[string]any{field: operation["value"]}
		w.walk(path.Base(parent), holder)
		operation["value"] = holder[field]
	}
	return e, found
}
