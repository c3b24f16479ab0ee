package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
)

// staleDefaultsPatch gives a merge patch for a manifest that clashes with a default which the server filled in earlier,
// as a Deployment's rollingUpdate clashes with a new `type: Recreate`. No manager owns a default, so no apply removes it.
func staleDefaultsPatch(body, live *unstructured.Unstructured, rejection error) map[string]any {
	causes := kube.Causes(rejection)
	if !apierrors.IsInvalid(rejection) || len(causes) == 0 || ImmutableField(rejection) != "" {
		return nil
	}
	patch := map[string]any{}
	for _, cause := range causes {
		path := strings.Split(cause.Field, ".")
		parent := path[:len(path)-1]
		_, declared, _ := unstructured.NestedFieldNoCopy(body.Object, path...)
		_, present, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		if declared || !present || len(parent) == 0 || path[0] != "spec" {
			return nil
		}
		// The server would fill the default in again, unless its reason changes in the same write.
		for key, value := range manifest.Map(body.Object, parent...) {
			if _, isText := value.(string); isText {
				_ = unstructured.SetNestedField(patch, value, append(slices.Clone(parent), key)...) // The path holds only maps.
			}
		}
		_ = unstructured.SetNestedField(patch, nil, path...)
	}
	return patch
}

// emptiedMapsPatch gives a merge patch for a manifest that empties a mapping of a custom object. An apply that
// removes a mapping's last key leaves null in its place, which the object's schema then refuses.
func (w writer) emptiedMapsPatch(body, live *unstructured.Unstructured, rejection error) map[string]any {
	if !apierrors.IsInvalid(rejection) || !strings.Contains(rejection.Error(), `must be of type object: "null"`) {
		return nil
	}
	held, emptied := payload.HoldingsOf(live, w.manager), live.DeepCopy()
	for _, path := range managed.Paths(held.Own) {
		depth := managed.Depth(body.Object, path)
		if parent, _ := managed.Lookup(body.Object, path[:depth]); depth < len(path) && managed.IsEmpty(parent) && !managed.Reaches(held.Others, path[:depth+1]) {
			managed.Remove(emptied.Object, path[:depth+1])
		}
	}
	var patch map[string]any
	if data, err := mergePatch(live, emptied); err != nil || json.Unmarshal(data, &patch) != nil || len(patch) == 0 {
		return nil
	}
	return patch
}

// clearingPatch gives a merge patch after which the server would accept the apply that it has rejected, or nil.
func (w writer) clearingPatch(body, live *unstructured.Unstructured, rejection error) map[string]any {
	if patch := w.emptiedMapsPatch(body, live, rejection); patch != nil {
		return patch
	}
	return staleDefaultsPatch(body, live, rejection)
}

// clearTheWay sends the clearingPatch, and reports whether that has removed the reason for the rejection.
// If it has not, the rejection stands, and the next run tries again.
func (w writer) clearTheWay(ctx context.Context, body, live *unstructured.Unstructured, rejection error) (bool, error) {
	patch := w.clearingPatch(body, live, rejection)
	if patch == nil {
		return false, nil
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return false, err
	}
	_, err = w.resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: w.patchManager})
	if kube.IsPermanent(err) {
		return false, nil
	}
	return err == nil, err
}
