package apply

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

// installer is another tool that keeps objects, and the traces that it leaves.
type installer struct {
	title    string
	marks    []string // labels or annotations whose value names the owner
	traces   []string // prefixes of all its labels and annotations
	managers []string // prefixes of its field managers
}

// Flux's Helm controller also leaves Helm's marks, so it comes first.
var installers = []installer{
	{"Flux", []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"},
		[]string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"}, []string{"kustomize-controller", "helm-controller"}},
	{"Argo CD", []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"},
		[]string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}, []string{"argocd-"}},
	{"Helm", []string{"meta.helm.sh/release-name"}, []string{"meta.helm.sh/"}, []string{"helm"}},
	{"k3s", []string{"objectset.rio.cattle.io/owner-name", "objectset.rio.cattle.io/hash"}, []string{"objectset.rio.cattle.io/"}, []string{"deploy@"}},
	{"kapp", []string{"kapp.k14s.io/app"}, []string{"kapp.k14s.io/"}, []string{"kapp"}},
}

// appliers and creators keep no list of their objects, so taking one over takes nothing from them.
var (
	appliers = []string{"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", plainManager}
	creators = []string{"kubectl-create"}
)

// Marked reports whether the object bears our owner annotation.
func (a *Applier) Marked(live metav1.Object) bool {
	return a.Owner != "" && live.GetAnnotations()[OwnerAnnotation] == a.Owner
}

// OtherOwner names the installer that an object belongs to, or gives "" if that is us or nobody.
// A mark that our own manifest set doesn't count: rendered charts carry such.
func (a *Applier) OtherOwner(live metav1.Object) string {
	if name := live.GetAnnotations()[OwnerAnnotation]; name != "" && name != a.Owner {
		return "bootstrap (name: " + name + ")"
	}
	metadata := map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()}
	for _, other := range installers {
		// An installer that has taken the object over shares the marks that we set for it.
		writes := slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return e.Subresource == "" && hasPrefix(e.Manager, other.managers)
		})
		for _, mark := range other.marks {
			for section, entries := range metadata {
				if value := entries[mark]; value != "" && (writes || !a.owns(live, "metadata", section, mark)) {
					return other.title + " (" + value + ")"
				}
			}
		}
	}
	// Before version 3, Argo CD marked objects only with a label that charts use too.
	if slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == "argocd-controller" || e.Manager == "argocd-application-controller"
	}) {
		return "Argo CD"
	}
	return ""
}

func (a *Applier) owns(live metav1.Object, path ...any) bool {
	entry := a.ownEntry(live)
	return entry != nil && fieldSet(*entry).Has(fieldpath.MakePathOrDie(path...))
}

// Claims reports whether an existing object is ours once we have written it. The rest, such as a Node or
// kubeadm's CoreDNS, are shared: we set our fields in them, but never mark or delete them.
func (a *Applier) Claims(d *Desired, live metav1.Object) bool {
	if kind := d.GroupVersionKind().GroupKind(); a.Marked(live) || kind == manifest.Namespace || kind == manifest.Node {
		return a.Marked(live)
	}
	return d.Adopt || live.GetUID() == d.OwnUID || (!a.HasApplied(live) && managersAmong(live, slices.Concat(appliers, creators)).Len() > 0)
}

func managersAmong(live metav1.Object, names []string) sets.Set[string] {
	found := sets.New[string]()
	for _, entry := range live.GetManagedFields() {
		if entry.Subresource == "" && slices.Contains(names, entry.Manager) {
			found.Insert(entry.Manager)
		}
	}
	return found
}

func hasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
