package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
)

var (
	lastApplied = managed.Path("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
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
	// isUndo says that `kubectl rollout undo` wrote it: the one command that updates a pod template under the bare name kubectl.
	isUndo bool
}

// Additions lists the fields that others have added to an object. It leaves out those that are theirs to set:
// status, finalizers, owners, the values of placeholders, and the mark of a `kubectl rollout restart`.
func (o Owner) Additions(desired *Desired, live metav1.Object) []Addition {
	var additions []Addition
	own := o.ManagerOf(live)
	for i, entry := range live.GetManagedFields() {
		if entry.Manager == own || (entry.Subresource != "" && !IsEditor(entry.Manager)) || hasAnyPrefix(entry.Manager, controlPlaneManagers) {
			continue
		}
		first := len(additions)
		for _, held := range managed.Paths(contentOf(entry)) {
			stored := storedPath(desired, held)
			path := additionAt(desired, stored, entry.Manager)
			if path == nil {
				continue
			}
			at := slices.IndexFunc(additions[first:], func(other Addition) bool { return managed.HasPrefix(path, other.Path) })
			if at < 0 {
				isUndo := entry.Manager == "kubectl" && entry.Operation == metav1.ManagedFieldsOperationUpdate && managed.HasPrefix(path, podTemplate)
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
	const collections = " metadata labels annotations data binaryData "
	isCollection := func(step fieldpath.PathElement) bool {
		return step.FieldName != nil && strings.Contains(collections, " "+*step.FieldName+" ")
	}
	for depth < len(path) && isCollection(path[depth]) {
		depth++
	}
	switch {
	case depth == len(path), path.Equals(restartedAt), path.Equals(lastApplied), slices.Contains(keys, "caBundle"), slices.Contains(keys, "ownerReferences"):
		return nil
	case keys[0] == "data" && leavesValuesToOthers(desired), keys[0] == "rules" && desired.Object["aggregationRule"] != nil:
		return nil
	case !IsEditor(manager) && (managed.IsEmpty(parent) || slices.Contains(keys, "annotations")):
		return nil // A controller has filled a placeholder, or keeps its own books.
	case desired.ignores(path):
		return nil
	}
	return path[:depth+1]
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
		return isController(a.Manager) && !(desired.Is(manifest.Secret) && managed.HasPrefix(a.Path, managed.Path("data")))
	})
}

// Reverted lists the additions that `--revert-edits` removes, if it is given.
func (o Owner) Reverted(desired *Desired, live metav1.Object) []Addition {
	if !desired.RevertEdits {
		return nil
	}
	return slices.DeleteFunc(o.Strays(desired, live), func(a Addition) bool {
		return !IsEditor(a.Manager) || (desired.Autoscaled && a.Path.Equals(managed.Path("spec", "replicas")))
	})
}

// Replacements lists the additions that stand beside a field of the manifest which the object lacks, and so may have taken its place.
func (o Owner) Replacements(desired *Desired, live *unstructured.Unstructured) []Addition {
	return slices.DeleteFunc(o.Additions(desired, live), func(a Addition) bool {
		parent := a.Path[:len(a.Path)-1]
		wanted, _ := managed.Lookup(desired.Object, parent)
		present, _ := managed.Lookup(live.Object, parent)
		return !managed.LacksEntry(present, wanted, a.Path[len(parent)])
	})
}

// Displaced lists the additions that go when an object of ours is written: those of a `kubectl rollout undo` and,
// if it has lost fields of ours since the last run, the items that an editor put in a list in place of ours.
func (o Owner) Displaced(desired *Desired, live *unstructured.Unstructured, lostFields bool) []Addition {
	if !o.Marked(live) {
		return nil
	}
	displaced := slices.DeleteFunc(o.Additions(desired, live), func(a Addition) bool { return !a.isUndo })
	if lostFields {
		displaced = append(displaced, slices.DeleteFunc(o.Replacements(desired, live), func(a Addition) bool {
			return !IsEditor(a.Manager) || a.Path[len(a.Path)-1].FieldName != nil
		})...)
	}
	return displaced
}

// Transfer gives the fields that become ours before a write, so that it removes those that the manifest lacks:
// all that the object's predecessors hold, the given additions, and the label of a Namespace that was implied and is now declared.
func (o Owner) Transfer(desired *Desired, live metav1.Object, additions []Addition) managed.Transfer {
	transfer, predecessors := managed.Transfer{}, o.Predecessors(desired, live)
	for i, entry := range live.GetManagedFields() {
		switch {
		case entry.Manager == o.ManagerOf(live) && entry.Operation == metav1.ManagedFieldsOperationUpdate && desired.Is(manifest.Namespace) && !desired.Implied:
			transfer.Add(i, managed.Fields(&entry).Intersection(fieldpath.NewSet(managed.Path("metadata", "labels", NameLabel))))
		case entry.Subresource != "" || !predecessors.Has(entry.Manager):
		case isController(entry.Manager): // Its finalizers are not from a manifest.
			transfer.Add(i, contentOf(entry))
		default:
			transfer.Add(i, managed.Fields(&entry).RecursiveDifference(fieldpath.NewSet(managed.Path("status"))))
		}
	}
	for _, addition := range additions {
		transfer.Add(addition.entry, addition.fields)
	}
	return transfer
}
