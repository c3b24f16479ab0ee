package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// schemaLag is how long API servers may go on using a CRD's old schema.
const schemaLag = 10 * time.Second

// inTheWay is a live object that has to be gone before ours can be made.
type inTheWay struct{ live metav1.Object }

func (inTheWay) Error() string { return "it is being deleted" }

// write confirms one object whose gates are open.
func (try *attempt) write(ctx context.Context, t *task, resource *kube.Resource) error {
	for {
		if err := try.books.awaitLease(ctx, try.waiter); err != nil {
			return err
		}
		if err := try.slots.take(ctx, t); err != nil {
			return err
		}
		try.recheck(ctx, t, resource)
		err := try.writeOnce(ctx, t, resource)
		try.slots.free(t)

		if old, waits := errors.AsType[inTheWay](err); waits {
			t.surveyed = false
			if err := try.await(ctx, try.goneGate(t.Node, resource, t.ID, old.live.GetUID())); err != nil {
				return err
			}
			continue
		}
		if kube.IsSchemaError(err) && try.schemaJustChanged(t) {
			return errors.New(kube.Describe(err)) // Without its status it counts as transient.
		}
		if !errors.Is(err, record.ErrLapsed) && !errors.Is(err, apply.ErrReadFirst) {
			return err
		}
	}
}

func (r *run) schemaJustChanged(t *task) bool {
	for _, edge := range t.Edges {
		crd := r.taskOf[edge.To]
		if edge.Until == graph.Established && crd.before != nil && crd.result != event.Unchanged && time.Since(crd.writtenAt) < schemaLag {
			return true
		}
	}
	return false
}

func (a *addonRun) writeOnce(ctx context.Context, t *task, resource *kube.Resource) error {
	live, err := a.read(ctx, t, resource)
	if apierrors.IsForbidden(err) && t.Implied {
		a.confirm(t, event.Unchanged, nil, record.Entry{ID: t.ID}) // A user who is confined to it can't see it.
		return nil
	}
	if err != nil {
		return err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return inTheWay{live}
	}
	rerun := a.isFailedJob(t, live)
	if !rerun {
		if settled, err := a.settle(ctx, t, asMetadata(live)); settled || err != nil {
			return err
		}
	}
	if err := a.books.checkLease(); err != nil {
		return err
	}
	if rerun {
		t.note = "it had failed, so it runs again"
		return a.recreate(ctx, t, resource, live, "status")
	}
	if live != nil {
		if live, err = a.prepareUpdate(ctx, t, resource, live); err != nil {
			return err
		}
	}
	written, err := a.send(ctx, t, resource, live)
	if field := apply.ImmutableField(err); field != "" && live != nil {
		t.note = "recreated, because " + field + " can't change"
		return a.recreate(ctx, t, resource, live, field)
	}
	if err != nil {
		return err
	}
	if written.GetDeletionTimestamp() != nil {
		return inTheWay{written}
	}
	fields, err := a.applier.Fields(ctx, t.desired, written)
	if err != nil {
		return err
	}
	if health.HasReadiness(written) {
		t.reply = written
	}
	if t.is(manifest.CRD) && (t.isAwaited || a.awaitsReadiness()) && health.Judge(written).State == health.Pending {
		resource.WatchFrom(written)
	}
	t.writtenAt = time.Now()
	result := a.applier.Outcome(t.before, written)
	if t.before != nil && t.before.GetDeletionTimestamp() != nil {
		result = event.Created
	}
	if result == event.Unchanged {
		t.note = "" // Only the ownership of fields has moved.
	}
	a.confirm(t, result, written, record.Entry{
		ID: manifest.IDOf(written), UID: written.GetUID(), Hash: t.desired.Hash, Fields: fields,
		Bundles: t.desired.Bundles, Shared: !a.applier.Marked(written),
	})
	return nil
}

