package edit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// installingCommands are the field managers with which kubectl writes whole manifests. Its others, such as
// kubectl-edit and kubectl-label, are a person changing a value.
var installingCommands = []string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace"}

// ownersOf lists the field managers that keep an object, such as kubeadm, Helm or an operator.
func ownersOf(live *unstructured.Unstructured) []string {
	var owners []string
	for _, entry := range live.GetManagedFields() {
		isByHand := strings.HasPrefix(entry.Manager, "kubectl") && !slices.Contains(installingCommands, entry.Manager)
		if !isByHand && !strings.HasPrefix(entry.Manager, manifest.EditManagerPrefix) {
			owners = append(owners, entry.Manager)
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// isSetByOwner reports whether the value that the object now has in the place of a change is its owner's, as after an upgrade.
func (d *Decision) isSetByOwner(c record.Change) bool {
	isOwners := false
	for _, entry := range d.in.Live.GetManagedFields() {
		holds := slices.ContainsFunc(managed.Paths(managed.Fields(&entry).Leaves()), func(field fieldpath.Path) bool { return isOnPath(field, wholePath(c)) })
		if holds && !strings.HasPrefix(entry.Manager, manifest.EditManagerPrefix) {
			if isOwners = slices.Contains(d.own.Owners, entry.Manager); !isOwners {
				return false
			}
		}
	}
	return isOwners
}

// isOnPath reports whether a managed field lies at a path, within it or around it.
func isOnPath(field fieldpath.Path, path []record.Step) bool {
	for i := range min(len(field), len(path)) {
		isOtherName := func(key value.Field) bool { return key.Name == "name" && key.Value.Unstructured() != path[i].Name }
		switch element := field[i]; {
		case element.FieldName != nil && *element.FieldName != path[i].Key:
			return false
		case element.Key != nil && path[i].Name != "" && slices.ContainsFunc(*element.Key, isOtherName):
			return false
		}
	}
	return true
}
