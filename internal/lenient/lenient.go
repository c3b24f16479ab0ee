// Package lenient mends a manifest that server-side apply has rejected, but that a plain create would take. It works
// from the rejection, so a manifest that the server accepts is never changed.
package lenient

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The server gives most of these rejections only as text.
var (
	// The same complaints about the "typed live object" are not the manifest's fault.
	typedPatchErrors = regexp.MustCompile(`(?s)failed to create typed patch object \(.*?\): (.*)`)
	undeclaredField  = regexp.MustCompile(`(?m)^ *(\..*): field not declared in schema`)
	badKeyedList     = regexp.MustCompile(`(?m)^ *(\..*?): (?:duplicate entries for key|element \d+: associative list)`)
	strictErrors     = regexp.MustCompile(`strict decoding error: (.*)`)
	unknownField     = regexp.MustCompile(`unknown field (` + quoted + `)`)
	nullForType      = regexp.MustCompile(`in body must be of type [a-z,]+: "null"$`)
	scalarForString  = regexp.MustCompile(`expected string, got &value\.valueUnstructured\{Value:(-?\d|true|false)` +
		`|cannot unmarshal (number|bool) into Go .* of type (string|\[\]uint8)` +
		`|in body must be of type string: "(integer|number|boolean)"`)
)

// Mend returns a copy of object without what the rejection is about, and a warning for each thing changed, or nil if
// the rejection can't be mended. Fields that the kind doesn't have are dropped only if dropUnknown is set.
//
// The server doesn't report everything at once, so the copy may be rejected too. Every mend leaves fewer fields or
// fewer repeated entries, so a loop of sending and mending ends.
func Mend(object *unstructured.Unstructured, rejection error, dropUnknown bool) (mended *unstructured.Unstructured, warnings []string) {
	if rejection == nil {
		return nil, nil
	}
	var unknownPaths []string
	if dropUnknown {
		unknownPaths = unknownFields(rejection)
	}
	nullPaths, listPaths := nullFields(rejection), submatches(badKeyedList, typedPatchErrors, rejection)
	if len(unknownPaths)+len(nullPaths)+len(listPaths) == 0 {
		return nil, nil
	}

	mended = object.DeepCopy()
	// All fields are found before any changes, since a path with dots in its keys might then lead elsewhere.
	unknown := find(mended.Object, unknownPaths, func(any) bool { return true })
	nulls := find(mended.Object, nullPaths, func(value any) bool { return value == nil })
	lists := find(mended.Object, listPaths, func(value any) bool { _, isList := value.([]any); return isList })
	for _, f := range unknown {
		delete(f.parent, f.key)
		warnings = append(warnings, f.path+" is not a field of this kind, and is left out")
	}
	for _, f := range nulls {
		delete(f.parent, f.key)
		warnings = append(warnings, f.path+" is null, and is left out")
	}
	for _, f := range lists {
		warnings = append(warnings, mendList(object.GroupVersionKind().Group, f)...)
	}
	if len(warnings) == 0 {
		return nil, nil
	}
	return mended, warnings
}

// Advice gives the way out of a rejection that Mend did not cure, or "".
func Advice(rejection error) string {
	if rejection == nil {
		return ""
	}
	var advice []string
	if len(unknownFields(rejection)) > 0 {
		advice = append(advice, "check that field's spelling and indentation, or set `validate: warn` on the addon to drop unknown fields")
	}
	if scalarForString.MatchString(rejection.Error()) {
		advice = append(advice, `that field takes text, so quote the number or boolean: "1234", "true", or for a variable "${PIN}"`)
	}
	if len(submatches(badKeyedList, typedPatchErrors, rejection)) > 0 {
		advice = append(advice, "correct the manifest: each entry of that list needs a key of its own")
	}
	// Mend has dropped the manifest's own nulls. This one the server made, on removing all that we had put in a map or
	// list. Leaving the field out is no mend, since an empty selector and no selector mean opposite things.
	if slices.ContainsFunc(nullFields(rejection), func(path string) bool { return !strings.HasSuffix(path, "]") }) {
		advice = append(advice, "the server can't empty that field in one apply: leave it out for one run, then put it back")
	}
	return strings.Join(advice, "; ")
}

// unknownFields gives the paths of the fields that an apply or a strict create did not know.
func unknownFields(rejection error) []string {
	// A webhook may decode a part of the object, or decode it with types that are older than the schema.
	if strings.Contains(rejection.Error(), "denied the request") {
		return nil
	}
	paths := submatches(undeclaredField, typedPatchErrors, rejection)
	for _, text := range submatches(unknownField, strictErrors, rejection) {
		if path, err := strconv.Unquote(text); err == nil {
			paths = append(paths, "."+path)
		}
	}
	return paths
}

// nullFields gives the paths of a custom object's nulls that are neither nullable nor have a default.
// A create prunes those before it validates, and an apply does not.
func nullFields(rejection error) (paths []string) {
	status, ok := errors.AsType[*apierrors.StatusError](rejection)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if nullForType.MatchString(cause.Message) {
			paths = append(paths, "."+cause.Field)
		}
	}
	return paths
}

// submatches gives the distinct texts that pattern captures in the part of the rejection that section captures.
func submatches(pattern, section *regexp.Regexp, rejection error) (texts []string) {
	if part := section.FindStringSubmatch(rejection.Error()); part != nil {
		for _, match := range pattern.FindAllStringSubmatch(part[1], -1) {
			texts = append(texts, match[1])
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
