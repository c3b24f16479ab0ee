package apply

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// takeOver makes the fields of whoever installed the object ours. It returns the object, and the field managers that it replaced.
func (a *Applier) takeOver(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
	managers, adopts := a.Owner.Predecessors(d, live), a.Owner.Adopts(d, live)
	if managers.Len() == 0 && !adopts {
		return live, nil, nil
	}
	// If the write that follows would be rejected, the object stays with its owner. A rejection of single
	// fields is passed over, as it may be about the very fields that the takeover removes.
	_, rejection := a.preview(ctx, resource, d, live)
	isAboutFields := len(kube.Causes(rejection)) > 0 && kube.IsSchemaError(rejection) && ImmutableField(rejection) == ""
	if rejection != nil && !isAboutFields {
		return nil, nil, rejection
	}
	// The owner annotation changes in the same write, so that a kill leaves the object with one owner.
	marked := live.DeepCopy()
	if adopts {
		dropInstallerKeys(marked)
	}
	if a.Owner.Name != "" {
		_ = unstructured.SetNestedField(marked.Object, a.Owner.Name, "metadata", "annotations", plan.OwnerAnnotation) // The path holds only maps.
	}
	taken, err := a.moveFields(ctx, resource, marked, managers)
	return taken, sets.List(managers), err
}

// dropInstallerKeys removes the labels and annotations by which another installer knows the object as its own.
func dropInstallerKeys(u *unstructured.Unstructured) {
	for _, section := range []string{"labels", "annotations"} {
		for key := range manifest.Map(u.Object, "metadata", section) {
			if plan.IsInstallerKey(key) {
				unstructured.RemoveNestedField(u.Object, "metadata", section, key)
			}
		}
	}
}

// moveFields writes the object's metadata, with the managers' fields moved to us. A change since it was read is a conflict.
func (a *Applier) moveFields(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured, managers sets.Set[string]) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	// csaupgrade takes only Update entries, and merges only those of one API version.
	for i, entry := range entries {
		if managers.Has(entry.Manager) && entry.Manager != a.Owner.Manager() && entry.Subresource == "" {
			entries[i].Operation, entries[i].APIVersion = metav1.ManagedFieldsOperationUpdate, live.GetAPIVersion()
		}
	}
	upgraded := live.DeepCopy()
	upgraded.SetManagedFields(entries)
	if err := csaupgrade.UpgradeManagedFields(upgraded, managers, a.Owner.Manager()); err != nil {
		return nil, err
	}
	data, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/metadata", "value": upgraded.Object["metadata"]}})
	if err != nil {
		return nil, err
	}
	return resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.JSONPatchType, data, metav1.PatchOptions{FieldManager: a.Owner.Manager()})
}

// afterTakeOver removes from the result of a dry-run apply the fields that a takeover would remove too.
// A takeover and its apply are two writes, and the server can't dry-run one on top of the other.
func (a *Applier) afterTakeOver(ctx context.Context, resource *kube.Resource, d *plan.Desired, live, applied *unstructured.Unstructured) *unstructured.Unstructured {
	managers := a.Owner.Predecessors(d, live)
	if managers.Len() == 0 {
		return applied
	}
	theirs, staying := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range applied.GetManagedFields() {
		if managers.Has(entry.Manager) && entry.Subresource == "" {
			theirs = theirs.Union(plan.FieldSet(entry))
			continue
		}
		plan.FieldSet(entry).Iterate(func(path fieldpath.Path) {
			for i := range path {
				staying.Insert(path[:i+1].Copy())
			}
		})
	}
	theirs.Difference(staying).Iterate(func(path fieldpath.Path) { without(applied.Object, path) })
	if a.Owner.Adopts(d, live) {
		dropInstallerKeys(applied)
	}
	// The server fills many of those fields in again, as defaults.
	if defaulted, err := resource.Objects(live.GetNamespace()).Update(ctx, applied, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
		return defaulted
	}
	return applied
}

// without removes what lies at path, and returns the container, which for a list is a new one.
func without(container any, path fieldpath.Path) any {
	switch step, rest := path[0], path[1:]; container := container.(type) {
	case map[string]any:
		if step.FieldName != nil && len(rest) == 0 {
			delete(container, *step.FieldName)
		} else if step.FieldName != nil && container[*step.FieldName] != nil {
			container[*step.FieldName] = without(container[*step.FieldName], rest)
		}
	case []any:
		if i := slices.IndexFunc(container, func(item any) bool { return selects(step, item) }); i >= 0 && len(rest) == 0 {
			return slices.Delete(container, i, i+1)
		} else if i >= 0 {
			container[i] = without(container[i], rest)
		}
	}
	return container
}

// selects reports whether a step of a managedFields path picks this item of a list.
func selects(step fieldpath.PathElement, item any) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return step.Key != nil && !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
