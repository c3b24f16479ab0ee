package apply

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// update is the write of an existing object, worked out. It may take two requests: an apply removes only fields
// that are ours, so the fields of others that have to go are first transferred to us.
type update struct {
	writer   writer
	live     *unstructured.Unstructured
	removing []plan.Addition
	transfer managed.Transfer
	// taken is live after the first request, and live itself if that is not needed.
	taken *unstructured.Unstructured
	body  *unstructured.Unstructured
}

// newUpdate works out the update of a live object, without a dry run.
func (a *Applier) newUpdate(ctx context.Context, resource *kube.Resource, o *Object, live *unstructured.Unstructured) (*update, error) {
	fields, err := a.hashFields(ctx, o.Desired, live)
	if err != nil {
		return nil, err
	}
	removing := a.Owner.Reverted(o.Desired, live)
	if o.Recorded.Fields != "" && o.Recorded.Fields != fields {
		removing = append(removing, a.Owner.Displaced(o.Desired, live)...)
	}
	u := &update{writer: a.writerFor(resource, o.Desired, live), live: live}
	return u, u.remove(ctx, removing)
}

// remove adds to the fields of others that the update removes.
func (u *update) remove(ctx context.Context, additions []plan.Addition) (err error) {
	owner, d := u.writer.applier.Owner, u.writer.desired
	u.removing = append(u.removing, additions...)
	u.transfer, u.taken = owner.Transfer(d, u.live, u.removing), u.live
	if adopts := owner.Adopts(d, u.live); adopts || len(u.transfer) > 0 {
		if u.taken, err = u.writer.withTransfer(u.live, u.transfer); err != nil {
			return err
		}
		if adopts {
			dropInstallerKeys(u.taken)
		}
		// The marks change in the same write, so that a kill leaves the object with one owner.
		if owner.Name != "" {
			annotations := map[string]string{}
			maps.Copy(annotations, u.taken.GetAnnotations())
			maps.Copy(annotations, owner.Marks(u.live))
			u.taken.SetAnnotations(annotations)
		}
	}
	u.body, err = u.writer.body(ctx, u.taken)
	return err
}

// dropInstallerKeys removes the labels and annotations by which another installer knows the object as its own.
func dropInstallerKeys(u *unstructured.Unstructured) {
	for _, section := range []string{"labels", "annotations"} {
		maps.DeleteFunc(manifest.Map(u.Object, "metadata", section), func(key string, _ any) bool { return plan.IsInstallerKey(key) })
	}
}

// execute sends the update. A dry run comes first wherever a write that is rejected or only partly heeded
// would leave fields with the wrong manager, so that the next run could no longer tell what is to go.
func (u *update) execute(ctx context.Context) (_ *unstructured.Unstructured, err error) {
	if u.taken != u.live || len(u.droppedFields()) > 0 || len(u.strays()) > 0 {
		if _, rejection := u.dryRun(ctx); rejection != nil {
			return nil, rejection
		}
	}
	taken := u.live
	if u.taken != u.live {
		if taken, err = u.writer.writeMetadata(ctx, u.taken); err != nil {
			return nil, err
		}
	}
	written, rejection := u.writer.write(ctx, taken)
	return written, u.writer.recognizeImmutable(ctx, u.live, rejection)
}

// dryRun gives what the update would change. If the server rejects it, the changes are those that show without its answer.
func (u *update) dryRun(ctx context.Context) ([]event.FieldChange, error) {
	after, rejection := u.writer.send(ctx, u.body, forcedDryRun())
	if rejection == nil {
		after, rejection = u.afterTransfer(ctx, after)
	} else if cured, err := u.removeClashes(ctx, rejection); err != nil || cured {
		return u.declaredChanges(), err
	}
	switch {
	case rejection == nil:
		return diff.Between(u.live, after), u.checkDropped(ctx, after)
	case u.writer.clearingPatch(u.body, u.live, rejection) != nil:
		return u.declaredChanges(), nil
	}
	return u.declaredChanges(), u.writer.recognizeImmutable(ctx, u.live, rejection)
}

