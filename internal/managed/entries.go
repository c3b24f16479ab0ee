// Package managed reads and edits an object's managedFields, and follows their paths into manifests. It does no I/O.
package managed

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Fields gives the fields that an entry holds. A nil entry holds none.
func Fields(entry *metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry != nil && entry.FieldsV1 != nil {
		_ = set.FromJSON(entry.FieldsV1.GetRawReader()) // The server has checked it.
	}
	return set
}

// Paths lists a set's paths.
func Paths(set *fieldpath.Set) []fieldpath.Path {
	var paths []fieldpath.Path
	set.Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
	return paths
}

// Reaches reports whether a set has the path, or a field below it.
func Reaches(set *fieldpath.Set, path fieldpath.Path) bool {
	below := set
	for _, step := range path {
		below = below.WithPrefix(step)
	}
	return set.Has(path) || !below.Empty()
}

// Applied gives the entry of a field manager's server-side apply, or nil.
func Applied(object metav1.Object, manager string) *metav1.ManagedFieldsEntry {
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			return &entry
		}
	}
	return nil
}

// Transfer says which fields each entry gives up, by the entry's index in managedFields.
type Transfer map[int]*fieldpath.Set

// Add has an entry give up further fields.
func (t Transfer) Add(entry int, fields *fieldpath.Set) {
	if t[entry] != nil {
		fields = fields.Union(t[entry])
	}
	if !fields.Empty() {
		t[entry] = fields
	}
}

// To gives the entries with the transferred fields moved into the manager's apply, which it adds if need be.
// An apply by that manager then removes those of them that it doesn't set, unless another entry holds them too.
func (t Transfer) To(manager, apiVersion string, entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	own := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion, FieldsType: "FieldsV1"}
	var result []metav1.ManagedFieldsEntry
	moved := fieldpath.NewSet()
	for i, entry := range entries {
		switch {
		case entry.Manager == manager && entry.Operation == own.Operation && entry.Subresource == "":
			own, moved = entry, moved.Union(Fields(&entry))
		case t[i] == nil:
			result = append(result, entry)
		default:
			rest := Fields(&entry).Difference(t[i])
			if moved = moved.Union(t[i]); rest.Empty() {
				continue
			}
			if err := setFields(&entry, rest); err != nil {
				return nil, err
			}
			result = append(result, entry)
		}
	}
	err := setFields(&own, moved)
	return slices.Insert(result, 0, own), err
}

func setFields(entry *metav1.ManagedFieldsEntry, set *fieldpath.Set) error {
	encoded, err := set.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return err
}

// Rename gives the entries with one manager's apply under the name of another. What that other one held already,
// and the apply lacks, goes to a manager named aside.
func Rename(entries []metav1.ManagedFieldsEntry, from, to, aside string) ([]metav1.ManagedFieldsEntry, error) {
	var result []metav1.ManagedFieldsEntry
	var former metav1.ManagedFieldsEntry
	renamed, others := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range entries {
		switch {
		case entry.Subresource != "":
		case entry.Manager == from && entry.Operation == metav1.ManagedFieldsOperationApply:
			entry.Manager, renamed = to, Fields(&entry)
		case entry.Manager == to, entry.Manager == aside:
			former, others = entry, others.Union(Fields(&entry))
			continue
		}
		result = append(result, entry)
	}
	if others = others.Difference(renamed); others.Empty() {
		return result, nil
	}
	former.Manager, former.Operation = aside, metav1.ManagedFieldsOperationUpdate
	err := setFields(&former, others)
	return append(result, former), err
}
