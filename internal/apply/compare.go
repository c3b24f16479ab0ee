package apply

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// countsGenerations lists the built-in kinds whose generation rises with every change outside metadata and status.
// Others have none, or, as a PriorityClass, one that stands still.
var countsGenerations = []string{
	"CronJob", "CustomResourceDefinition", "DaemonSet", "Deployment", "FlowSchema", "Ingress", "IngressClass", "Job", "MutatingWebhookConfiguration",
	"NetworkPolicy", "PodDisruptionBudget", "PriorityLevelConfiguration", "ReplicaSet", "ReplicationController", "StatefulSet",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
}

// evidenceOf hashes what changes with any write to the manifest's fields: the object's generation and the metadata
// that the manifest sets, or else its resourceVersion. The first is better, as it outlasts the writes of status.
func evidenceOf(d *plan.Desired, live metav1.Object) string {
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

// compare finds out whether a write would change an object. sameFields says that we hold the very fields that the record has for this manifest.
func (w writer) compare(ctx context.Context, live *unstructured.Unstructured, sameFields bool) (plan.Comparison, error) {
	body, err := w.body(ctx, live)
	if err != nil {
		return plan.NotCompared, err
	}
	own := managed.Fields(managed.Applied(live, w.manager))
	paths := managed.Paths(own.Leaves())
	if kind := live.GroupVersionKind().GroupKind(); manifest.MakesPods(kind) {
		account := managed.Path(append(manifest.PodSpecPath(kind), "serviceAccountName")...)
		if _, isSent := managed.Lookup(body.Object, account); isSent { // It may be sent only to be cleared.
			paths = append(paths, account)
		}
	}
	if sameFields && managed.HaveSameOrder(live.Object, body.Object, own) && !slices.ContainsFunc(paths, func(path fieldpath.Path) bool { return !sameAt(live, body, path) }) {
		return plan.Matches, nil
	}

	// Values may differ only by a default or a notation, which the server alone knows.
	switch after, err := w.send(ctx, body, forcedDryRun()); {
	case isServerFault(err):
		return plan.NotCompared, err
	// A webhook that is down, or a user who may only read, must not make drift of a write to status.
	case err != nil && sameFields && managed.HaveSameOrder(live.Object, body.Object, own) && len(diff.Unmet(body, live)) == 0:
		return plan.Matches, nil
	// A field that has our value is still taken back from another manager, or it could never leave with the manifest.
	case err == nil && len(diff.Between(live, after)) == 0 && managed.Fields(managed.Applied(after, w.manager)).Difference(own).Empty():
		return plan.Matches, nil
	}
	return plan.Differs, nil
}

var (
	conflictManager = regexp.MustCompile(`conflict with "([^"]+)"`)
	listIndex       = regexp.MustCompile(`\[\d+\]`)
)

// conflictingManagers lists the field managers that hold a field of the manifest with another value. An apply without force names them in its refusal.
func (u *update) conflictingManagers(ctx context.Context) []string {
	_, err := u.writer.send(ctx, u.body, metav1.PatchOptions{DryRun: dryRun})
	var managers []string
	for _, cause := range kube.Causes(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); match != nil {
			managers = append(managers, match[1])
		}
	}
	return managers
}

// describeDrift says who has changed the object since the last run. changes are those of its repair, and hasReturned says that the last write was one too.
func (u *update) describeDrift(managers []string, changes []event.FieldChange, hasReturned bool) string {
	for _, addition := range u.removing {
		managers = append(managers, addition.Manager)
	}
	if len(managers) == 0 {
		return "a field of the manifest was removed or changed outside bootstrap"
	}
	slices.Sort(managers)
	description := "changed by " + strings.Join(slices.Compact(managers), ", ")
	if len(changes) == 0 || !hasReturned {
		return description
	}
	return description + " once more; to leave it so, add `" + ignoreLine(u.writer.desired, changes) + "`"
}

// ignoreLine writes the entry of `ignore` that covers the changes. A list whose items have no names is named whole.
func ignoreLine(d *plan.Desired, changes []event.FieldChange) string {
	var paths []string
	for _, change := range changes {
		if path := listIndex.Split(change.Path, 2)[0]; !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	quoted, _ := json.Marshal(paths) // JSON is YAML.
	return "ignore: [{target: {kind: " + d.GetKind() + ", name: " + d.GetName() + "}, paths: " + string(quoted) + "}]"
}