func (a *addonRun) send(ctx context.Context, t *task, resource *kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !t.isWrittenUnread() {
		return a.applier.Write(ctx, resource, t.desired, live)
	}
	t.surveyed = false // A second try starts with a read.
	return a.applier.WriteIfAbsent(ctx, resource, t.desired)
}

func (a *addonRun) read(ctx context.Context, t *task, resource *kube.Resource) (live *unstructured.Unstructured, err error) {
	if !t.surveyed || t.live != nil {
		if live, err = resource.Get(ctx, t.ID.Namespace, t.ID.Name); err != nil {
			return nil, err
		}
	}
	madeByOther := t.before == nil && live != nil && !a.applier.HasApplied(live)
	if !t.hasBefore || madeByOther {
		t.before, t.hasBefore = live, true
	}
	return live, nil
}

// asMetadata keeps a nil pointer from turning into an interface that is not nil.
func asMetadata[T any, P interface {
	*T
	metav1.Object
}](object P) metav1.Object {
	if object == nil {
		return nil
	}
	return object
}

// isFailedJob finds a Job of ours that failed in an earlier run. Left alone, it would fail every rerun.
func (a *addonRun) isFailedJob(t *task, live *unstructured.Unstructured) bool {
	return t.is(manifest.Job) && !t.CreateOnly && live != nil && t.before != nil && t.before.GetUID() == live.GetUID() &&
		a.applier.Marked(live) && a.applier.OtherOwner(live) == "" && health.Judge(t.before).State == health.Failed
}

// prepareUpdate checks an existing object, takes it over, and finds out who has changed it.
func (a *addonRun) prepareUpdate(ctx context.Context, t *task, resource *kube.Resource, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if err := apply.CheckStoredVersions(t.desired, live); err != nil {
		return nil, err
	}
	if drifted, err := a.hasDrifted(ctx, t, live); err != nil {
		return nil, err
	} else if drifted && t.note == "" {
		t.note = "repaired: " + describeDrift(a.applier.ChangedBy(ctx, resource, t.desired, live))
	}
	owner := a.applier.OtherOwner(live)
	taken, managers, err := a.applier.TakeOver(ctx, resource, t.desired, live)
	if owner != "" && a.books != nil && !t.is(manifest.Namespace) {
		t.note = "adopted from " + owner
	} else if len(managers) > 0 {
		t.note = "taken over from " + strings.Join(managers, ", ")
	} else if a.books != nil && !a.applier.Claims(t.desired, live) && !a.applier.HasApplied(live) && !t.is(manifest.Namespace) {
		t.note = "it existed already, so it is shared and will never be deleted"
	}
	return taken, err
}

func describeDrift(managers []string) string {
	if len(managers) == 0 {
		return "a field of the manifest was removed or changed outside bootstrap"
	}
	return "changed by " + strings.Join(managers, ", ")
}

func (a *addonRun) recreate(ctx context.Context, t *task, resource *kube.Resource, live *unstructured.Unstructured, field string) error {
	if err := a.applier.CheckRecreate(ctx, resource, t.desired, live, field); err != nil {
		return err
	}
	if err := apply.Delete(ctx, resource, t.ID, live.GetUID()); err != nil {
		return err
	}
	t.recorded = record.Entry{}
	return inTheWay{live}
}

func (a *addonRun) confirm(t *task, result event.Result, live metav1.Object, entry record.Entry) {
	entry.CNI, entry.Kept = t.isRecordedAsCNI(), false
	// A run that waits learns how a Job ends. One that doesn't must assume the best, or every run would start it again.
	if t.deletesItself() && !a.awaitsReadiness() {
		entry.Completed = a.hash
	}
	t.result, t.entry, t.live = result, entry, nil
	if live != nil {
		t.uid, t.generation = live.GetUID(), live.GetGeneration()
	}
	if !t.is(manifest.CRD) {
		t.before = nil // Only schemaJustChanged looks back.
	}
	a.Emit(event.Event{Type: event.TypeObject, Addon: a.Name, Object: t.entry.ID.Ref(), Result: result, Message: t.note})
	close(t.done)
}
