package apply

import (
	"context"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
)

// dryRun gives the object as the update would leave it. The result is nil if the server rejects it, or can't say.
//
// The server can't dry-run one write on top of another. Where the update takes two, a patch with the effect of both stands in for them.
func (u *update) dryRun(ctx context.Context) (*unstructured.Unstructured, error) {
	after, rejection := u.writer.send(ctx, u.body, forcedDryRun())
	if rejection == nil && u.taken != u.live {
		after, rejection = u.dryRunAs(ctx, u.withoutTransferred(after))
	} else if cured, err := u.removeClashes(ctx, rejection); err != nil {
		return nil, err
	} else if cured {
		return u.dryRunMerged(ctx)
	}
	switch {
	case rejection == nil:
		return after, u.checkDropped(ctx, after)
	case u.writer.clearingPatch(u.body, u.live, rejection) != nil:
		return u.dryRunMerged(ctx)
	}
	return nil, u.writer.recognizeImmutable(ctx, u.live, rejection)
}

// changes lists what the update changes, given the result of its dry run. Without one it compares the manifest's own fields, and those that are to go.
func (u *update) changes(after *unstructured.Unstructured) []event.FieldChange {
	if after != nil {
		return diff.Between(u.live, after)
	}
	rest := u.remainder()
	changes := diff.Between(u.live, rest)
	for _, change := range diff.Declared(rest, u.body) {
		if i := slices.IndexFunc(changes, func(removal event.FieldChange) bool { return removal.Path == change.Path }); i >= 0 {
			changes[i].To = change.To
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}

// remainder gives the live object less the fields that are to go.
func (u *update) remainder() *unstructured.Unstructured {
	rest, held := u.live.DeepCopy(), payload.HoldingsOf(u.taken, u.writer.manager)
	for _, path := range managed.Paths(held.Own) {
		if !isAllocated(u.live, path) {
			removeUnheld(rest, path, managed.Depth(u.body.Object, path)+1, held.Others)
		}
	}
	return rest
}

// withoutTransferred takes the result of a dry-run apply, and removes the fields that would have been transferred before it.
func (u *update) withoutTransferred(applied *unstructured.Unstructured) *unstructured.Unstructured {
	staying := payload.HoldingsOf(u.taken, u.writer.manager).Others.Union(managed.Fields(managed.Applied(applied, u.writer.manager)))
	for _, fields := range u.transfer {
		for _, path := range managed.Paths(fields) {
			removeUnheld(applied, path, managed.Depth(u.body.Object, path)+1, staying)
		}
	}
	if u.writer.applier.Owner.Adopts(u.writer.desired, u.live) {
		dropInstallerKeys(applied)
		for _, section := range []string{"labels", "annotations"} { // The manifest may set such a key itself.
			for key, value := range manifest.Map(u.body.Object, "metadata", section) {
				managed.Set(applied.Object, managed.Path("metadata", section, key), value)
			}
		}
	}
	return applied
}

// removeUnheld removes a field as an apply does: with the outermost mapping or item around it in which nobody
// holds a field any more, and so with the defaults in that. It looks no further out than depth steps from the top.
func removeUnheld(object *unstructured.Unstructured, path fieldpath.Path, depth int, held *fieldpath.Set) {
	// The entries of a Secret, a ConfigMap or metadata may be held by nobody, and are no defaults.
	if keys := managed.Keys(path); keys[0] != "spec" && len(keys) == len(path) {
		depth = max(depth, len(path))
	}
	for ; depth <= len(path); depth++ {
		// An item of a list goes with the fields that others hold in it, unless one of them holds the item itself.
		isUnheldItem := depth == len(path) && path[depth-1].FieldName == nil && !held.Has(path)
		if isUnheldItem || !managed.Reaches(held, path[:depth]) {
			managed.Remove(object.Object, path[:depth])
			return
		}
	}
}

// dryRunMerged is for an update whose apply the server accepts only after a first write. It merges the manifest here,
// which takes a built-in kind, and has the server fill the defaults in.
func (u *update) dryRunMerged(ctx context.Context) (*unstructured.Unstructured, error) {
	typed, err := scheme.Scheme.New(u.live.GroupVersionKind())
	if err != nil {
		return nil, nil
	}
	merged, patch := u.remainder(), u.body.DeepCopy().Object
	for range 2 { // The second time is without the defaults that clash.
		if merged.Object, err = strategicpatch.StrategicMergeMapPatch(merged.Object, patch, typed); err != nil {
			return nil, nil
		}
		after, rejection := u.dryRunAs(ctx, merged)
		if isServerFault(rejection) {
			return nil, rejection
		}
		if patch = staleDefaultsPatch(u.body, u.live, rejection); patch == nil {
			return after, nil
		}
	}
	return nil, nil
}

// dryRunAs dry-runs the patch that turns the live object into the given one.
func (u *update) dryRunAs(ctx context.Context, target *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	target.SetManagedFields(u.live.GetManagedFields())
	target.SetResourceVersion(u.live.GetResourceVersion())
	patch, err := mergePatch(u.live, target)
	if err != nil {
		return nil, err
	}
	return u.writer.resource.Objects(u.live.GetNamespace()).Patch(ctx, u.live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun, FieldManager: u.writer.manager})
}

func mergePatch(from, to *unstructured.Unstructured) ([]byte, error) {
	before, err := from.MarshalJSON()
	if err != nil {
		return nil, err
	}
	after, err := to.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}
