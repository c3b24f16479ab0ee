package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	syntax "example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/manifest"
)

// JudgeField returns Ready if a path selects something in the object, and all that it selects has the wanted value.
// With no wanted value, any that is not empty will do. A status that is about an earlier generation doesn't count.
func JudgeField(u *unstructured.Unstructured, path syntax.Path, want string) Verdict {
	if observed := intField(u, "status", "observedGeneration"); isEarlier(observed, u) && strings.Contains(string(path), "status") {
		return Verdict{Pending, "its status is about an earlier version"}
	}
	values, err := path.Values(withoutEarlierConditions(u))
	wrong := slices.IndexFunc(values, func(value string) bool {
		if want == "" {
			return slices.Contains([]string{"", "[]", "{}"}, value)
		}
		return value != want
	})
	switch {
	case err == nil && len(values) == 0:
		return Verdict{Pending, fmt.Sprintf("it has no %s yet", path)}
	case err == nil && wrong < 0:
		return Verdict{State: Ready}
	case u.GroupVersionKind().GroupKind() == manifest.Secret: // Even the error may quote a value.
		return Verdict{Pending, fmt.Sprintf("%s is not as wanted", path)}
	case err != nil:
		return Verdict{Pending, fmt.Sprintf("%s: %v", path, err)}
	}
	return Verdict{Pending, fmt.Sprintf("%s is %q", path, values[wrong])}
}

// isEarlier reports whether an observedGeneration, which is 0 where it is not set, is before the object's generation.
func isEarlier(observed int64, u *unstructured.Unstructured) bool {
	return observed != 0 && observed < u.GetGeneration()
}

// withoutEarlierConditions returns an object's content without the conditions that are about an earlier generation.
func withoutEarlierConditions(u *unstructured.Unstructured) map[string]any {
	conditions, has := manifest.Map(u.Object, "status")["conditions"].([]any)
	if !has {
		return u.Object
	}
	content, status := maps.Clone(u.Object), maps.Clone(manifest.Map(u.Object, "status"))
	content["status"] = status
	status["conditions"] = slices.DeleteFunc(slices.Clone(conditions), func(item any) bool {
		fields, _ := item.(map[string]any)
		observed, _ := fields["observedGeneration"].(int64)
		return isEarlier(observed, u)
	})
	return content
}
