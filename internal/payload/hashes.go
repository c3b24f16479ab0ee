package payload

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
)

// countsGenerations lists the built-in kinds whose generation rises with every change outside metadata and status.
// Others have none, or, as a PriorityClass, one that stands still.
var countsGenerations = []string{
	"CronJob", "CustomResourceDefinition", "DaemonSet", "Deployment", "FlowSchema", "Ingress", "IngressClass", "Job", "MutatingWebhookConfiguration",
	"NetworkPolicy", "PodDisruptionBudget", "PriorityLevelConfiguration", "ReplicaSet", "ReplicationController", "StatefulSet",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
}

// Evidence hashes what changes with any write to the manifest's fields: the object's generation and the metadata
// that the manifest sets, or else its resourceVersion. The first is better, as it outlasts the writes of status.
func (p Payload) Evidence(live metav1.Object) string {
	d := p.Desired
	evidence := []any{d.Ignore, live.GetResourceVersion()}
	if kind := d.GroupVersionKind().GroupKind(); live.GetGeneration() > 0 && (!manifest.IsBuiltIn(kind) || slices.Contains(countsGenerations, kind.Kind)) {
		evidence = []any{d.Ignore, live.GetGeneration(), valuesAt(d.GetLabels(), live.GetLabels()), valuesAt(d.GetAnnotations(), live.GetAnnotations())}
		if len(d.GetOwnerReferences()) > 0 {
			evidence = append(evidence, live.GetOwnerReferences())
		}
	}
	encoded, _ := json.Marshal(evidence) // It was read from JSON.
	return Digest(encoded)
}

// valuesAt sets each key of keys to its value in values, and returns keys.
func valuesAt(keys, values map[string]string) map[string]string {
	for key := range keys {
		keys[key] = values[key]
	}
	return keys
}

// Fields hashes the set of fields that we own. Most writers take a field that they change out of
// that set, so a new hash is a sign of drift. A filled placeholder still counts as ours.
func (p Payload) Fields(live metav1.Object) (string, error) {
	set, err := p.filledPlaceholders(live)
	if err != nil {
		return "", err
	}
	encoded, err := set.Union(managed.Fields(p.Owner.AppliedEntry(live))).ToJSON()
	return Digest(encoded), err
}

// Stored hashes those of our values that an object has in another form than the manifest, as with a default within a
// list that is held whole. It is "" if there are none. It says nothing about metadata.
func (p Payload) Stored(live *unstructured.Unstructured) string {
	if p.Desired.Is(manifest.CRD) && live.Object["spec"] == nil {
		return "" // The answer to its creation has only metadata.
	}
	var differing []any
	for _, path := range managed.Paths(managed.Fields(p.Owner.AppliedEntry(live)).Leaves()) {
		if !managed.HasPrefix(path, managed.Path("metadata")) && !managed.IsSameAt(live.Object, p.Desired.Object, path) {
			value, _ := managed.Lookup(live.Object, path)
			differing = append(differing, path.String(), value)
		}
	}
	if differing == nil {
		return ""
	}
	// A value that `ignore` has let stand is drift once that rule goes.
	encoded, _ := json.Marshal([]any{p.Desired.Ignore, differing}) // It was read from JSON.
	return Digest(encoded)
}

// Items hashes the set of list items that we own.
func (p Payload) Items(live metav1.Object) string {
	var items []byte
	for _, path := range managed.Paths(managed.Fields(p.Owner.AppliedEntry(live))) {
		if path[len(path)-1].FieldName == nil {
			items = append(items, path.String()...)
		}
	}
	return Digest(items)[:8]
}

// Filled gives the paths, with spaces between them, of the empty values that the server has filled in an object that matches its manifest.
func (p Payload) Filled(live *unstructured.Unstructured) string {
	var paths []string
	for _, path := range filledByServer(p.Desired, live, managed.Fields(p.Owner.AppliedEntry(live))) {
		paths = append(paths, managed.Format(path))
	}
	return strings.Join(paths, " ")
}
