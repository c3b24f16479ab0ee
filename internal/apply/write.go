// Package apply observes one object, and carries out or dry-runs the operation that package plan has decided on.
package apply

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// Applier writes to one cluster as one owner.
type Applier struct {
	Client *kube.Client
	Owner  plan.Owner
}

// Write makes the object what the manifest says. live is the object as just read, or nil.
// Of a new object whose status doesn't matter, it gives only the metadata.
func (a *Applier) Write(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := a.body(ctx, resource, d, live)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return a.create(ctx, resource, d, body)
	}
	// A run that was killed just after a patch has left that patch's fields unmerged.
	if live, err = a.mergeOwnUpdate(ctx, resource, live); err != nil {
		return nil, err
	}
	written, rejection := a.send(ctx, resource, body, forced())
	if cleared, err := a.clearStaleDefaults(ctx, resource, body, live, rejection); err != nil {
		return nil, err
	} else if cleared {
		written, rejection = a.send(ctx, resource, body, forced())
	}
	if rejection != nil {
		return nil, rejection
	}
	return a.mergeOwnUpdate(ctx, resource, written)
}

func forced() metav1.PatchOptions { return metav1.PatchOptions{Force: new(true)} }

// send makes one server-side apply.
func (a *Applier) send(ctx context.Context, resource *kube.Resource, body *unstructured.Unstructured, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	data, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return resource.Objects(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, data, a.patchOptions(options))
}

// patchOptions adds our field manager to the options, and has the server reject unknown fields.
func (a *Applier) patchOptions(options metav1.PatchOptions) metav1.PatchOptions {
	options.FieldManager, options.FieldValidation = a.Owner.Manager(), metav1.FieldValidationStrict
	return options
}

// body gives what is sent: the manifest with the owner annotation, and without the placeholders that a controller has filled.
func (a *Applier) body(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body := (&manifest.Object{Unstructured: d.Unstructured}).CopyMetadata().Unstructured
	if live != nil {
		filled, err := a.filledPlaceholders(ctx, d, live)
		if err != nil {
			return nil, err
		}
		if !filled.Empty() {
			body = body.DeepCopy()
		}
		for _, p := range placeholdersOf(d, body) {
			if filled.Has(p.fieldPath()) {
				delete(p.content, p.key)
			}
		}
	}
	body.SetNamespace(resource.Scope(body.GetNamespace()))
	if a.Owner.Name != "" && (live == nil || a.Owner.Claims(d, live)) {
		annotations := map[string]string{plan.OwnerAnnotation: a.Owner.Name}
		maps.Copy(annotations, body.GetAnnotations())
		body.SetAnnotations(annotations)
	}
	return body, nil
}

// resultOf tells what a write did, from the object before and after it. before is nil if there was none.
func (a *Applier) resultOf(before, after *unstructured.Unstructured) event.Result {
	switch {
	case before == nil, before.GetDeletionTimestamp() != nil:
		return event.Created
	case before.GetResourceVersion() == after.GetResourceVersion(), len(diff(before, after)) == 0:
		return event.Unchanged
	case !reflect.DeepEqual(a.Owner.AppliedEntry(before), a.Owner.AppliedEntry(after)), before.GetGeneration() != after.GetGeneration():
		return event.Configured
	// Our entry's time counts whole seconds, so it can miss a change. Content can
	// also differ by a controller's write, but that shows in the controller's entry.
	case reflect.DeepEqual(a.otherEntries(before), a.otherEntries(after)), before.GetUID() != after.GetUID():
		return event.Configured
	}
	return event.Unchanged
}

func (a *Applier) otherEntries(live metav1.Object) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == a.Owner.Manager() })
}

// Delete removes the object with that UID, and no other that has taken its name.
func Delete(ctx context.Context, resource *kube.Resource, id manifest.ID, uid types.UID) error {
	err := resource.Metadata(id.Namespace).Delete(ctx, id.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground), // A Job's default would leave its pods.
	})
	if err != nil && !kube.IsObjectNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}
