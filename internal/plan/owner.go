package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/manifest"
)

// OwnerAnnotation holds the name of the config that an object belongs to.
const OwnerAnnotation = "bootstrap/owner"

const (
	// managerPrefix and a config's name make that config's field manager.
	managerPrefix = "bootstrap/"
	// plainManager is the field manager of `bootstrap apply`.
	plainManager = "bootstrap-apply"
)

// Owner is who writes: the config of that name or, with no name, `bootstrap apply`, which owns nothing.
// Its methods read who owns an object from the object's metadata.
type Owner struct{ Name string }

// Manager is the owner's field manager.
func (o Owner) Manager() string {
	if o.Name == "" {
		return plainManager
	}
	return managerPrefix + o.Name
}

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
	{"Helm", []string{"meta.helm.sh/release-name"}, []string{"meta.helm.sh/"}, []string{"helm"}},
	{"k3s", []string{"objectset.rio.cattle.io/owner-name", "objectset.rio.cattle.io/hash"}, []string{"objectset.rio.cattle.io/"}, []string{"deploy@"}},
	{"kapp", []string{"kapp.k14s.io/app"}, []string{"kapp.k14s.io/"}, []string{"kapp"}},
}

// The field managers of `kubectl apply`, `bootstrap apply` and `kubectl create`. Those commands keep
// no list of their objects, so taking an object over takes nothing from them.
var (
	applyManagers  = []string{"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", plainManager}
	createManagers = []string{"kubectl-create"}
)

// Marked reports whether the object bears this owner's annotation.
func (o Owner) Marked(live metav1.Object) bool {
	return o.Name != "" && live.GetAnnotations()[OwnerAnnotation] == o.Name
}

// OtherOwner names the installer that an object belongs to, or gives "" if that is this owner or nobody.
// A mark that our own manifest set doesn't count, as a chart that was rendered beforehand may carry Helm's.
func (o Owner) OtherOwner(live metav1.Object) string {
	metadata := map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()}
	if name := metadata["annotations"][OwnerAnnotation]; name != "" && name != o.Name {
		return "bootstrap (name: " + name + ")"
	}
	entries := live.GetManagedFields()
	for _, other := range installers {
		// Once an installer has written to the object, the marks that our manifest set for it count too.
		hasWritten := slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return e.Subresource == "" && hasAnyPrefix(e.Manager, other.managers)
		})
		for _, mark := range other.marks {
			for section, values := range metadata {
				if value := values[mark]; value != "" && (hasWritten || !o.holdsField(live, "metadata", section, mark)) {
					return other.title + " (" + value + ")"
				}
			}
		}
	}
	// Before version 3, Argo CD marked objects only with a label that charts use too.
	if slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == "argocd-controller" || e.Manager == "argocd-application-controller"
	}) {
		return "Argo CD"
	}
	return ""
}

// AppliedEntry gives the managedFields entry of this owner's server-side apply, or nil.
func (o Owner) AppliedEntry(live metav1.Object) *metav1.ManagedFieldsEntry {
	manager := o.Manager()
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply {
			return &entry
		}
	}
	return nil
}

// HasApplied reports whether the object holds fields from an apply by this owner.
func (o Owner) HasApplied(live metav1.Object) bool { return o.AppliedEntry(live) != nil }

func (o Owner) holdsField(live metav1.Object, path ...any) bool {
	entry := o.AppliedEntry(live)
	return entry != nil && FieldSet(*entry).Has(fieldpath.MakePathOrDie(path...))
}

// FieldSet gives the fields that a managedFields entry holds.
func FieldSet(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(entry.FieldsV1.GetRawReader()) // The server has checked it.
	}
	return set
}

// Claims reports whether an existing object is this owner's once it has been written. The rest, such as a Node or
// kubeadm's CoreDNS, are shared: the manifest's fields are set in them, but they are never marked or deleted.
func (o Owner) Claims(desired *Desired, live metav1.Object) bool {
	if marked := o.Marked(live); marked || desired.Is(manifest.Namespace) || desired.Is(manifest.Node) {
		return marked
	}
	return desired.Adopt || live.GetUID() == desired.OwnUID ||
		(!o.HasApplied(live) && managersAmong(live, slices.Concat(applyManagers, createManagers)).Len() > 0)
}

// Adopts reports whether writing the object takes it from another installer.
func (o Owner) Adopts(desired *Desired, live metav1.Object) bool {
	return o.Name != "" && o.OtherOwner(live) != "" && o.Claims(desired, live)
}

// Predecessors lists the field managers whose fields become this owner's when it takes the object over.
// A field of theirs that the manifest lacks is then removed.
func (o Owner) Predecessors(desired *Desired, live metav1.Object) sets.Set[string] {
	adopts := o.Adopts(desired, live)
	if desired.Is(manifest.Namespace) || desired.Is(manifest.Node) || leavesValuesToOthers(desired) || (o.HasApplied(live) && !adopts) {
		return nil
	}
	names := slices.Clone(applyManagers)
	if o.Name != "" { // `bootstrap apply` leaves alone what `kubectl create` set, as `kubectl apply` does.
		names = append(names, createManagers...)
	}
	for _, entry := range live.GetManagedFields() {
		isInstaller := slices.ContainsFunc(installers, func(other installer) bool { return hasAnyPrefix(entry.Manager, other.managers) })
		if adopts && (isInstaller || strings.HasPrefix(entry.Manager, managerPrefix)) {
			names = append(names, entry.Manager)
		}
	}
	return managersAmong(live, names).Delete(o.Manager())
}

// leavesValuesToOthers reports whether the manifest is of a Secret with no values, or with an empty one, for someone else to fill.
func leavesValuesToOthers(desired *Desired) bool {
	if !desired.Is(manifest.Secret) {
		return false
	}
	for _, value := range manifest.Map(desired.Object, "data") {
		if value == "" || value == nil {
			return true
		}
	}
	return desired.Object["data"] == nil
}

// IsInstallerKey reports whether a label or annotation is one with which another installer keeps track of an object.
func IsInstallerKey(key string) bool {
	return slices.ContainsFunc(installers, func(other installer) bool { return hasAnyPrefix(key, other.prefixes) })
}

// managersAmong gives those of the named field managers that have written to the object itself, not to a subresource.
func managersAmong(live metav1.Object, names []string) sets.Set[string] {
	found := sets.New[string]()
	for _, entry := range live.GetManagedFields() {
		if entry.Subresource == "" && slices.Contains(names, entry.Manager) {
			found.Insert(entry.Manager)
		}
	}
	return found
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
