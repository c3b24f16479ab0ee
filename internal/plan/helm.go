package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/managed"
)

// An object that Helm may take over is applied under Helm's own field manager. Helm's server-side apply then meets no
// conflict, and removes the fields that the chart has dropped. It removes the owner annotation too, which is how
// its writes are told from ours. Its client-side apply leaves an entry for an update, which we never make in its name.

// ForHelm is the reason of an update that only changes the object's field manager, or Helm's label and annotations.
const ForHelm Reason = "it joins or leaves a Helm release"

// isAppliedAsHelm reports whether an entry is from a config's apply under Helm's field manager.
func isAppliedAsHelm(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == installer.HelmManager && entry.Operation == metav1.ManagedFieldsOperationApply &&
		managed.Fields(&entry).Has(managed.Path("metadata", "annotations", OwnerAnnotation))
}

// holdsAsHelm reports whether all that Helm's field manager holds in an object is this owner's.
func (o Owner) holdsAsHelm(live metav1.Object) bool {
	entries := live.GetManagedFields()
	return slices.ContainsFunc(entries, isAppliedAsHelm) && o.Marked(live) && managed.Applied(live, o.PatchManagerOf(live)) == nil &&
		!slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == installer.HelmManager && entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
		})
}

// ManagerFor is the field manager that is to hold a manifest's fields. live is nil for a new object.
func (o Owner) ManagerFor(desired *Desired, live metav1.Object) string {
	switch {
	case desired.Release.Name != "" && (live == nil || o.Marked(live)):
		return installer.HelmManager
	case live == nil:
		return o.Manager()
	}
	return o.PatchManagerOf(live)
}

// IsOutOfStepWithHelm reports whether an object of this owner's has yet to join the manifest's release, or to leave a former one.
func (o Owner) IsOutOfStepWithHelm(desired *Desired, live metav1.Object) bool {
	isOutOfStep := o.ManagerOf(live) != o.ManagerFor(desired, live) || (desired.Release.Name != "" && !desired.Release.Has(live))
	return isOutOfStep && o.Marked(live) && o.HasApplied(live) && o.OtherOwner(live) == ""
}

// isTakenByHelm reports whether Helm has taken an object in a way that OtherOwner can't see: it sets no annotation on
// what it applies from crds/, and it doesn't write to an object that it has no change for.
func isTakenByHelm(removal *Removal, live metav1.Object, owner Owner) bool {
	return (removal.InHelm && installer.ReleaseOf(live) == removal.Record.Release.Release) ||
		(!owner.Marked(live) && !owner.HasApplied(live) && managed.Applied(live, installer.HelmManager) != nil)
}
