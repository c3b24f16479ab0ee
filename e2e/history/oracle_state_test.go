package history

// The oracle's first point: after exit 0, the cluster equals a new one that got the same config,
// apart from what the docs say is kept, shared or left alone.

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (h *history) checkState(t transition) {
	for _, i := range slices.Concat(t.after.ids(), t.before.ids()) {
		if _, isWanted := t.wanted[i]; h.recordLost && (!isWanted || h.known[i].isHook()) {
			h.unrecorded[i] = true
		}
	}
	for i, w := range t.wanted {
		if !w.isHook() {
			delete(h.unrecorded, i)
		}
		h.checkWanted(t, w)
	}
	for _, i := range t.after.ids() {
		if _, isWanted := t.wanted[i]; !isWanted {
			if fate := h.fateOf(t, i); fate == mustGo {
				h.expect("what has left the config is gone", false, "%s is still there", i)
			}
		}
	}
	for _, i := range t.before.ids() {
		if _, isWanted := t.wanted[i]; isWanted || t.after[i] != nil {
			continue
		}
		h.expect("a whole addon is removed only after a yes", h.fateOf(t, i) != mustStay, "%s is gone", i)
		h.counts.add("check: what has left the config is gone")
		if i.Kind == "Deployment" || i.Kind == "StatefulSet" {
			h.checkNoOrphans(i)
		}
	}
}

// fate is what the docs say of an object that is not in the config. checkNothingLost guards those that may never go.
type fate int

const (
	mustGo fate = iota
	mayStay
	mustStay
)

func (h *history) fateOf(t transition, i id) fate {
	w, isOurs := h.known[i]
	_, isNeighbour := h.neighbours[i]
	o := t.before[i]
	switch {
	case isNeighbour || h.targets[i] != nil || isDependent(i) || i.Kind == "Namespace" || h.unrecorded[i]:
		return mayStay
	case t.rollback != nil && o != nil && !t.rollback.own[i]: // checkRollback sees that it is untouched.
		return mayStay
	case !isOurs || o == nil:
		return mustGo
	case h.whyIrreplaceable(o, t.before) != "" || (i.Kind == "Secret" && h.hasHandMadeData(o)):
		return mayStay
	case t.withoutYes && !h.config.isEnabled(w.addon):
		return mustStay
	// What an earlier run left for want of a yes still needs one.
	case t.withoutYes && (!h.keepsAnObject(t, w.addon) || h.settled.wantedByID()[i].addon == ""):
		return mayStay
	}
	return mustGo
}

// keepsAnObject reports whether an addon still has one of the objects that it had. If not, pruning it is the removal of a whole addon.
func (h *history) keepsAnObject(t transition, addon string) bool {
	return slices.ContainsFunc(h.settled.wanted(), func(w wanted) bool { return w.addon == addon && t.wanted[w.id].addon == addon })
}

func (h *history) hasHandMadeData(secret *unstructured.Unstructured) bool {
	return slices.ContainsFunc(h.handwork[idOf(secret)], func(work *handwork) bool {
		return work.uid == secret.GetUID() && len(work.written.under("data.")) > 0
	})
}

// checkNoOrphans looks for what a deleted workload has left running. What still names its owner, the garbage collector will take.
func (h *history) checkNoOrphans(workload id) {
	kind := "ReplicaSet"
	if workload.Kind == "StatefulSet" {
		kind = "Pod"
	}
	for i, o := range h.list(kind, workload.Namespace, "app="+workload.Name) {
		h.expect("a deleted workload leaves nothing running", len(o.GetOwnerReferences()) > 0 || o.GetDeletionTimestamp() != nil, "%s has no owner", i)
	}
}

func (h *history) checkWanted(t transition, w wanted) {
	before, after := t.before[w.id], t.after[w.id]
	if w.role == passingHook {
		// A killed run may leave one that no later round has reason to run.
		h.expect("a hook that goes on success is gone", after == nil || h.wasKilled, "%s is still there", w.id)
		return
	}
	if w.role == lastingHook && h.wasRestored {
		return // A restored record may say that the hooks have run for these values.
	}
	exists := after != nil && after.GetDeletionTimestamp() == nil
	if h.expect("each object of the config exists", exists, "%s does not", w.id); !exists {
		return
	}
	switch {
	case w.role == generated:
		h.expect("a generated Secret has a value", len(content(after)["data.password"]) > len(`""`), "%s has none", w.id)
	case w.role == createOnly && isSameObject(before, after):
		was, is := withoutMarks(content(before)), withoutMarks(content(after))
		h.expect("a create_only object is left alone", maps.Equal(was, is), "%s has changed:%s", w.id, describe(differing(was, is), was, is))
	default:
		h.checkFields(t, w)
	}
}

