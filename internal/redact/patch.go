package redact

import (
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

// IsDataField reports whether a field of a Secret is data or stringData, or a likely misspelling of one.
func IsDataField(name string) bool {
	name = strings.ToLower(name)
	return name != "metadata" && (strings.Contains(name, "data") || strings.HasPrefix(name, "string"))
}

// LearnPatch learns the credentials in a patch, and all that it writes into a Secret. in is the key whose text the
// patch changes, or "" if it changes the object.
func (r *Redactor) LearnPatch(patch manifest.Patch, in string) {
	r.LearnSettings(patch.Body)
	// A target with no kind mostly means another kind. If it does match a Secret, that is learned once it is patched.
	if patch.Target.Kind == nil || !patch.Target.Kind.MatchString(manifest.Secret.Kind) {
		return
	}
	learn := func(path []string, value any) {
		if in != "" {
			r.Learn(scalarsOf(value)...)
			return
		}
		for _, key := range slices.Backward(path) {
			value = map[string]any{key: value}
		}
		fields, _ := value.(map[string]any)
		for name, content := range fields {
			if name == "stringData" {
				r.LearnSecret(map[string]any{name: content})
			} else if IsDataField(name) {
				r.LearnSecret(map[string]any{"data": content, "stringData": content}) // It may or may not be in base64.
			}
		}
	}
	operations, isList := patch.Body.([]any)
	if !isList {
		learn(nil, patch.Body)
	}
	for _, operation := range operations {
		fields, _ := operation.(map[string]any)
		learn(strings.FieldsFunc(manifest.Text(fields, "path"), func(c rune) bool { return c == '/' }), fields["value"])
	}
}
