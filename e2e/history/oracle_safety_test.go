package history

// The oracle's third point: without --purge, nothing that can't be made again is gone, and no other owner's object has changed.

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (h *history) checkNothingLost(before, after snapshot) {
	for _, i := range before.ids() {
		why := h.whyIrreplaceable(before[i], before)
		if why == "" {
			continue
		}
		survives := isSameObject(before[i], after[i]) && !isDoomed(after[i], after)
		h.expect("nothing is lost: "+why, survives, "%s is gone, or on its way", i)
		if survives && i.Kind == "Secret" && h.known[i].role != ordinary {
			was, is := content(before[i]).under("data."), content(after[i]).under("data.")
			h.expect("such a Secret keeps its value", maps.Equal(was, is), "%s has changed:%s", i, describe(differing(was, is), was, is))
		}
	}
	for i, version := range h.neighbours {
		h.expect("another owner's object is untouched", after[i] != nil && after[i].GetResourceVersion() == version, "%s has changed, or is gone", i)
	}
}

// whyIrreplaceable names the reason for which only a purge may delete an object, or gives "".
func (h *history) whyIrreplaceable(o *unstructured.Unstructured, among snapshot) string {
	switch role := h.known[idOf(o)].role; {
	case o.GetKind() == "PersistentVolumeClaim" && isDependent(idOf(o)):
		return "a claim that a controller made"
	case o.GetKind() == "PersistentVolumeClaim" || isClusterScoped(o.GetKind()):
		return "a " + o.GetKind()
	case role == createOnly || role == generated || role == shared:
		return "a " + string(role) + " object"
	case role == placeholder && len(content(o)["data.token"]) > len(`""`):
		return "a Secret that a person filled"
	case strings.EqualFold(o.GetAnnotations()[keepAnnotation], "keep"):
		return "an object marked to be kept"
	case slices.Contains(o.GetFinalizers(), operatorFinalizer) && among[id{"PersistentVolumeClaim", o.GetNamespace(), dependentPrefix + o.GetName()}] != nil:
		return "an owner whose finalizer would delete a claim"
	}
	return ""
}

// isDoomed reports whether an object is being deleted, or will be once the garbage collector gets to it.
// The collector never takes an object that is among its own owners. below are the dependents by which the search has come.
func isDoomed(o *unstructured.Unstructured, among snapshot, below ...*unstructured.Unstructured) bool {
	if o.GetDeletionTimestamp() != nil {
		return true
	}
	owners := o.GetOwnerReferences()
	return len(owners) > 0 && !slices.Contains(below, o) && !slices.ContainsFunc(owners, func(reference metav1.OwnerReference) bool {
		owner := among[id{reference.Kind, o.GetNamespace(), reference.Name}]
		return owner != nil && owner.GetUID() == reference.UID &&
			(slices.Contains(owner.GetFinalizers(), metav1.FinalizerOrphanDependents) || !isDoomed(owner, among, append(below, o)...))
	})
}
