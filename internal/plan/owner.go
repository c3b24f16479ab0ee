package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

const (
	// OwnerAnnotation holds the name of the config that an object belongs to.
	OwnerAnnotation = "bootstrap/owner"
	// ScopeAnnotation holds that config's state_namespace, unless it is the default one.
	ScopeAnnotation = "bootstrap/state-namespace"

	// managerPrefix starts each config's field manager.
	managerPrefix = "bootstrap/"
	// plainManager is the field manager of `bootstrap apply`.
	plainManager     = "bootstrap-apply"
	maxManagerLength = 128

	// addonManagerLabel marks what the addon manager of GKE, AKS or minikube keeps in place. It writes with kubectl.
	addonManagerLabel = "addonmanager.kubernetes.io/mode"
)

// Owner is who writes: a config or, with no name, `bootstrap apply`, which owns nothing.
// Its methods read who owns an object from the object's metadata.
//
// A config is known by its name and its state_namespace. Release 5e6bb63 marked objects, and named its field
// manager, by the name alone. Such an object keeps that mark and manager, and the records tell whose it is.
type Owner struct {
	Name string
	// Scope is the config's state_namespace, or "" for the default one.
	Scope string

	recorded sets.Set[types.UID]
	// intended has the entries whose write a killed run has not confirmed.
	intended sets.Set[manifest.ID]
	// namesakes gives the state_namespace of the other config of this name that has recorded an object.
	namesakes map[types.UID]string
}

// NewOwner gives the Owner of a config. namesakes are records of its name in other namespaces, as far as they are known.
func NewOwner(name, stateNamespace string, records record.Set, namesakes []*record.Record) Owner {
	o := Owner{Name: name, recorded: sets.New[types.UID](), intended: sets.New[manifest.ID](), namesakes: map[types.UID]string{}}
	if stateNamespace != metav1.NamespaceSystem {
		o.Scope = stateNamespace
	}
	for _, rec := range records {
		for _, entry := range rec.Entries {
			if entry.UID != "" {
				o.recorded.Insert(entry.UID)
			} else {
				o.intended.Insert(entry.ID)
			}
		}
	}
	for _, rec := range namesakes {
		for _, entry := range rec.Entries {
			if entry.UID != "" && !entry.Shared && !o.recorded.Has(entry.UID) {
				o.namesakes[entry.UID] = rec.Namespace
			}
		}
	}
	return o
}

// HasRecorded reports whether one of the owner's records lists this very object.
func (o Owner) HasRecorded(live metav1.Object) bool { return o.recorded.Has(live.GetUID()) }

// WouldPrune reports whether an object is one that this owner deletes once it has left the config.
func (o Owner) WouldPrune(id manifest.ID, live metav1.Object) bool {
	return o.Marked(live) && (o.HasRecorded(live) || o.intended.Has(id))
}

// MayBeNamesakes reports whether only the records in other namespaces can tell that an object is not this owner's.
func (o Owner) MayBeNamesakes(live metav1.Object) bool {
	return o.Marked(live) && live.GetAnnotations()[ScopeAnnotation] == "" && !o.HasRecorded(live)
}

// Manager is the owner's field manager for a new object.
func (o Owner) Manager() string {
	switch scoped := managerPrefix + o.Scope + "/" + o.Name; {
	case o.Name == "":
		return plainManager
	case o.Scope == "":
		return managerPrefix + o.Name
	case len(scoped) > maxManagerLength:
		return fmt.Sprintf("%.100s-%.8x", scoped, sha256.Sum256([]byte(scoped)))
	default:
		return scoped
	}
}

// ManagerOf is the field manager of the owner's apply to an existing object.
func (o Owner) ManagerOf(live metav1.Object) string {
	if o.holdsAsHelm(live) {
		return installer.HelmManager
	}
	return o.PatchManagerOf(live)
}

// PatchManagerOf is the field manager of the owner's other writes to an existing object. It is never Helm's.
func (o Owner) PatchManagerOf(live metav1.Object) string {
	unscoped := managerPrefix + o.Name
	if o.Scope != "" && managed.Applied(live, o.Manager()) == nil && managed.Applied(live, unscoped) != nil && (o.Marked(live) || o.HasRecorded(live)) {
		return unscoped
	}
	return o.Manager()
}

