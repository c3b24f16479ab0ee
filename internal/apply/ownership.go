package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"bootstrap/internal/kube"
	"bootstrap/internal/manifest"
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

// plainManagers keep no list of their objects, so taking one over takes nothing from them.
var plainManagers = []string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied", "before-first-apply", plainManager}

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
		for _, mark := range other.marks {
			for section, entries := range metadata {
				if value := entries[mark]; value != "" && !a.owns(live, "metadata", section, mark) {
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

// TakeOver moves the fields of whoever installed the object to us, so that those that
// our manifest lacks are removed. It returns the object and the managers that it replaced.
// The caller has decided that it may take the object from another installer.
func (a *Applier) TakeOver(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
	adopts := a.Owner != "" && a.OtherOwner(live) != ""
	if resource.Kind.GroupKind() == manifest.Namespace || (a.HasApplied(live) && !adopts) {
		return live, nil, nil
	}
	managers := sets.New[string]()
	for _, entry := range live.GetManagedFields() {
		if entry.Subresource == "" && entry.Manager != a.Manager && (slices.Contains(plainManagers, entry.Manager) || (adopts && isInstaller(entry.Manager))) {
			managers.Insert(entry.Manager)
		}
	}
	if managers.Len() == 0 && !adopts {
		return live, nil, nil
	}
	taken, err := a.migrate(ctx, resource, live, managers, adopts)
	return taken, sets.List(managers), err
}

func isInstaller(manager string) bool {
	return strings.HasPrefix(manager, "bootstrap/") || slices.ContainsFunc(installers, func(other installer) bool { return hasPrefix(manager, other.managers) })
}

func hasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (a *Applier) migrate(ctx context.Context, resource *kube.Resource, live *unstructured.Unstructured, managers sets.Set[string], dropTraces bool) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	// csaupgrade takes only Update entries, and merges only those of one API version.
	for i, entry := range entries {
		if managers.Has(entry.Manager) && entry.Manager != a.Manager && entry.Subresource == "" {
			entries[i].Operation, entries[i].APIVersion = metav1.ManagedFieldsOperationUpdate, live.GetAPIVersion()
		}
	}
	upgraded := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ManagedFields: entries}}
	if err := csaupgrade.UpgradeManagedFields(upgraded, managers, a.Manager); err != nil {
		return nil, err
	}
	// A stale resourceVersion gives a conflict, which is retried; a failed test would be a 422.
	patch := []patchOperation{{"replace", "/metadata/resourceVersion", live.GetResourceVersion()}}
	if len(entries) > 0 {
		patch = append(patch, patchOperation{"replace", "/metadata/managedFields", upgraded.ManagedFields})
	}
	for section, keys := range map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()} {
		for key := range keys {
			if dropTraces && slices.ContainsFunc(installers, func(other installer) bool { return hasPrefix(key, other.traces) }) {
				patch = append(patch, patchOperation{Op: "remove", Path: "/metadata/" + section + "/" + pointerEscapes.Replace(key)})
			}
		}
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return resource.Objects(live.GetNamespace()).Patch(ctx, live.GetName(), types.JSONPatchType, data, metav1.PatchOptions{FieldManager: a.Manager})
}
