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

// The libraries quote the data around a fault, which may be secret.
var quotedData = regexp.MustCompile(`(?s)map\[.*\]|\{".*\}`)

// Apply returns the patched object, or nil if the patch deletes it.
func (p Patch) Apply(o *Object) (_ *Object, err error) {
	patched := *o
	patched.Unstructured = &unstructured.Unstructured{}
	if merge, isMerge := p.Body.(map[string]any); !isMerge {
		patched.Object, err = viaJSON(o.Object, p.Body, applyOperations)
	} else if merge["$patch"] == "delete" {
		return nil, nil
	} else {
		patched.Object, err = mergeInto(o, merge)
	}
	if err == nil {
		err = patched.check()
	}
	if err != nil {
		return nil, p.Target.Position.Errorf("cannot patch %s: %s", o.ID(), quotedData.ReplaceAllString(err.Error(), "..."))
	}
	return &patched, nil
}

func mergeInto(o *Object, merge map[string]any) (_ map[string]any, err error) {
	// As in kustomize, the identity in a patch only says what it is for.
	merge = runtime.DeepCopyJSON(merge)
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		unstructured.RemoveNestedField(merge, path...)
	}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return viaJSON(o.Object, merge, jsonpatch.MergePatch) // With no schema, a list is replaced whole.
	}
	defer func() {
		if recover() != nil { // The library compares merge keys with ==, whatever they are.
			err = errors.New("a list entry's key is not a single value")
		}
	}()
	return strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(o.Object), merge, typed)
}

func applyOperations(document, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, fmt.Errorf("a JSON patch is a list of {op, path, value}: %w", err)
	}
	return operations.Apply(document)
}

func viaJSON(content map[string]any, patch any, apply func(document, patch []byte) ([]byte, error)) (map[string]any, error) {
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
