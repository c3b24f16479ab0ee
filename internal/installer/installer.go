// Package installer knows the other tools that install objects, by their labels, annotations and field managers. It does no I/O.
package installer

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/managed"
)

// installer is another tool that keeps track of the objects that it installs.
type installer struct {
	title    string
	marks    []string // labels or annotations whose value names the owner
	prefixes []string // of all its labels and annotations
	managers []string // prefixes of its field managers
}

// Flux's Helm controller also leaves Helm's marks, so Flux comes before Helm.
var installers = []installer{
	{"Flux", []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"},
		[]string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"}, []string{"kustomize-controller", "helm-controller"}},
	{"Argo CD", []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"},
		[]string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}, []string{"argocd-"}},
	{"Helm", []string{releaseNameAnnotation}, []string{"meta.helm.sh/"}, []string{HelmManager}},
	{"k3s", []string{"objectset.rio.cattle.io/owner-name", "objectset.rio.cattle.io/hash"}, []string{"objectset.rio.cattle.io/"}, []string{"deploy@"}},
	{"kapp", []string{"kapp.k14s.io/app"}, []string{"kapp.k14s.io/"}, []string{"kapp"}},
}

// LastApplied is the annotation in which a client-side apply keeps its manifest.
var LastApplied = managed.Path("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// controllersFields are what a controller writes on the objects that it serves, which doesn't make it their installer.
// A kind with no status subresource has its status in the same entry as its other fields. Argo CD starts a sync by `operation`.
var controllersFields = fieldpath.NewSet(managed.Path("status"), managed.Path("metadata", "finalizers"), managed.Path("operation"))

// Content gives the fields of an entry that a manifest could have set.
func Content(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	return managed.Fields(&entry).RecursiveDifference(controllersFields)
}

// onlyServes reports whether all that an entry holds is among controllersFields.
func onlyServes(entry metav1.ManagedFieldsEntry) bool {
	return Content(entry).Empty() && !managed.Fields(&entry).Empty()
}

// Of names the other installer that an object belongs to, or gives "". own are our field managers.
// A mark that only our own manifest set doesn't count, as a chart that was rendered beforehand may carry Helm's.
func Of(live metav1.Object, own ...string) string {
	entries := slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource != "" || slices.Contains(own, e.Manager)
	})
	isOwn := func(path fieldpath.Path) bool {
		return slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return slices.Contains(own, e.Manager) && managed.Fields(&e).Has(path)
		})
	}
	for _, other := range installers {
		for _, mark := range other.marks {
			for section, values := range map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()} {
				if values[mark] != "" && (!isOwn(managed.Path("metadata", section, mark)) || slices.ContainsFunc(entries, other.wrote)) {
					return other.title + " (" + values[mark] + ")"
				}
			}
		}
	}
	if slices.ContainsFunc(entries, isArgoSync) {
		return "Argo CD"
	}
	return ""
}

// wrote reports whether an entry is from the installer's write of a manifest. A program that links the installer
// as a library has a field manager of its own name, and is known by the marks that it holds.
func (i installer) wrote(entry metav1.ManagedFieldsEntry) bool {
	content := Content(entry)
	return (HasAnyPrefix(entry.Manager, i.managers) && !onlyServes(entry)) || slices.ContainsFunc(i.marks, func(mark string) bool {
		return content.Has(managed.Path("metadata", "labels", mark)) || content.Has(managed.Path("metadata", "annotations", mark))
	})
}

// isArgoSync reports whether an entry is from a sync by Argo CD, which before version 3 marked objects only with a label
// of the user's choice. The same program also updates the Applications that it serves, but sets no label on them.
func isArgoSync(entry metav1.ManagedFieldsEntry) bool {
	switch entry.Manager {
	case "argocd-controller":
		return !onlyServes(entry)
	case "argocd-application-controller":
		return managed.Reaches(Content(entry), managed.Path("metadata", "labels")) || Content(entry).Has(LastApplied)
	}
	return false
}

// Wrote reports whether an entry is from some installer's write of a manifest.
func Wrote(entry metav1.ManagedFieldsEntry) bool {
	return slices.ContainsFunc(installers, func(other installer) bool { return other.wrote(entry) })
}

// IsKey reports whether a label or annotation is one with which another installer keeps track of an object.
func IsKey(key string) bool {
	return slices.ContainsFunc(installers, func(other installer) bool { return HasAnyPrefix(key, other.prefixes) })
}

// HasAnyPrefix reports whether a key or a field manager's name starts with one of the prefixes.
func HasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
