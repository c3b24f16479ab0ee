package installer

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// HelmManager is the field manager of Helm 3 and Helm 4.
const HelmManager = "helm"

// The label and annotations by which Helm ties an object to its release.
const (
	managedByLabel             = "app.kubernetes.io/managed-by"
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Release names a Helm release. The zero value stands for none.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// ReleaseOf gives the release that an object's annotations name.
func ReleaseOf(object metav1.Object) Release {
	annotations := object.GetAnnotations()
	return Release{annotations[releaseNameAnnotation], annotations[releaseNamespaceAnnotation]}
}

// Has reports whether an object bears all that Mark sets.
func (r Release) Has(object metav1.Object) bool {
	return ReleaseOf(object) == r && object.GetLabels()[managedByLabel] == "Helm"
}

// Mark sets the label and annotations that Helm, and so Flux, requires before it takes an object into the release.
// The zero Release removes the annotations, and leaves the label, which most charts set themselves.
func (r Release) Mark(object metav1.Object) {
	annotations := labels.Merge(object.GetAnnotations(), labels.Set{releaseNameAnnotation: r.Name, releaseNamespaceAnnotation: r.Namespace})
	if r.Name == "" {
		delete(annotations, releaseNameAnnotation)
		delete(annotations, releaseNamespaceAnnotation)
	} else {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{managedByLabel: "Helm"}))
	}
	object.SetAnnotations(annotations)
}