func withoutMarks(l leaves) leaves {
	maps.DeleteFunc(l, func(path, _ string) bool { return isProductMark(path) })
	return l
}

// checkFields compares an object with its reference, and allows only the differences that the docs name.
func (h *history) checkFields(t transition, w wanted) {
	before, after, reference := t.before[w.id], t.after[w.id], h.reference(w)
	want, got, ours := content(reference), withoutMarks(content(after)), flatten(w.manifest)
	if h.script.restarts {
		delete(got, restartMark) // checkRestarts judges it.
	}
	if w.isTemplated && !w.isHook() {
		h.takeHelmMarks(t, w, got)
	}
	if w.role == placeholder {
		delete(ours, "data.token")
	}
	if w.Kind == "Widget" && len(after.GetFinalizers()) > 0 {
		want["metadata.finalizers"] = toJSON([]string{operatorFinalizer})
	}
	allowed := h.checkHandwork(t, w, ours, got)
	if w.autoscaled {
		h.wasAutoscaled[w.id] = true
	}
	// An autoscaler that has left the config, but may stay, still has a say in the size.
	if t.after[id{"HorizontalPodAutoscaler", w.Namespace, w.Name}] != nil {
		delete(ours, "spec.replicas")
	}
	if h.wasAutoscaled[w.id] && !ours.has("spec.replicas") && isSameObject(before, after) {
		size := content(before)["spec.replicas"]
		if allowed["spec.replicas"] = size; w.autoscaled {
			want["spec.replicas"] = size
			h.counts.add("check: an autoscaled workload keeps its size")
		}
	}
	wrong := slices.DeleteFunc(differing(want, got), func(path string) bool {
		return !ours.has(path) && got.has(path) && (allowed[path] == got[path] || strings.HasSuffix(path, restartedAt))
	})
	h.expect("an object equals that of a new cluster", len(wrong) == 0, "%s differs (new -> this):%s", w.id, describe(wrong, want, got))

	wantOrder, gotOrder := orders(reference), orders(after)
	for list, keys := range wantOrder {
		among := slices.DeleteFunc(gotOrder[list], func(key string) bool { return !slices.Contains(keys, key) })
		h.expect("a list is in the manifest's order", len(wrong) > 0 || slices.Equal(keys, among), "%s has %s as %v, not %v", w.id, list, among, keys)
	}
	isMarked := after.GetAnnotations()["bootstrap/owner"] != ""
	h.expect("an object is marked as ours unless it is shared", isMarked == (w.role != shared), "%s has the annotations %v", w.id, after.GetAnnotations())
}

// orders gives the keys of each list.
func orders(o *unstructured.Unstructured) map[string][]string {
	found := map[string][]string{}
	walkContent(o, func(string, any) {}, func(path string, keys []string) { found[path] = keys })
	return found
}

// checkHandwork checks that what has to stay of the edits by hand is there, and returns all of it that may be.
func (h *history) checkHandwork(t transition, w wanted, ours, got leaves) (allowed leaves) {
	allowed = leaves{}
	before, after := t.before[w.id], t.after[w.id]
	if !isSameObject(before, after) {
		return allowed
	}
	was := content(before)
	for _, work := range h.handwork[w.id] {
		if work.uid != after.GetUID() {
			continue
		}
		// What an editor put in place of our fields goes with their repair.
		goes := work.lasts == never || slices.ContainsFunc(work.removed, ours.has) || (t.revertEdits && !work.isAnonymous)
		for path, value := range work.written {
			if was[path] != value {
				delete(work.written, path)
				continue
			}
			// kubectl's own annotation takes the place of no field, even where its apply has removed one.
			if work.lasts == always || !goes || (strings.HasSuffix(path, lastApplied) && !t.revertEdits) {
				allowed[path] = value
			}
			if work.lasts == always || (work.lasts == untilReverted && !goes && isSafeFromRepair(path, ours, was)) {
				h.expect("a field added by hand stays", got[path] == value, "%s has lost %s", w.id, path)
				if work.lasts == untilReverted {
					h.expect("the plan notes a field added by hand", t.plan.hasNoteOn(w.id), "it has no note on %s, for %s", w.id, path)
				}
			}
		}
	}
	return allowed
}

// isSafeFromRepair is false for an entry of a list while one of our entries is missing, or if it is within one that has left the manifest.
func isSafeFromRepair(path string, ours, live leaves) bool {
	if !strings.Contains(path, "[") {
		return true
	}
	for our := range ours {
		if strings.Contains(our, "[") && !live.has(our) {
			return false
		}
	}
	outer, _, isNested := strings.Cut(path[:strings.LastIndex(path, "[")], "]")
	return !isNested || ours.has(outer+"].name")
}