// declaredChanges compares the fields that the manifest sets, and adds the removal of those that are to go.
func (u *update) declaredChanges() []event.FieldChange {
	rest := u.live.DeepCopy()
	for _, addition := range u.removing {
		managed.Remove(rest.Object, addition.Path)
	}
	for _, path := range u.droppedFields() {
		managed.Remove(rest.Object, path[:managed.Depth(u.body.Object, path)+1])
	}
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

// afterTransfer takes the result of a dry-run apply, and removes the fields that would have been transferred before it.
// The server can't dry-run one write on top of another, so a third one, which has the effect of both, stands in for them.
func (u *update) afterTransfer(ctx context.Context, applied *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if u.taken == u.live {
		return applied, nil
	}
	staying := holdingsOf(u.taken, u.writer.manager).others.Union(managed.Fields(managed.Applied(applied, u.writer.manager)))
	for _, fields := range u.transfer {
		for _, path := range managed.Paths(fields) {
			if !managed.Reaches(staying, path) {
				managed.Remove(applied.Object, path)
			}
		}
	}
	if u.writer.applier.Owner.Adopts(u.writer.desired, u.live) {
		dropInstallerKeys(applied)
		for _, section := range []string{"labels", "annotations"} { // The manifest may set such a key itself.
			for key, value := range manifest.Map(u.body.Object, "metadata", section) {
				_ = unstructured.SetNestedField(applied.Object, value, "metadata", section, key) // The path holds only maps.
			}
		}
	}
	applied.SetManagedFields(u.live.GetManagedFields())
	applied.SetResourceVersion(u.live.GetResourceVersion())
	patch, err := mergePatch(u.live, applied)
	if err != nil {
		return nil, err
	}
	// The server fills many of the removed fields in again, as defaults.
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

// removedFields names the fields of others that the update has removed or reset, given its result.
func (u *update) removedFields(written *unstructured.Unstructured) []string {
	var names []string
	for _, addition := range u.writer.applier.Owner.Additions(u.writer.desired, u.live) {
		isInstallers := len(addition.Path) == 3 && plan.IsInstallerKey(managed.Keys(addition.Path)[len(managed.Keys(addition.Path))-1])
		if u.taken != u.live && !isInstallers && !sameAt(u.live, written, addition.Path) {
			names = append(names, managed.Format(addition.Path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withTransfer gives a copy of live in which the fields of the transfer are ours.
func (w writer) withTransfer(live *unstructured.Unstructured, transfer managed.Transfer) (*unstructured.Unstructured, error) {
	entries, err := transfer.To(w.manager, live.GetAPIVersion(), live.GetManagedFields())
	taken := live.DeepCopy()
	taken.SetManagedFields(entries)
	return taken, err
}

// writeMetadata replaces an object's metadata. A change since it was read is a conflict.
func (w writer) writeMetadata(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	data, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/metadata", "value": object.Object["metadata"]}})
	if err != nil {
		return nil, err
	}
	return w.resource.Objects(object.GetNamespace()).Patch(ctx, object.GetName(), types.JSONPatchType, data, metav1.PatchOptions{FieldManager: w.manager})
}

// mergeOwnUpdate moves the fields that our plain patches came to own into our apply's managedFields entry.
// Left in an Update entry, they could never be removed by an apply again.
func (w writer) mergeOwnUpdate(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	transfer := managed.Transfer{}
	for i, entry := range live.GetManagedFields() {
		if entry.Manager == w.manager && entry.Operation == metav1.ManagedFieldsOperationUpdate {
			transfer.Add(i, managed.Fields(&entry).RecursiveDifference(fieldpath.NewSet(managed.Path("status"))))
		}
	}
	if len(transfer) == 0 || w.desired.Is(manifest.Namespace) {
		return live, nil
	}
	merged, err := w.withTransfer(live, transfer)
	if err != nil {
		return nil, err
	}
	return w.writeMetadata(ctx, merged)
}

// isServerFault reports whether a request failed for a reason that has nothing to do with its object, and that a retry soon cures.
func isServerFault(err error) bool {
	return err != nil && !kube.IsPermanent(err) && !kube.IsDenial(err) && !strings.Contains(err.Error(), "webhook") &&
		!apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsMethodNotSupported(err)
}
