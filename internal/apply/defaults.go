package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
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

// clearStaleDefaults sends the patch of staleDefaultsPatch, and reports whether that has removed the reason for the rejection.
// If it has not, the rejection stands, and the next run tries again.
func (a *Applier) clearStaleDefaults(ctx context.Context, resource *kube.Resource, body, live *unstructured.Unstructured, rejection error) (bool, error) {
	patch := staleDefaultsPatch(body, live, rejection)
	if patch == nil {
		return false, nil
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return false, err
	}
	_, err = resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: a.Owner.Manager()})
	if kube.IsPermanent(err) {
		return false, nil
	}
	return err == nil, err
}

// mergeOwnUpdate moves the fields that our plain patches came to own into our apply's managedFields entry.
// Left in an Update entry, they could never be removed by an apply again.
func (a *Applier) mergeOwnUpdate(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	updated := slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == a.Owner.Manager() && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
	if !updated || resource.Kind.GroupKind() == manifest.Namespace {
		return live, nil
	}
	return a.moveFields(ctx, resource, live, sets.New(a.Owner.Manager()))
}
