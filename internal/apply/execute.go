package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// Confirmation says that an object is as the config asks.
type Confirmation struct {
	Result  event.Result
	Note    string       // a remark for the user, or ""
	Entry   record.Entry // for the record
	Written wait.Written // for the gates of the objects that depend on it
}

// TerminatingError says that a live object has to be gone before ours can be made. Observe and decide again once it is.
type TerminatingError struct{ UID types.UID }

func (TerminatingError) Error() string { return "it is being deleted" }

// Execute carries out a decision that was made on live, which came from Observe.
//
// Three kinds of error ask for a new decision: a TerminatingError, ErrReadFirst, and a rejection that names an ImmutableField.
func (a *Applier) Execute(ctx context.Context, resource *kube.Resource, o *Object, live plan.Live, decision plan.Decision) (Confirmation, error) {
	var written *unstructured.Unstructured
	var err error
	switch decision.Operation {
	case plan.Leave, plan.Skip:
		return o.ConfirmUnwritten(live, decision), nil
	case plan.Refuse:
		return Confirmation{}, decision.Err()
	case plan.AwaitDeletion:
		return Confirmation{}, TerminatingError{live.Object.GetUID()}
	case plan.AwaitCreation:
		return Confirmation{}, errors.New(decision.Message) // The next attempt waits for it at its gate.
	case plan.Recreate:
		return Confirmation{}, a.deleteToRecreate(ctx, resource, o, live.Whole(), decision)
	case plan.Create:
		written, err = a.executeCreate(ctx, resource, o)
	case plan.Update:
		written, err = a.executeUpdate(ctx, resource, o, live.Whole(), decision)
	default:
		err = &kube.PermanentError{Message: fmt.Sprintf("bug: the operation %q can't be carried out on an object", decision.Operation)}
	}
	if err != nil {
		return Confirmation{}, err
	}
	if written.GetDeletionTimestamp() != nil {
		return Confirmation{}, TerminatingError{written.GetUID()}
	}
	if o.Desired.CreateOnly && decision.Reason == plan.ForHelm { // Its entry must not claim that it has the manifest's values.
		result := a.resultOf(o.original, written)
		confirmation := o.ConfirmUnwritten(plan.Live{Object: written}, decision)
		confirmation.Result = result
		return confirmation, nil
	}
	return a.confirmWritten(ctx, o, written, decision)
}

func (a *Applier) executeCreate(ctx context.Context, resource *kube.Resource, o *Object) (*unstructured.Unstructured, error) {
	if !o.isCreatedUnread() {
		return a.Write(ctx, resource, o.Desired, nil)
	}
	o.Snapshot.Invalidate() // A second try starts with a read.
	return a.writerFor(resource, o.Desired, nil).createUnread(ctx)
}

