package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// The reasons of DecideCascade.
const (
	OwnsNoData      Reason = "nothing that can't be made again goes with it"
	SparesData      Reason = "what it owns and can't be made again is protected first"
	FinalizerOnData Reason = "an operator's finalizer may delete its data"
	ClaimsUnseen    Reason = "its claims would go with it, and can't be listed"
)

// Dependent is an object that can't be made again, and that belongs to the object to be deleted, through any depth of owners.
type Dependent struct {
	ID manifest.ID
	// Finalizers are those of the owners between the two.
	Finalizers []string
}

// Dependents is what the cluster showed of all that would go with an object.
type Dependents struct {
	Found []Dependent
	// ClaimsUnseen says that this user may not list claims.
	ClaimsUnseen bool
}

// deletesClaims matches the finalizers that say by their name what they do, such as Percona's. Their operators find the claims by label.
var deletesClaims = regexp.MustCompile(`(?i)delete.*(pvc|claim|volume)`)

// DecideCascade judges a deletion by what goes with it. Delete asks that the dependents be protected from the garbage
// collector first. Keep is for an object whose data no such protection would save.
// Of a StatefulSet it needs the whole object.
func DecideCascade(id manifest.ID, live Live, dependents Dependents) Decision {
	spare := Decision{Operation: Delete, Reason: OwnsNoData}
	if len(dependents.Found) > 0 {
		spare = Decision{Operation: Delete, Reason: SparesData, Message: "what it owns stays: " + nameDependents(dependents.Found)}
	}
	if live.isTerminating() { // Nothing can keep it any more.
		return spare
	}
	own := live.Object.GetFinalizers()
	for _, dependent := range dependents.Found {
		finalizers := slices.Concat(own, dependent.Finalizers)
		if i := slices.IndexFunc(finalizers, isOperatorFinalizer); i >= 0 && HoldsData(dependent.ID.GroupKind()) {
			return Decision{Operation: Keep, Reason: FinalizerOnData, Message: fmt.Sprintf("it owns %s, which the finalizer %s may delete", dependent.ID, finalizers[i])}
		}
	}
	if i := slices.IndexFunc(own, deletesClaims.MatchString); i >= 0 {
		return Decision{Operation: Keep, Reason: FinalizerOnData, Message: "its finalizer " + own[i] + " deletes claims"}
	}
	if dependents.ClaimsUnseen && id.GroupKind() == manifest.StatefulSet && len(doomedClaimTemplates(live.Whole())) > 0 {
		return Decision{Operation: Keep, Reason: ClaimsUnseen, Message: "under `whenDeleted: Delete` its claims would go with it, and this user may not list claims to protect them"}
	}
	return spare
}

// DeletesClaim reports whether a StatefulSet's retention policy has the claim of that name go with it.
func DeletesClaim(set *unstructured.Unstructured, claim string) bool {
	return slices.ContainsFunc(doomedClaimTemplates(set), func(template map[string]any) bool {
		ordinal, hasPrefix := strings.CutPrefix(claim, manifest.Text(template, "metadata", "name")+"-"+set.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return hasPrefix && err == nil
	})
}

// doomedClaimTemplates gives a StatefulSet's volumeClaimTemplates if it has `whenDeleted: Delete`.
func doomedClaimTemplates(set *unstructured.Unstructured) []map[string]any {
	if manifest.Text(set.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") != string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) {
		return nil
	}
	return manifest.Maps(set.Object, "spec", "volumeClaimTemplates")
}

// isOperatorFinalizer reports whether a finalizer is not one of Kubernetes' own, none of which deletes more than the garbage collector does.
func isOperatorFinalizer(finalizer string) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	isBuiltIn := finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents ||
		slices.Contains([]string{"kubernetes.io", "batch.kubernetes.io", "service.kubernetes.io"}, domain)
	return !isBuiltIn
}

// nameDependents names the first few dependents, and counts the rest.
func nameDependents(dependents []Dependent) string {
	const limit = 5
	var names []string
	for _, dependent := range dependents[:min(len(dependents), limit)] {
		names = append(names, dependent.ID.String())
	}
	if more := len(dependents) - limit; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// IsIrreplaceable reports whether an object's metadata shows that it can't be made again. ToSpare lists those that only a record shows.
func IsIrreplaceable(kind schema.GroupKind, object metav1.Object) bool {
	isFilledPlaceholder := kind == manifest.Secret && object.GetAnnotations()[OwnerAnnotation] != "" && FilledBy(object) != ""
	return HoldsData(kind) || IsMarkedToKeep(object) || isFilledPlaceholder
}

// keepAnnotation is Helm's mark on an object that is to outlive its release.
const keepAnnotation = "helm.sh/resource-policy"

// IsMarkedToKeep reports whether an object asks never to be deleted. As in Helm, letter case and surrounding space don't count.
func IsMarkedToKeep(object metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(object.GetAnnotations()[keepAnnotation]), "keep")
}
