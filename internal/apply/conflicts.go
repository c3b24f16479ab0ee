package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// HoldsData reports whether deleting an object of the kind takes data with it.
func HoldsData(kind schema.GroupKind) bool {
	return kind == manifest.CRD || kind == manifest.Namespace || kind == manifest.Claim || kind == manifest.Volume
}

// defaultsPatch gives a merge patch for a manifest that clashes with a default which the server filled in earlier,
// as a Deployment's rollingUpdate clashes with a new `type: Recreate`. No manager owns a default, so no apply removes it.
func defaultsPatch(body, live *unstructured.Unstructured, rejection error) map[string]any {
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

// clearDefaults reports whether it has removed the reason for a rejection.
// If it has not, the rejection stands, and the next run tries again.
func (a *Applier) clearDefaults(ctx context.Context, resource *kube.Resource, body, live *unstructured.Unstructured, rejection error) (bool, error) {
	patch := defaultsPatch(body, live, rejection)
	if patch == nil {
		return false, nil
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return false, err
	}
	_, err = resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: a.Manager})
	if kube.IsPermanent(err) {
		return false, nil
	}
	return err == nil, err
}

// foldOwnUpdate merges what our patches came to own into our apply, or those fields could never be removed again.
func (a *Applier) foldOwnUpdate(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	updated := slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == a.Manager && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
	if !updated || resource.Kind.GroupKind() == manifest.Namespace {
		return live, nil
	}
	return a.migrate(ctx, resource, live, sets.New(a.Manager))
}

// Each kind has its own words for it.
var immutable = regexp.MustCompile(`(?i)immutable|may not change once set|cannot change roleRef|may not be changed|` +
	`updates to .* are forbidden|pod updates may not|cannot be (changed|modified|updated)|can not be less than previous`)

// ImmutableField names the field that an error says can't change, or gives "".
func ImmutableField(err error) string {
	if !apierrors.IsInvalid(err) || kube.IsDenial(err) {
		return ""
	}
	for _, cause := range kube.Causes(err) {
		if immutable.MatchString(cause.Message) {
			return cause.Field
		}
	}
	return ""
}

// CheckRecreate says whether the object may be deleted to change an immutable field, and could then be made anew.
func (a *Applier) CheckRecreate(ctx context.Context, resource *kube.Resource, d *Desired, live *unstructured.Unstructured, field string) error {
	kind := resource.Kind.GroupKind()
	refusal := &kube.PermanentError{Field: field, Message: field + " can't be changed on an existing " + kind.Kind}
	switch {
	case HoldsData(kind):
		refusal.Advice = "undo the change; bootstrap never recreates a " + kind.Kind + ", as that would lose data"
		return refusal
	case a.Owner == "" && kind != manifest.Job:
		refusal.Advice = "undo the change, or delete the object first"
		return refusal
	case a.Owner != "" && !d.Recreate && (kind != manifest.Job || !a.Claims(d, live)):
		refusal.Advice = fmt.Sprintf("undo the change, or let the addon delete and recreate it: `recreate: [{kind: %s, name: %s}]`", kind.Kind, d.GetName())
		return refusal
	}
	if address := manifest.Text(d.Object, "spec", "clusterIP"); kind == manifest.Service &&
		!slices.Contains([]string{"", corev1.ClusterIPNone, manifest.Text(live.Object, "spec", "clusterIP")}, address) {
		refusal.Advice = "delete the Service yourself; a dry run can't tell whether " + address + " is free, so it could be lost"
		return refusal
	}
	body, err := a.body(ctx, resource, d, nil)
	if err != nil {
		return err
	}
	// The server validates and admits a new object before it finds the name taken.
	_, err = resource.Objects(d.GetNamespace()).Create(ctx, body, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: a.Manager})
	if err == nil || apierrors.IsAlreadyExists(err) || holdsTheAddress(live, body, err) {
		return nil
	}
	return err
}

// holdsTheAddress reports whether a new Service was refused only for an address or port that comes free with the old one.
func holdsTheAddress(live, body *unstructured.Unstructured, rejection error) bool {
	if !strings.Contains(rejection.Error(), "already allocated") {
		return false
	}
	old, wanted := manifest.As[corev1.Service](live.Object).Spec, manifest.As[corev1.Service](body.Object).Spec
	return !slices.ContainsFunc(wanted.Ports, func(port corev1.ServicePort) bool {
		return port.NodePort != 0 && !slices.ContainsFunc(old.Ports, func(held corev1.ServicePort) bool { return held.NodePort == port.NodePort })
	})
}

// CheckStoredVersions refuses a CRD that drops a version in which objects may still be stored.
func CheckStoredVersions(d *Desired, live *unstructured.Unstructured) error {
	if live == nil || d.GroupVersionKind().GroupKind() != manifest.CRD {
		return nil
	}
	declared := manifest.Maps(d.Object, "spec", "versions")
	for _, stored := range manifest.As[apiextensionsv1.CustomResourceDefinitionStatus](manifest.Map(live.Object, "status")).StoredVersions {
		if !slices.ContainsFunc(declared, func(version map[string]any) bool { return version["name"] == stored }) {
			return &kube.PermanentError{
				Field:   "spec.versions",
				Message: fmt.Sprintf("the manifest drops version %s, in which objects may still be stored", stored),
				Advice: fmt.Sprintf("keep %s with `storage: false` for one run; rewrite the objects (kubectl get %s -A -o json | kubectl replace -f -); "+
					"then take %[1]s out of status.storedVersions (kubectl edit crd %[2]s --subresource=status)", stored, d.GetName()),
			}
		}
	}
	return nil
}