// executeUpdate takes an existing object over if need be, and writes it. It notes who had the object or had changed it, and which of their fields went.
func (a *Applier) executeUpdate(ctx context.Context, resource *kube.Resource, o *Object, live *unstructured.Unstructured, decision plan.Decision) (*unstructured.Unstructured, error) {
	if o.Desired.CreateOnly {
		return a.alignWithHelm(ctx, resource, o.Desired, live)
	}
	// An object that is ours already changes its field manager first, so that Helm's marks never stand beside an entry that
	// Helm has left from before an adoption. A kill at that point would make it look like Helm's again.
	var err error
	if a.Owner.IsOutOfStepWithHelm(o.Desired, live) && o.Desired.Release.Name != "" {
		if live, err = a.moveFields(ctx, resource, o.Desired, live); err != nil {
			return nil, err
		}
	}
	u, err := a.newUpdate(ctx, resource, o, live)
	if err != nil {
		return nil, err
	}
	describe := func() {}
	switch predecessors := a.Owner.Predecessors(o.Desired, live); {
	case decision.Message != "":
		o.note = decision.Message
	case predecessors.Len() > 0:
		o.note = "taken over from " + strings.Join(sets.List(predecessors), ", ")
	case decision.Drift && o.note == "":
		// Only the update finds out whose fields are in its way.
		managers := u.conflictingManagers(ctx)
		describe = func() { o.note = "repaired: " + u.describeDrift(managers, u.changes(nil), o.Recorded.Repaired) }
	}
	written, err := u.execute(ctx)
	if describe(); err != nil {
		return nil, err
	}
	o.note = joinNotes(o.note, o.Desired.Restart.Reason)
	if removed := u.removedFields(written); len(removed) > 0 {
		o.note = joinNotes(o.note, "removed "+listPaths(removed))
	}
	return a.moveFields(ctx, resource, o.Desired, written)
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

// deleteToRecreate deletes the live object, once a dry run has shown that its replacement would be accepted.
// After the deletion it returns a TerminatingError.
func (a *Applier) deleteToRecreate(ctx context.Context, resource *kube.Resource, o *Object, live *unstructured.Unstructured, decision plan.Decision) error {
	if o.note = "recreated, because " + decision.Message; decision.Reason == plan.JobFailed {
		o.note = "it had failed, so it runs again"
	}
	if err := a.writerFor(resource, o.Desired, nil).checkReplacement(ctx, live); err != nil {
		return err
	}
	verdict, err := a.judgeRecreation(ctx, o, live)
	if err != nil {
		return err
	}
	o.note = joinNotes(o.note, verdict.Note())
	if err := verdict.Delete(ctx, func() error { return Delete(ctx, resource, o.Node.ID, live.GetUID()) }); err != nil {
		return err
	}
	o.Recorded = record.Entry{}
	return TerminatingError{live.GetUID()}
}

func (a *Applier) confirmWritten(ctx context.Context, o *Object, written *unstructured.Unstructured, decision plan.Decision) (Confirmation, error) {
	sent := a.payloadOf(ctx, o.Desired)
	fields, err := sent.Fields(written)
	if err != nil {
		return Confirmation{}, err
	}
	result := a.resultOf(o.original, written)
	if result == event.Unchanged {
		o.note = "" // Only the ownership of fields has moved.
	}
	updated := o.original != nil && result != event.Unchanged
	repaired := updated && o.Recorded.Hash == o.Desired.Hash && o.Desired.Restart.Reason == "" && decision.Reason != plan.ForHelm
	confirmation := o.confirm(result, written, record.Entry{
		ID: manifest.IDOf(written), UID: written.GetUID(), Hash: o.Desired.Hash, Fields: fields,
		Bundles: o.Desired.Bundles, Shared: !a.Owner.Marked(written),
		Extras: record.Extras{Evidence: sent.Evidence(written), Stored: sent.Stored(written), Items: sent.Items(written), Filled: sent.Filled(written), Repaired: repaired},
	})
	confirmation.Written.At, confirmation.Written.Updated = time.Now(), updated
	if health.HasReadiness(written) {
		confirmation.Written.Reply = written
	}
	return confirmation, nil
}

// ConfirmUnwritten carries out a decision that needs no write, and so no request.
func (o *Object) ConfirmUnwritten(live plan.Live, decision plan.Decision) Confirmation {
	result, entry := event.Unchanged, o.Recorded
	if decision.Operation == plan.Skip {
		result, o.note = event.Skipped, decision.Message
	}
	if decision.Reason == plan.ValuesMatch {
		matched := payload.Payload{Desired: o.Desired, Owner: o.Policy.Owner}
		entry.Evidence, entry.Fields, entry.Items, entry.Filled = live.Evidence, live.Fields, matched.Items(live.Object), matched.Filled(live.Whole())
		entry.Stored = matched.Stored(live.Whole())
	}
	if live.Forbidden || (live.Object != nil && (entry.UID != live.Object.GetUID() || result == event.Skipped)) {
		entry = record.Entry{} // An entry with no UID is pruned only if its object bears our owner annotation.
	}
	if entry.ID = o.Node.ID; live.Object != nil {
		entry.Namespace = live.Object.GetNamespace()
		// The object was absent at first, so this run has created it, and the reply was lost.
		if o.Desired.CreateOnly && o.wasRead && o.original == nil {
			result = event.Created
		}
	}
	return o.confirm(result, live.Object, entry)
}

// confirm makes the Confirmation that ends the work on the object. live is nil if no object exists.
func (o *Object) confirm(result event.Result, live metav1.Object, entry record.Entry) Confirmation {
	entry.CNI, entry.Kept, entry.Marks = o.IsCNI(), false, plan.MarksOf(o.Node, o.Recorded)
	entry.Restart = o.Desired.Restart.After
	confirmation := Confirmation{Result: result, Note: o.note, Entry: entry}
	if live != nil {
		confirmation.Written = wait.VersionOf(live)
	}
	// A run of thousands of objects must not hold on to what it read of each.
	o.original = nil
	o.Snapshot.Invalidate()
	return confirmation
}
