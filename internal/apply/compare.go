package apply

import (
	"context"
	"encoding/json"
	"errors"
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

// compare finds out whether a write would change an object. sameFields says that we hold the very fields that the record has for this manifest,
// and stored is the record's hash of the values that the server has its own form for.
func (w writer) compare(ctx context.Context, live *unstructured.Unstructured, sameFields bool, stored string) (plan.Comparison, error) {
	body, err := w.body(ctx, live)
	if err != nil {
		return plan.NotCompared, err
	}
	own := managed.Fields(managed.Applied(live, w.manager))
	paths := managed.Paths(own.Leaves())
	if stored != "" && stored == w.applier.payloadOf(ctx, w.desired).Stored(live) {
		// Each has the manifest's value, or the one that the server made of that. But replicas may be those of an autoscaler that has gone.
		paths = slices.DeleteFunc(paths, func(path fieldpath.Path) bool {
			return !managed.HasPrefix(path, managed.Path("metadata")) && !path.Equals(managed.Path("spec", "replicas"))
		})
	}
	if kind := live.GroupVersionKind().GroupKind(); manifest.MakesPods(kind) {
		account := managed.Path(append(manifest.PodSpecPath(kind), "serviceAccountName")...)
		if _, isSent := managed.Lookup(body.Object, account); isSent { // It may be sent only to be cleared.
			paths = append(paths, account)
		}
	}
	if sameFields && managed.HaveSameOrder(live.Object, body.Object, own) && !slices.ContainsFunc(paths, func(path fieldpath.Path) bool { return !managed.IsSameAt(live.Object, body.Object, path) }) {
		return plan.Matches, nil
	}

	// Values may differ only by a default or a notation, which the server alone knows.
	switch after, err := w.send(ctx, body, forcedDryRun()); {
	case isServerFault(err):
		return plan.NotCompared, err
	case changedMeanwhile(live, after):
		return plan.NotCompared, errChanged
	// A webhook that is down, or a user who may only read, must not make drift of a write to status.
	case err != nil && sameFields && managed.HaveSameOrder(live.Object, body.Object, own) && len(diff.Unmet(body, live)) == 0:
		return plan.Matches, nil
	// A field that has our value is still taken back from another manager, or it could never leave with the manifest.
	case err == nil && len(diff.Between(live, after)) == 0 && managed.Fields(managed.Applied(after, w.manager)).Difference(own).Empty():
		return plan.Matches, nil
	}
	return plan.Differs, nil
}

var errChanged = errors.New("it changed while it was being compared")

// changedMeanwhile reports whether someone else's write, between a read and a dry run, may be among their differences. after may be nil.
func changedMeanwhile(live, after *unstructured.Unstructured) bool {
	return after != nil && after.GetResourceVersion() != live.GetResourceVersion() && len(diff.Between(live, after)) > 0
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
	// Whoever takes our own mark off is another installer, and no controller to leave fields to.
	losesMark := slices.ContainsFunc(changes, func(c event.FieldChange) bool { return strings.Contains(c.Path, plan.OwnerAnnotation) })
	if len(changes) == 0 || !hasReturned || losesMark {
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
