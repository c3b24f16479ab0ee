package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
)

var (
	podTemplate = managed.Path("spec", "template")
	restartedAt = managed.Path("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")

	// controlPlaneManagers are prefixes of the field managers of Kubernetes itself. before-first-apply holds what predates managedFields.
	controlPlaneManagers = []string{"kube-", "kubelet", "k3s", "rke2", "clusterrole-aggregation-controller", "before-first-apply"}
)

// IsEditor reports whether a field manager is a person at kubectl.
func IsEditor(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

// isController reports whether a field manager's name is that of a controller. "manager" is the program that kubebuilder makes.
func isController(manager string) bool {
	return manager == "manager" || strings.Contains(manager, "controller") || strings.Contains(manager, "operator")
}

// Addition is a field that another field manager holds in an object, and that the manifest lacks.
type Addition struct {
	Manager string
	// Path leads to the outermost mapping entry or list item that is the manager's alone.
	Path fieldpath.Path

	entry  int // in managedFields
	fields *fieldpath.Set
	// isUndo says that `kubectl rollout undo` wrote it.
	isUndo bool
}

// Additions lists the fields that others have added to an object. It leaves out those that are theirs to set:
// status, finalizers, owners, the values of placeholders, and the mark of a `kubectl rollout restart`.
func (o Owner) Additions(desired *Desired, live metav1.Object) []Addition {
	var additions []Addition
	own := []string{o.ManagerOf(live), o.PatchManagerOf(live)}
	for i, entry := range live.GetManagedFields() {
		if slices.Contains(own, entry.Manager) || (entry.Subresource != "" && !IsEditor(entry.Manager)) || installer.HasAnyPrefix(entry.Manager, controlPlaneManagers) ||
			entry.Manager == manifest.EditManagerPrefix+o.Name {
			continue
		}
		first := len(additions)
		for _, held := range managed.Paths(installer.Content(entry)) {
			stored := storedPath(desired, held)
			path := additionAt(desired, stored, entry.Manager)
			if path == nil {
				continue
			}
			at := slices.IndexFunc(additions[first:], func(other Addition) bool { return managed.HasPrefix(path, other.Path) })
			if at < 0 {
				isUndo := mayBeUndo(entry) && managed.HasPrefix(path, podTemplate)
				at, additions = len(additions)-first, append(additions, Addition{Manager: entry.Manager, Path: path, entry: i, fields: fieldpath.NewSet(), isUndo: isUndo})
			}
			additions[first+at].fields.Insert(held)
			additions[first+at].fields.Insert(stored)
		}
	}
	return additions
}

// storedPath gives where the value of a managed field is. The server moves a Secret's stringData into its data, but not the ownership.
func storedPath(desired *Desired, path fieldpath.Path) fieldpath.Path {
	if desired.Is(manifest.Secret) && managed.HasPrefix(path, managed.Path("stringData")) {
		return append(managed.Path("data"), path[1:]...)
	}
	return path
}

// additionAt gives the Path of the Addition that a manager's field belongs to, or nil if it belongs to none.
func additionAt(desired *Desired, path fieldpath.Path, manager string) fieldpath.Path {
	keys, depth := managed.Keys(path), managed.Depth(desired.Object, path)
	parent, _ := managed.Lookup(desired.Object, path[:depth])
	// These mappings hold entries that have nothing to do with each other, so each entry stands alone.
	isCollection := func(step fieldpath.PathElement) bool {
		return step.FieldName != nil && slices.Contains([]string{"metadata", "labels", "annotations", "data", "binaryData"}, *step.FieldName)
	}
	for depth < len(path) && isCollection(path[depth]) {
		depth++
	}
	switch {
	case depth == len(path), path.Equals(restartedAt), path.Equals(installer.LastApplied) && !desired.RevertEdits, slices.Contains(keys, "caBundle"), slices.Contains(keys, "ownerReferences"):
		return nil
	case keys[0] == "data" && leavesValuesToOthers(desired), keys[0] == "rules" && desired.Object["aggregationRule"] != nil:
		return nil
	case !IsEditor(manager) && ((managed.IsEmpty(parent) && desired.MayHavePlaceholders()) || slices.Contains(keys, "annotations")):
		return nil // A controller has filled a placeholder, or keeps its own books.
	case keys[len(keys)-1] == "serviceAccount" && manifest.MakesPods(desired.GroupVersionKind().GroupKind()) && hasKey(parent, "serviceAccountName"):
		return nil // The server keeps that alias equal.
	case keys[0] == "type" && desired.Is(manifest.Secret): // It can't change, and kubectl holds even its default.
		return nil
	case desired.ignores(path):
		return nil
	}
	return path[:depth+1]
}

func hasKey(content any, key string) bool {
	_, found := managed.Lookup(content, managed.Path(key))
	return found
}

func (d *Desired) ignores(path fieldpath.Path) bool {
	return slices.ContainsFunc(d.Ignore, func(ignored manifest.FieldPath) bool {
		if len(path) < len(ignored) {
			return false
		}
		for i, step := range ignored {
			// A position in a list can't be told from managedFields, so any item counts.
			if name := path[i].FieldName; name != nil && step != "*" && step != *name {
				return false
			}
		}
		return true
	})
}

// IsIn reports whether a transfer takes the addition from its manager.
func (a Addition) IsIn(transfer managed.Transfer) bool {
	return transfer[a.entry] != nil && !transfer[a.entry].Intersection(a.fields).Empty()
}

// Strays lists the additions that the user should know of: those to an object that the manifest speaks for as a whole.
func (o Owner) Strays(desired *Desired, live metav1.Object) []Addition {
	if desired.Implied || desired.CreateOnly || !o.Claims(desired, live) {
		return nil
	}
	// What a controller adds is its job, but a Secret's key may be a credential that was meant to go.
	return slices.DeleteFunc(o.Additions(desired, live), func(a Addition) bool {
		return isController(a.Manager) && (!desired.Is(manifest.Secret) || !managed.HasPrefix(a.Path, managed.Path("data")))
	})
}

// Reverted lists the additions that are drift: those of a `kubectl rollout undo`, and under `--revert-edits` all of kubectl's.
func (o Owner) Reverted(desired *Desired, live metav1.Object) []Addition {
	if !desired.RevertEdits && (!o.Marked(live) || !slices.ContainsFunc(live.GetManagedFields(), mayBeUndo)) {
		return nil
	}
	return slices.DeleteFunc(o.Strays(desired, live), func(a Addition) bool {
		return !a.isUndo && (!desired.RevertEdits || !IsEditor(a.Manager) || (desired.Autoscaled && a.Path.Equals(managed.Path("spec", "replicas"))))
	})
}

// mayBeUndo picks out the entry of `kubectl rollout undo`, the one command that updates a pod template under the bare name kubectl.
func mayBeUndo(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "kubectl" && entry.Operation == metav1.ManagedFieldsOperationUpdate
}

// Replaces reports whether the addition is an item of a list that lacks an item of the manifest, and so may have taken its place.
func (a Addition) Replaces(desired *Desired, live *unstructured.Unstructured) bool {
	list, item := a.Path[:len(a.Path)-1], a.Path[len(a.Path)-1]
	wanted, _ := managed.Lookup(desired.Object, list)
	present, _ := managed.Lookup(live.Object, list)
	return item.FieldName == nil && managed.LacksItem(present, wanted, item)
}

// Displaced lists the items that an editor has put in the place of ours, in an object that has lost fields of ours since the last run.
func (o Owner) Displaced(desired *Desired, live *unstructured.Unstructured) []Addition {
	return slices.DeleteFunc(o.Strays(desired, live), func(a Addition) bool { return !IsEditor(a.Manager) || !a.Replaces(desired, live) })
}

// Transfer gives the fields that become ours before a write, so that it removes those that the manifest lacks:
// all that the object's predecessors hold, the given additions, and the label of a Namespace that was implied and is now declared.
func (o Owner) Transfer(desired *Desired, live *unstructured.Unstructured, additions []Addition) managed.Transfer {
	transfer, predecessors := managed.Transfer{}, o.Predecessors(desired, live)
	for i, entry := range live.GetManagedFields() {
		switch {
		case entry.Manager == o.PatchManagerOf(live) && entry.Operation == metav1.ManagedFieldsOperationUpdate && desired.Is(manifest.Namespace) && !desired.Implied:
			transfer.Add(i, managed.Fields(&entry).Intersection(fieldpath.NewSet(managed.Path("metadata", "labels", NameLabel))))
		case entry.Subresource != "":
		case entry.Manager == o.PatchManagerOf(live) && entry.Operation == metav1.ManagedFieldsOperationUpdate && !desired.Is(manifest.Namespace):
			// A run was killed before it merged this into its apply, which alone removes nothing that both hold.
			transfer.Add(i, managed.Fields(&entry).RecursiveDifference(fieldpath.NewSet(managed.Path("status"))))
		case !predecessors.Has(entry.Manager):
			transfer.Add(i, overwrittenStringData(desired, live, entry))
		case isController(entry.Manager): // Its finalizers are not from a manifest.
			transfer.Add(i, installer.Content(entry))
		default:
			transfer.Add(i, managed.Fields(&entry).RecursiveDifference(fieldpath.NewSet(managed.Path("status"))))
			for _, path := range stringDataKeys(desired, entry) {
				transfer.Add(i, fieldpath.NewSet(storedPath(desired, path)))
			}
		}
	}
	for _, addition := range additions {
		transfer.Add(addition.entry, addition.fields)
	}
	return transfer
}

// stringDataKeys lists the keys of a Secret that an entry holds under stringData.
func stringDataKeys(desired *Desired, entry metav1.ManagedFieldsEntry) []fieldpath.Path {
	if !desired.Is(manifest.Secret) {
		return nil
	}
	return slices.DeleteFunc(managed.Paths(managed.Fields(&entry)), func(path fieldpath.Path) bool { return len(path) != 2 || path.Equals(storedPath(desired, path)) })
}

// overwrittenStringData gives those of an entry's stringDataKeys whose values the manifest replaces.
// The server would leave them with their manager, and the Secret would pass for one that a person has filled.
func overwrittenStringData(desired *Desired, live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	return fieldpath.NewSet(slices.DeleteFunc(stringDataKeys(desired, entry), func(path fieldpath.Path) bool {
		key := managed.Keys(path)[1]
		wanted := manifest.Text(desired.Object, "data", key)
		return wanted == "" || wanted == manifest.Text(live.Object, "data", key) || desired.ignores(storedPath(desired, path))
	})...)
}
