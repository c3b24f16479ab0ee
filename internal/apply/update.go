package apply

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/installer"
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
	fields, err := a.payloadOf(ctx, o.Desired).Fields(live)
	if err != nil {
		return nil, err
	}
	removing := a.Owner.Reverted(o.Desired, live)
	// An item that is only new in the manifest has not been lost. Where the record doesn't say, any that is missing may have been.
	if a.Owner.Marked(live) && o.Recorded.Fields != fields && o.Recorded.Items != a.payloadOf(ctx, o.Desired).Items(live) {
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
		if owner.Name != "" && owner.Claims(d, u.live) {
			annotations := map[string]string{}
			maps.Copy(annotations, u.taken.GetAnnotations())
			maps.Copy(annotations, owner.Marks(u.live))
			u.taken.SetAnnotations(annotations)
		}
	}
	body, err := u.writer.body(ctx, u.taken)
	if err == nil {
		u.body = body
	}
	return err
}

// dropInstallerKeys removes the labels and annotations by which another installer knows the object as its own.
func dropInstallerKeys(u *unstructured.Unstructured) {
	for _, section := range []string{"labels", "annotations"} {
		maps.DeleteFunc(manifest.Map(u.Object, "metadata", section), func(key string, _ any) bool { return installer.IsKey(key) })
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

// removedFields names the fields of others that the update has removed or reset, given its result.
func (u *update) removedFields(written *unstructured.Unstructured) []string {
	var names []string
	for _, addition := range u.writer.applier.Owner.Additions(u.writer.desired, u.live) {
		isInstallers := len(addition.Path) == 3 && installer.IsKey(managed.Keys(addition.Path)[len(managed.Keys(addition.Path))-1])
		if u.taken != u.live && !isInstallers && !managed.IsSameAt(u.live.Object, written.Object, addition.Path) {
			names = append(names, managed.Format(addition.Path))
		}
	}
	for _, list := range []fieldpath.Path{managed.Path("metadata", "finalizers"), managed.Path("metadata", "ownerReferences")} {
		if _, isDeclared := managed.Lookup(u.body.Object, list); u.taken != u.live && !isDeclared && !managed.IsSameAt(u.live.Object, written.Object, list) {
			names = append(names, managed.Format(list))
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
	return w.resource.Objects(object.GetNamespace()).Patch(ctx, object.GetName(), types.JSONPatchType, data, metav1.PatchOptions{FieldManager: w.patchManager})
}

// mergeOwnUpdate moves the fields that our plain patches came to own into our apply's managedFields entry.
// Left in an Update entry, they could never be removed by an apply again.
func (w writer) mergeOwnUpdate(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	transfer := managed.Transfer{}
	for i, entry := range live.GetManagedFields() {
		if entry.Manager == w.patchManager && entry.Operation == metav1.ManagedFieldsOperationUpdate {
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