// Marks gives the annotations that this owner puts on an object. live is nil for a new one. An object that has been
// a namesake's names even the default state namespace, or that namesake would take it for one from release 5e6bb63.
func (o Owner) Marks(live *unstructured.Unstructured) map[string]string {
	marks, isScoped := map[string]string{OwnerAnnotation: o.Name}, o.Scope != ""
	if live != nil {
		isScoped = o.PatchManagerOf(live) != managerPrefix+o.Name || o.scopeOf(live) != ""
	}
	if isScoped {
		marks[ScopeAnnotation] = o.stateNamespace()
	}
	return marks
}

func (o Owner) stateNamespace() string { return cmp.Or(o.Scope, metav1.NamespaceSystem) }

// Marked reports whether the object bears this owner's annotations.
func (o Owner) Marked(live metav1.Object) bool {
	scope := o.scopeOf(live)
	return o.Name != "" && live.GetAnnotations()[OwnerAnnotation] == o.Name && (scope == "" || scope == o.stateNamespace())
}

// scopeOf gives the state_namespace of the config that has marked an object, or "" if that is not known.
func (o Owner) scopeOf(live metav1.Object) string {
	return cmp.Or(live.GetAnnotations()[ScopeAnnotation], o.namesakes[live.GetUID()])
}

// OtherOwner names the installer that an object belongs to, or gives "" if that is this owner or nobody.
func (o Owner) OtherOwner(live metav1.Object) string {
	switch name := live.GetAnnotations()[OwnerAnnotation]; {
	case name != "" && name != o.Name:
		return "bootstrap (name: " + name + ")"
	case name != "" && !o.Marked(live):
		return "bootstrap (name: " + name + ", state_namespace: " + o.scopeOf(live) + ")"
	}
	if !o.HasApplied(live) {
		return installer.Of(live)
	}
	return installer.Of(live, o.ManagerOf(live), o.PatchManagerOf(live))
}

// AppliedEntry gives the managedFields entry of this owner's server-side apply, or nil.
func (o Owner) AppliedEntry(live metav1.Object) *metav1.ManagedFieldsEntry {
	return managed.Applied(live, o.ManagerOf(live))
}

// HasApplied reports whether the object holds fields from an apply by this owner.
func (o Owner) HasApplied(live metav1.Object) bool { return o.AppliedEntry(live) != nil }

// The field managers of `kubectl apply`, `bootstrap apply` and `kubectl create`. Those commands keep
// no list of their objects, so taking an object over takes nothing from them.
var (
	applyManagers  = []string{"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", plainManager}
	createManagers = []string{"kubectl-create"}
)

// Claims reports whether an existing object is this owner's once it has been written. The rest, such as a Node or
// kubeadm's CoreDNS, are shared: the manifest's fields are set in them, but they are never marked or deleted.
func (o Owner) Claims(desired *Desired, live metav1.Object) bool {
	if marked := o.Marked(live); marked || desired.Is(manifest.Namespace) || desired.Is(manifest.Node) {
		return marked
	}
	if desired.Adopt || live.GetUID() == desired.OwnUID {
		return true
	}
	_, hasAddonManager := live.GetLabels()[addonManagerLabel]
	return !hasAddonManager && !o.HasApplied(live) && managersAmong(live, slices.Concat(applyManagers, createManagers)).Len() > 0
}

// Adopts reports whether writing the object takes it from another installer.
func (o Owner) Adopts(desired *Desired, live metav1.Object) bool {
	return o.Name != "" && o.OtherOwner(live) != "" && o.Claims(desired, live)
}

// Predecessors lists the field managers whose fields become this owner's when it takes the object over.
// A field of theirs that the manifest lacks is then removed.
func (o Owner) Predecessors(desired *Desired, live metav1.Object) sets.Set[string] {
	adopts, isShared := o.Adopts(desired, live), o.Name != "" && !o.Claims(desired, live)
	if isShared || desired.Is(manifest.Namespace) || desired.Is(manifest.Node) || leavesValuesToOthers(desired) || (o.HasApplied(live) && !adopts) {
		return nil
	}
	names := slices.Clone(applyManagers)
	if o.Name != "" { // `bootstrap apply` leaves alone what `kubectl create` set, as `kubectl apply` does.
		names = append(names, createManagers...)
	}
	for _, entry := range live.GetManagedFields() {
		if adopts && (installer.Wrote(entry) || strings.HasPrefix(entry.Manager, managerPrefix)) {
			names = append(names, entry.Manager)
		}
	}
	return managersAmong(live, names).Delete(o.ManagerOf(live))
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
