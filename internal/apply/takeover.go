package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

func (a *Applier) adopts(d *Desired, live metav1.Object) bool {
	return a.Owner != "" && a.OtherOwner(live) != "" && a.Claims(d, live)
}

// predecessors lists the managers whose fields become ours, and so go if our manifest lacks them.
func (a *Applier) predecessors(d *Desired, live metav1.Object) sets.Set[string] {
	kind := d.GroupVersionKind().GroupKind()
	if kind == manifest.Namespace || kind == manifest.Node || d.isEmptySecret() || (a.HasApplied(live) && !a.adopts(d, live)) {
		return nil
	}
	names := slices.Clone(appliers)
	if a.Owner != "" { // kubectl apply, and so ours, leaves alone what kubectl create set.
		names = append(names, creators...)
	}
	for _, entry := range live.GetManagedFields() {
		isInstaller := slices.ContainsFunc(installers, func(other installer) bool { return hasPrefix(entry.Manager, other.managers) })
		if a.adopts(d, live) && (isInstaller || strings.HasPrefix(entry.Manager, "bootstrap/")) {
			names = append(names, entry.Manager)
		}
	}
	return managersAmong(live, names).Delete(a.Manager)
}

// TakeOver makes the fields of whoever installed the object ours. It returns the object and the managers that it replaced.
func (a *Applier) TakeOver(ctx context.Context, resource *kube.Resource, d *Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
	managers, adopts := a.predecessors(d, live), a.adopts(d, live)
	if managers.Len() == 0 && !adopts {
		return live, nil, nil
	}
	// An object that the write would be refused for stays with its owner. Other rejections may be about the very fields that go.
	_, err := a.Preview(ctx, resource, d, live)
	if field := ImmutableField(err); field != "" {
		err = a.CheckRecreate(ctx, resource, d, live, field)
	} else if len(kube.Causes(err)) > 0 && kube.IsSchemaError(err) {
		err = nil
	}
	if err != nil {
		return nil, nil, err
	}
	// The mark changes hands in the same write, so that a kill leaves the object with one owner.
	marked := live.DeepCopy()
	if a.Owner != "" {
		dropTraces(marked, adopts)
		_ = unstructured.SetNestedField(marked.Object, a.Owner, "metadata", "annotations", OwnerAnnotation) // The path holds only maps.
	}
	taken, err := a.migrate(ctx, resource, marked, managers)
	return taken, sets.List(managers), err
}

func dropTraces(u *unstructured.Unstructured, adopts bool) {
	for _, section := range []string{"labels", "annotations"} {
		for key := range manifest.Map(u.Object, "metadata", section) {
			if adopts && slices.ContainsFunc(installers, func(other installer) bool { return hasPrefix(key, other.traces) }) {
				unstructured.RemoveNestedField(u.Object, "metadata", section, key)
			}
		}
	}
}

// migrate writes the object's metadata, with the managers' fields moved to us. A change since it was read is a conflict.
func (a *Applier) migrate(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured, managers sets.Set[string]) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	// csaupgrade takes only Update entries, and merges only those of one API version.
	for i, entry := range entries {
		if managers.Has(entry.Manager) && entry.Manager != a.Manager && entry.Subresource == "" {
			entries[i].Operation, entries[i].APIVersion = metav1.ManagedFieldsOperationUpdate, live.GetAPIVersion()
		}
	}
	upgraded := live.DeepCopy()
	upgraded.SetManagedFields(entries)
	if err := csaupgrade.UpgradeManagedFields(upgraded, managers, a.Manager); err != nil {
		return nil, err
	}
	data, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/metadata", "value": upgraded.Object["metadata"]}})
	if err != nil {
		return nil, err
	}
	return resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.JSONPatchType, data, metav1.PatchOptions{FieldManager: a.Manager})
}

// afterTakeOver takes from a dry run's result what a takeover would also remove. That takes two writes, which no dry run can chain.
func (a *Applier) afterTakeOver(ctx context.Context, resource *kube.Resource, d *Desired, live, applied *unstructured.Unstructured) *unstructured.Unstructured {
	managers := a.predecessors(d, live)
	if managers.Len() == 0 {
		return applied
	}
	theirs, staying := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range applied.GetManagedFields() {
		if managers.Has(entry.Manager) && entry.Subresource == "" {
			theirs = theirs.Union(fieldSet(entry))
			continue
		}
		fieldSet(entry).Iterate(func(path fieldpath.Path) {
			for i := range path {
				staying.Insert(path[:i+1].Copy())
			}
		})
	}
	theirs.Difference(staying).Iterate(func(path fieldpath.Path) { without(applied.Object, path) })
	dropTraces(applied, a.adopts(d, live))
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

func selects(step fieldpath.PathElement, item any) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return step.Key != nil && !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
