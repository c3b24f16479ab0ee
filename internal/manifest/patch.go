package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Patch changes the objects that its target matches.
type Patch struct {
	Target Target
	// Body is a mapping for a strategic merge, or a list for a JSON patch.
	Body any
}

// quotedData matches the object content that the patch libraries quote in their errors. It is removed from
// messages, because it may be secret.
var quotedData = regexp.MustCompile(`(?s)map\[.*\]|\{".*\}`)

// Apply returns a patched copy of the object, or nil if the patch deletes the object. It does not check that the
// target matches.
func (p Patch) Apply(o *Object) (_ *Object, err error) {
	patched := *o
	patched.Unstructured = &unstructured.Unstructured{}
	if merge, isMerge := p.Body.(map[string]any); !isMerge {
		patched.Object, err = patchAsJSON(o.Object, p.Body, applyJSONPatch)
	} else if merge["$patch"] == "delete" {
		return nil, nil
	} else {
		patched.Object, err = applyMergePatch(o, merge)
	}
	if err == nil {
		err = patched.validate()
	}
	if err != nil {
		return nil, p.Target.Position.Errorf("cannot patch %s: %s", o.ID(), quotedData.ReplaceAllString(err.Error(), "..."))
	}
	return &patched, nil
}

// applyMergePatch returns the object's content with a strategic merge patch applied. A kind whose schema client-go
// lacks gets a JSON merge patch instead, which replaces lists whole.
func applyMergePatch(o *Object, merge map[string]any) (_ map[string]any, err error) {
	// As in kustomize, the kind and name in a patch only select the object, and never change it.
	merge = runtime.DeepCopyJSON(merge)
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		unstructured.RemoveNestedField(merge, path...)
	}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return patchAsJSON(o.Object, merge, jsonpatch.MergePatch)
	}
	defer func() {
		// The library compares merge keys with ==, which panics if a key is a map or a list.
		if recover() != nil {
			err = errors.New("a list entry's key is not a single value")
		}
	}()
	return strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(o.Object), merge, typed)
}

func applyJSONPatch(document, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, fmt.Errorf("a JSON patch is a list of {op, path, value}: %w", err)
	}
	return operations.Apply(document)
}

// patchAsJSON encodes content and patch as JSON, calls apply on them, and decodes the result.
func patchAsJSON(content map[string]any, patch any, apply func(document, patch []byte) ([]byte, error)) (map[string]any, error) {
	document, documentErr := json.Marshal(content)
	change, changeErr := json.Marshal(patch)
	if err := errors.Join(documentErr, changeErr); err != nil {
		return nil, err
	}
	document, err := apply(document, change)
	if err != nil {
		return nil, err
	}
	var patched map[string]any
	err = utiljson.Unmarshal(document, &patched)
	return patched, err
}
