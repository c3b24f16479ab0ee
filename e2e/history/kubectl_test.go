package history

// These are the API calls that kubectl makes, under its field managers. Starting kubectl itself would double a history's cost.

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	mergePatch     = types.MergePatchType
	strategicPatch = types.StrategicMergePatchType

	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	restartedAt = "kubectl.kubernetes.io/restartedAt"
)

func (h *history) patch(o *unstructured.Unstructured, manager string, kind types.PatchType, patch any, subresources ...string) *unstructured.Unstructured {
	body, isText := patch.([]byte)
	if !isText {
		body = []byte(toJSON(patch))
	}
	options := metav1.PatchOptions{FieldManager: manager}
	if kind == types.ApplyPatchType {
		options.Force = new(true)
	}
	patched, err := h.client(o.GetKind(), o.GetNamespace()).Patch(h.T.Context(), o.GetName(), kind, body, options, subresources...)
	must(h.T, err)
	return patched
}

// threeWayPatch sends what turns the live object into modified, and removes what original has and modified lacks.
func (h *history) threeWayPatch(live *unstructured.Unstructured, manager, original, modified string) {
	typed, err := scheme.Scheme.New(live.GroupVersionKind())
	if err != nil { // It is a custom kind.
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(original), []byte(modified), []byte(toJSON(live)))
		must(h.T, err)
		h.patch(live, manager, mergePatch, patch)
		return
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	must(h.T, err)
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(original), []byte(modified), []byte(toJSON(live)), meta, true)
	must(h.T, err)
	h.patch(live, manager, strategicPatch, patch)
}

func (h *history) kubectlEdit(live *unstructured.Unstructured, edit func(o fields)) {
	edited := live.DeepCopy()
	edit(edited.Object)
	h.threeWayPatch(live, "kubectl-edit", toJSON(live), toJSON(edited))
}

func (h *history) kubectlPatch(live *unstructured.Unstructured, patch fields) {
	h.patch(live, "kubectl-patch", mergePatch, patch)
}

func (h *history) kubectlApply(live *unstructured.Unstructured, body fields) {
	m := manifest(live.GetKind(), live.GetName(), body)
	metadata := m["metadata"].(fields)
	metadata["namespace"], metadata["annotations"] = live.GetNamespace(), fields{}
	metadata["annotations"] = fields{lastApplied: toJSON(m) + "\n"}
	h.threeWayPatch(live, "kubectl-client-side-apply", live.GetAnnotations()[lastApplied], toJSON(m))
}

// kubectlApplyOnServer is `kubectl apply --server-side --force-conflicts`, less kubectl's migration of an earlier client-side apply.
func (h *history) kubectlApplyOnServer(live *unstructured.Unstructured, body fields) {
	h.patch(live, "kubectl", types.ApplyPatchType, manifest(live.GetKind(), live.GetName(), body))
}

func (h *history) kubectlScale(live *unstructured.Unstructured, replicas int) {
	h.patch(live, "kubectl", mergePatch, fields{"spec": fields{"replicas": replicas}}, "scale")
}

func (h *history) kubectlRolloutRestart(live *unstructured.Unstructured, at string) {
	h.patch(live, "kubectl-rollout", strategicPatch, fields{"spec": fields{"template": fields{"metadata": fields{"annotations": fields{restartedAt: at}}}}})
}

// kubectlRolloutUndo puts back the pod template and the annotations of the Deployment's last revision but one, if it has one.
func (h *history) kubectlRolloutUndo(live *unstructured.Unstructured) {
	h.Eventually("the Deployment's ReplicaSet", func() bool { return isObserved(h.get(idOf(live))) })
	var sets []*unstructured.Unstructured
	for _, set := range h.list("ReplicaSet", live.GetNamespace(), "app="+live.GetName()) {
		if metav1.IsControlledBy(set, live) {
			sets = append(sets, set)
		}
	}
	if len(sets) < 2 {
		return
	}
	revision := func(set *unstructured.Unstructured) int {
		number, _ := strconv.Atoi(set.GetAnnotations()["deployment.kubernetes.io/revision"])
		return number
	}
	slices.SortFunc(sets, func(a, b *unstructured.Unstructured) int { return cmp.Compare(revision(b), revision(a)) })
	template := child(sets[1].Object, "spec", "template")
	delete(child(template, "metadata", "labels"), "pod-template-hash")

	annotations, current := sets[1].GetAnnotations(), h.get(idOf(live)).GetAnnotations()
	for _, key := range []string{
		lastApplied, "deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
	} {
		if delete(annotations, key); current[key] != "" {
			annotations[key] = current[key]
		}
	}
	h.patch(live, "kubectl", types.JSONPatchType, []fields{
		{"op": "replace", "path": "/spec/template", "value": template},
		{"op": "replace", "path": "/metadata/annotations", "value": annotations},
	})
}

func (h *history) kubectlDelete(live *unstructured.Unstructured) {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	must(h.T, h.client(live.GetKind(), live.GetNamespace()).Delete(h.T.Context(), live.GetName(), options))
}

// child gives the mapping at a path, which it adds if need be.
func child(o fields, path ...string) fields {
	for _, key := range path {
		if o[key] == nil {
			o[key] = fields{}
		}
		o = o[key].(fields)
	}
	return o
}

// entries gives the mappings of a list, which may be absent.
func entries(o fields, key string) (found []fields) {
	list, _ := o[key].([]any)
	for _, entry := range list {
		found = append(found, entry.(fields))
	}
	return found
}
