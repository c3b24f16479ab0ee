// Package payload works out what is sent for a manifest, and the hashes by which a later run knows it. It does no I/O.
package payload

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// Payload is one manifest, as one owner writes it.
type Payload struct {
	Desired *plan.Desired
	Owner   plan.Owner
	// IsAutoscaled reports whether an autoscaler in the cluster targets the object. It is called only where that matters.
	IsAutoscaled func() (bool, error)
}

// Body gives what is sent to make live, which may be nil, what the manifest says.
func (p Payload) Body(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	owner, d := p.Owner, p.Desired
	body := (&manifest.Object{Unstructured: d.Unstructured}).CopyMetadata().Unstructured
	if live != nil {
		body = body.DeepCopy()
		held := HoldingsOf(live, owner.ManagerOf(live))
		if err := p.leaveToOthers(body, live, held); err != nil {
			return nil, err
		}
		keepRestartMark(d, body, live, held)
		resetDerived(body, live, held, owner.Marked(live))
		if d.Is(manifest.Node) {
			body.SetUID(live.GetUID()) // With a UID, an apply never creates.
		}
	}
	if owner.Name != "" && (live == nil || owner.Claims(d, live)) {
		annotations := owner.Marks(live)
		maps.Copy(annotations, body.GetAnnotations())
		body.SetAnnotations(annotations)
		if d.Release.Name != "" {
			d.Release.Mark(body)
		}
		if d.Implied {
			body.SetLabels(map[string]string{plan.NameLabel: body.GetName()})
		}
	}
	return body, nil
}

// Holdings says who holds the fields of a live object.
type Holdings struct {
	Own, Others *fieldpath.Set
	programs    *fieldpath.Set // those of Others that are not a person's at kubectl
}

// HoldingsOf parts an object's managed fields into those of one field manager and the rest.
func HoldingsOf(live *unstructured.Unstructured, manager string) Holdings {
	held := Holdings{fieldpath.NewSet(), fieldpath.NewSet(), fieldpath.NewSet()}
	for _, entry := range live.GetManagedFields() {
		fields := managed.Fields(&entry)
		if entry.Manager == manager {
			held.Own = held.Own.Union(fields)
			continue
		}
		if held.Others = held.Others.Union(fields); !plan.IsEditor(entry.Manager) {
			held.programs = held.programs.Union(fields)
		}
	}
	return held
}

// resetDerived is for the fields that the server derives from others, and then keeps. No manager holds such a field,
// so no apply removes it. Sent empty, it is derived anew, in the same write as the change that outdates it.
func resetDerived(body, live *unstructured.Unstructured, held Holdings, isOurs bool) {
	kind := body.GroupVersionKind().GroupKind()
	spec, liveSpec := manifest.Map(body.Object, "spec"), manifest.Map(live.Object, "spec")
	switch {
	case spec == nil:
	case manifest.MakesPods(kind):
		path := manifest.PodSpecPath(kind)
		if pod := manifest.Map(body.Object, path...); pod != nil {
			// A Pod or Job can't change, and admission gives a Pod its account.
			isTemplate := kind != manifest.Pod && kind != manifest.Job
			resetAccount(pod, manifest.Map(live.Object, path...), path, held, isOurs && isTemplate)
			if isTemplate {
				resetPullPolicies(pod, live, path, held)
			}
		}
	case kind == manifest.NetworkPolicy:
		// Egress rules have no effect while policyTypes is as it was derived without them.
		if managed.IsEmpty(spec["policyTypes"]) && managed.IsEmpty(spec["egress"]) != managed.IsEmpty(liveSpec["egress"]) && !held.Others.Has(managed.Path("spec", "policyTypes")) {
			spec["policyTypes"] = []any{}
		}
	case kind == manifest.Service:
		path := managed.Path("spec", "ipFamilyPolicy")
		if spec["ipFamilyPolicy"] == nil && held.Own.Has(path) && !held.Others.Has(path) && spec["type"] != string(corev1.ServiceTypeExternalName) &&
			len(manifest.Map(spec, "selector")) > 0 {
			spec["ipFamilyPolicy"] = string(corev1.IPFamilyPolicySingleStack)
		}
	}
}

// resetAccount handles serviceAccountName and its deprecated alias, each of which the server refills from the other.
// clearsUnheld also clears an account that nobody holds.
func resetAccount(pod, livePod map[string]any, podPath []string, held Holdings, clearsUnheld bool) {
	const name, alias = "serviceAccountName", "serviceAccount"
	holds := func(set *fieldpath.Set) bool {
		return set.Has(managed.Path(append(slices.Clone(podPath), name)...)) || set.Has(managed.Path(append(slices.Clone(podPath), alias)...))
	}
	switch current := manifest.Text(livePod, name); {
	case manifest.Text(pod, name) != "", manifest.Text(pod, alias) == current:
	case manifest.Text(pod, alias) != "":
		pod[name] = pod[alias]
	case !holds(held.Others) && (clearsUnheld || holds(held.Own)):
		pod[name], pod[alias] = "", ""
	}
}

// resetPullPolicies has the server derive anew the imagePullPolicy of each container whose image changes.
func resetPullPolicies(pod map[string]any, live *unstructured.Unstructured, podPath []string, held Holdings) {
	for _, list := range []string{"initContainers", "containers"} {
		for _, container := range manifest.Maps(pod, list) {
			path := append(managed.Path(append(slices.Clone(podPath), list)...), fieldpath.KeyElementByFields("name", manifest.Text(container, "name")))
			current, _ := managed.Lookup(live.Object, slices.Concat(path, managed.Path("image")))
			if current != nil && container["image"] != nil && !reflect.DeepEqual(current, container["image"]) && container["imagePullPolicy"] == nil &&
				!held.Others.Has(slices.Concat(path, managed.Path("imagePullPolicy"))) {
				container["imagePullPolicy"] = ""
			}
		}
	}
}
