// Package apply writes, compares and deletes single objects, and knows who owns them.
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
)

// plainManager is the field manager of `bootstrap apply`.
const plainManager = "bootstrap-apply"

// Applier writes as one field manager.
type Applier struct {
	Client  *kube.Client
	Manager string
	// Owner is the config's name, which marks our objects. It is empty for `bootstrap apply`.
	Owner string
}

// New makes the applier of the config with that name, or that of `bootstrap apply` for "".
func New(client *kube.Client, name string) *Applier {
	if name == "" {
		return &Applier{Client: client, Manager: plainManager}
	}
	return &Applier{Client: client, Manager: "bootstrap/" + name, Owner: name}
}

// Write makes the object what the manifest says. live is the object as just read, or nil.
// Of a new object whose status doesn't matter, it gives only the metadata.
func (a *Applier) Write(ctx context.Context, resource *kube.Resource, d *Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := a.body(ctx, resource, d, live)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return a.create(ctx, resource, d, body)
	}
	// A killed run may have left this undone.
	if live, err = a.foldOwnUpdate(ctx, resource, live); err != nil {
		return nil, err
	}
	written, rejection := a.send(ctx, resource, body, forced())
	if cleared, err := a.clearDefaults(ctx, resource, body, live, rejection); err != nil {
		return nil, err
	} else if cleared {
		written, rejection = a.send(ctx, resource, body, forced())
	}
	if rejection != nil {
		return nil, rejection
	}
	return a.foldOwnUpdate(ctx, resource, written)
}

func forced() metav1.PatchOptions { return metav1.PatchOptions{Force: new(true)} }

func (a *Applier) send(ctx context.Context, resource *kube.Resource, body *unstructured.Unstructured, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	data, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return resource.Objects(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, data, a.strictly(options))
}

func (a *Applier) strictly(options metav1.PatchOptions) metav1.PatchOptions {
	options.FieldManager, options.FieldValidation = a.Manager, metav1.FieldValidationStrict
	return options
}

// body is the manifest with our mark, and without the placeholders that a controller has filled.
func (a *Applier) body(ctx context.Context, resource *kube.Resource, d *Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body := (&manifest.Object{Unstructured: d.Unstructured}).CopyMetadata().Unstructured
	if live != nil {
		yielded, err := a.yielded(ctx, d, live)
		if err != nil {
			return nil, err
		}
		if !yielded.Empty() {
			body = body.DeepCopy()
		}
		for _, p := range d.placeholders(body) {
			if yielded.Has(p.fieldPath()) {
				delete(p.content, p.key)
			}
		}
	}
	body.SetNamespace(resource.Scope(body.GetNamespace()))
	if a.Owner != "" && (live == nil || a.Claims(d, live)) {
		annotations := map[string]string{OwnerAnnotation: a.Owner}
		maps.Copy(annotations, body.GetAnnotations())
		body.SetAnnotations(annotations)
	}
	return body, nil
}

// Outcome tells what a write did, from the object before and after it.
func (a *Applier) Outcome(before, after *unstructured.Unstructured) event.Result {
	switch {
	case before == nil:
		return event.Created
	case before.GetResourceVersion() == after.GetResourceVersion(), len(Diff(before, after)) == 0:
		return event.Unchanged
	case !reflect.DeepEqual(a.ownEntry(before), a.ownEntry(after)), before.GetGeneration() != after.GetGeneration():
		return event.Configured
	// Our entry's time counts whole seconds, so it can miss a change. Content can
	// also differ by a controller's write, but that shows in the controller's entry.
	case reflect.DeepEqual(a.otherEntries(before), a.otherEntries(after)), before.GetUID() != after.GetUID():
		return event.Configured
	}
	return event.Unchanged
}

func (a *Applier) otherEntries(live metav1.Object) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == a.Manager })
}

// HasApplied reports whether the object holds fields from an apply of ours.
func (a *Applier) HasApplied(live metav1.Object) bool { return a.ownEntry(live) != nil }

// Delete removes the object with that UID, and no other that has taken its name.
func Delete(ctx context.Context, resource *kube.Resource, id manifest.ID, uid types.UID) error {
	err := resource.Metadata(id.Namespace).Delete(ctx, id.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground), // A Job's default would leave its pods.
	})
	if err != nil && !kube.IsGone(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}
