package history

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The names of other owners' ConfigMaps.
const (
	helmsName  = "helms"
	twinsName  = "twins"
	sharedName = "shared"
)

// sharedKey is what the shared ConfigMap's own maker has put in it.
const sharedKey = "theirs"

// settleNeighbours puts other owners' objects in the history's first namespace.
func (h *history) settleNeighbours() bool {
	if h.live[id{Kind: "Namespace", Name: h.Name}] == nil {
		h.create("", "kubectl-create", manifest("Namespace", h.Name, fields{}))
	}
	helms := manifest("ConfigMap", helmsName, fields{"data": fields{"a": "theirs"}})
	helms["metadata"].(fields)["labels"] = fields{"app.kubernetes.io/managed-by": "Helm"}
	helms["metadata"].(fields)["annotations"] = fields{"meta.helm.sh/release-name": "theirs", "meta.helm.sh/release-namespace": h.Name}
	theirs := snapshot{}
	for manager, m := range map[string]fields{"helm": helms, "kubectl-create": manifest("ConfigMap", "plain", fields{"data": fields{"a": "theirs"}})} {
		o := h.create(h.Name, manager, m)
		theirs[idOf(o)] = o
	}
	common := h.create(h.Name, "some-controller", manifest("ConfigMap", sharedName, fields{"data": fields{sharedKey: "theirs"}}))
	h.known[idOf(common)] = wanted{id: idOf(common), role: shared}
	h.handwork[idOf(common)] = []*handwork{{uid: common.GetUID(), written: content(common).under("data."), lasts: always}}

	if state := h.script.twinStateNamespace; state != "" {
		// Its addon has the name of one of ours, too.
		twin := config{Addons: []*addon{{Name: h.config.Addons[0].Name, Namespace: h.Name, Objects: []*object{{Kind: "ConfigMap", Name: twinsName}}}}}
		h.expectStatus(h.runOn(twin, state, nil, "up", "-y", "--no-wait"), 0)
		before := h.live
		h.live = h.snapshot()
		for _, i := range before.ids() {
			h.expect("another config leaves ours alone", isSameObject(before[i], h.live[i]), "%s is gone", i)
		}
		maps.Copy(theirs, h.records(state))
		maps.Copy(theirs, h.parts(true))
		if i := (id{"ConfigMap", h.Name, twinsName}); h.live[i] != nil {
			theirs[i] = h.live[i]
		}
	}
	for i, o := range theirs {
		h.live[i], h.neighbours[i] = o, o.GetResourceVersion()
	}
	h.live[idOf(common)] = common
	return true
}

func (h *history) create(namespace, manager string, manifest fields) *unstructured.Unstructured {
	o := h.parse(toJSON(manifest))
	created, err := h.client(o.GetKind(), namespace).Create(h.T.Context(), o, metav1.CreateOptions{FieldManager: manager})
	must(h.T, err)
	return created
}

// storage is how the Widgets' operator gives a Widget its claim.
type storage string

const (
	ownedClaim         storage = "owns a claim"
	claimThroughLink   storage = "owns a ConfigMap that owns a claim"
	claimWithFinalizer storage = "owns a claim and has a finalizer"
)

const (
	operatorManager   = "widget-operator"
	operatorFinalizer = "history.test/delete-storage"
	// dependentPrefix begins the names of what the operator and the StatefulSet controller make.
	dependentPrefix = "data-"
)

func isDependent(i id) bool { return strings.HasPrefix(i.Name, dependentPrefix) }

// letControllersWork waits for what Kubernetes' controllers owe the last run, and then plays the Widgets' operator.
func (h *history) letControllersWork() {
	busy := false
	for _, i := range h.live.ids() {
		if !isAtRest(h.live[i]) {
			busy = true
			h.Eventually(i.String()+" at rest", func() bool { return isAtRest(h.get(i)) })
		}
	}
	if busy {
		h.live = h.snapshot()
	}
	for _, i := range h.live.ids() {
		if i.Kind == "Widget" && h.live[i].GetDeletionTimestamp() == nil {
			h.operate(h.live[i])
		}
	}
}

func isAtRest(o *unstructured.Unstructured) bool {
	switch {
	case o == nil:
		return true
	case o.GetDeletionTimestamp() != nil:
		return !slices.ContainsFunc(o.GetFinalizers(), func(name string) bool {
			return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
		})
	}
	return o.GetKind() != "StatefulSet" || isObserved(o)
}

func isObserved(workload *unstructured.Unstructured) bool {
	observed, _, _ := unstructured.NestedInt64(workload.Object, "status", "observedGeneration")
	return observed >= workload.GetGeneration()
}

func (h *history) operate(widget *unstructured.Unstructured) {
	way, _, _ := unstructured.NestedString(widget.Object, "spec", "storage")
	owner, name := widget, dependentPrefix+widget.GetName()
	switch storage(way) {
	case "":
		return
	case claimThroughLink:
		owner = h.own(widget, manifest("ConfigMap", name, fields{}))
	case claimWithFinalizer:
		if len(widget.GetFinalizers()) == 0 {
			h.live[idOf(widget)] = h.patch(widget, operatorManager, mergePatch, fields{"metadata": fields{"finalizers": []string{operatorFinalizer}}})
		}
	}
	h.own(owner, manifest("PersistentVolumeClaim", name, fields{"spec": claimSpec()}))
}

// own makes an object for its owner, or takes up the one that an earlier owner left.
func (h *history) own(owner *unstructured.Unstructured, m fields) *unstructured.Unstructured {
	references := []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	i := idIn(owner.GetNamespace(), m)
	if o := h.live[i]; o != nil && metav1.IsControlledBy(o, owner) {
		return o
	}
	m["metadata"].(fields)["ownerReferences"] = references
	o, err := h.client(i.Kind, i.Namespace).Apply(h.T.Context(), i.Name, h.parse(toJSON(m)), metav1.ApplyOptions{FieldManager: operatorManager, Force: true})
	must(h.T, err)
	h.live[i] = o
	return o
}
