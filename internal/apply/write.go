// Package apply observes one object, and carries out or dry-runs the operation that package plan has decided on.
package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/lenient"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// Applier writes to one cluster as one owner.
type Applier struct {
	Client *kube.Client
	Owner  plan.Owner
	// Emit receives the warnings about manifests, each once. It may be nil.
	Emit event.Sink

	warned sync.Map
	quotas sync.Map // by namespace, each behind a function that reads them once
}

func (a *Applier) warn(d *plan.Desired, message string) {
	id := manifest.IDOf(d.Unstructured)
	if _, repeated := a.warned.LoadOrStore(id.String()+message, true); !repeated && a.Emit != nil {
		a.Emit.Warnf(d.Addon, id.Ref(), "%s", message)
	}
}

// writer sends the requests about one manifest.
type writer struct {
	applier  *Applier
	resource *kube.Resource
	desired  *plan.Desired
	// manager is the field manager of its applies, and patchManager that of its other writes.
	manager, patchManager string
}

// writerFor gives the writer of a manifest whose object is live, or nil.
func (a *Applier) writerFor(resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) writer {
	w := writer{applier: a, resource: resource, desired: d, manager: a.Owner.ManagerFor(d, nil), patchManager: a.Owner.Manager()}
	if live != nil {
		w.manager, w.patchManager = a.Owner.ManagerOf(live), a.Owner.PatchManagerOf(live)
	}
	return w
}

// Write makes the object what the manifest says. live is the object as just read, or nil. Of a new CRD it gives only the metadata.
func (a *Applier) Write(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return a.writerFor(resource, d, live).write(ctx, live)
}

func (w writer) write(ctx context.Context, live *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	// A run that was killed just after a patch has left that patch's fields unmerged.
	if live != nil {
		if live, err = w.mergeOwnUpdate(ctx, live); err != nil {
			return nil, err
		}
	}
	body, err := w.body(ctx, live)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return w.create(ctx, body)
	}
	written, rejection := w.send(ctx, body, forced())
	if cleared, err := w.clearTheWay(ctx, body, live, rejection); err != nil {
		return nil, err
	} else if cleared {
		written, rejection = w.send(ctx, body, forced())
	}
	if rejection != nil {
		return nil, rejection
	}
	w.checkAnswer(body, written)
	return w.mergeOwnUpdate(ctx, written)
}

var dryRun = []string{metav1.DryRunAll}

func forced() metav1.PatchOptions { return metav1.PatchOptions{Force: new(true)} }

func forcedDryRun() metav1.PatchOptions { return metav1.PatchOptions{Force: new(true), DryRun: dryRun} }

// send makes one server-side apply.
func (w writer) send(ctx context.Context, body *unstructured.Unstructured, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	return w.mending(body, func(body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		data, err := body.MarshalJSON()
		if err != nil {
			return nil, err
		}
		return w.resource.Objects(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, data, w.patchOptions(options))
	})
}

// dryRunCreate has the server validate, default and admit body as a new object.
func (w writer) dryRunCreate(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.mending(body, func(body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return w.resource.Objects(body.GetNamespace()).Create(ctx, body, metav1.CreateOptions{DryRun: dryRun, FieldManager: w.manager, FieldValidation: metav1.FieldValidationStrict})
	})
}

// mending makes a request with body, and repeats it for as long as package lenient can mend what the server rejects.
// It leaves body as it was last sent.
func (w writer) mending(body *unstructured.Unstructured, request func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	for {
		reply, rejection := request(body)
		if rejection == nil {
			return reply, nil
		}
		mended, warnings := lenient.Mend(body, rejection, w.desired.DropUnknownFields)
		if mended == nil {
			return nil, w.advise(rejection)
		}
		body.Object = mended.Object
		for _, warning := range warnings {
			w.applier.warn(w.desired, warning)
		}
	}
}

// advise adds package lenient's way out to a rejection. `bootstrap apply` has no addon that could take a key.
func (w writer) advise(rejection error) error {
	if advice := lenient.Advice(rejection); advice != "" && (w.applier.Owner.Name != "" || !strings.Contains(advice, "validate: warn")) {
		return kube.WithAdvice(rejection, advice)
	}
	return rejection
}

// patchOptions adds our field manager to the options, and has the server reject unknown fields.
func (w writer) patchOptions(options metav1.PatchOptions) metav1.PatchOptions {
	options.FieldManager, options.FieldValidation = w.manager, metav1.FieldValidationStrict
	return options
}

// resultOf tells what a write did, from the object before and after it. before is nil if there was none.
func (a *Applier) resultOf(before, after *unstructured.Unstructured) event.Result {
	switch {
	case before == nil, before.GetDeletionTimestamp() != nil:
		return event.Created
	case before.GetResourceVersion() == after.GetResourceVersion(), len(diff.Between(before, after)) == 0:
		return event.Unchanged
	case !reflect.DeepEqual(a.Owner.AppliedEntry(before), a.Owner.AppliedEntry(after)), before.GetGeneration() != after.GetGeneration():
		return event.Configured
	// Our entry's time counts whole seconds, so it can miss a change.
	case slices.ContainsFunc(managed.Paths(managed.Fields(a.Owner.AppliedEntry(after)).Leaves()), func(path fieldpath.Path) bool {
		return !managed.IsSameAt(before.Object, after.Object, path)
	}):
		return event.Configured
	// The rest of the content can also differ by a controller's write, but that shows in the controller's entry.
	case reflect.DeepEqual(a.otherEntries(before), a.otherEntries(after)), before.GetUID() != after.GetUID():
		return event.Configured
	}
	return event.Unchanged
}

func (a *Applier) otherEntries(live metav1.Object) []metav1.ManagedFieldsEntry {
	own := a.Owner.ManagerOf(live)
	return slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == own })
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
