package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/plan"
)

// DryRun observes an object, decides on it as `up` would, and gives the change that executing that would make.
// The Action is "" if nothing would change. A permanent error is what `up` would fail on.
//
// dependenciesChange says that the run first changes the object's CRD or webhook, so a rejection today may not hold then.
func (a *Applier) DryRun(ctx context.Context, o *Object, dependenciesChange bool) (event.Change, error) {
	resource, err := a.Client.Resource(ctx, o.Node.GroupVersionKind())
	if kube.IsNotServed(err) { // The manifest's version may be one that this run adds.
		resource, err = a.Client.Resource(ctx, o.Node.ID.GroupKind().WithVersion(""))
	}
	if kube.IsNotServed(err) {
		return changeOfUnservedKind(o, err), nil
	}
	if err != nil {
		return event.Change{}, err
	}
	live, err := a.Observe(ctx, resource, o)
	if err != nil {
		return event.Change{}, err
	}
	decision := o.Decide(live)
	if decision.Operation == plan.AwaitDeletion {
		decision = o.Decide(plan.Live{})
	}

	// isFinal tells a dry run's real rejections from those that `up` would have cured by the time of the write.
	isFinal := func(rejection error) bool {
		return !dependenciesChange && resource.Kind == o.Node.GroupVersionKind() && (kube.IsSchemaError(rejection) || kube.IsDenial(rejection))
	}
	switch decision.Operation {
	case plan.Create:
		if _, rejection := a.preview(ctx, resource, o.Desired, nil); isFinal(rejection) {
			return event.Change{}, rejection
		}
		return event.Change{Action: event.Create, Drift: decision.Drift, Note: decision.Message}, nil
	case plan.Recreate: // Before any dry run, only a failed Job is recreated.
		return event.Change{Action: event.Recreate, Note: "it has failed, and would run again"}, nil
	case plan.Update:
		return a.dryRunUpdate(ctx, resource, o, live, decision, isFinal)
	}
	return event.Change{}, decision.Err()
}

// changeOfUnservedKind is the change for an object whose kind the cluster doesn't serve, so that nothing can be read or dry-run.
// `up` waits for the kind before it decides on such an object.
func changeOfUnservedKind(o *Object, notServed error) event.Change {
	change := event.Change{Action: event.Create, Drift: o.Recorded.UID != ""}
	if !slices.ContainsFunc(o.Node.Edges, func(edge graph.Edge) bool { return edge.Until == graph.Established }) {
		change.Note = "`up` would wait: " + notServed.Error()
	}
	return change
}

func (a *Applier) dryRunUpdate(ctx context.Context, resource *kube.Resource, o *Object, live plan.Live, decision plan.Decision, isFinal func(error) bool) (event.Change, error) {
	fields, rejection := a.preview(ctx, resource, o.Desired, live.Whole())
	if live.ImmutableField = ImmutableField(rejection); live.ImmutableField != "" {
		if decision = o.Decide(live); decision.Operation == plan.Refuse {
			return event.Change{}, decision.Err()
		}
		// A user who may only read can't dry-run the replacement, and still gets a plan.
		if err := a.checkReplacement(ctx, resource, o.Desired, live.Whole()); kube.IsPermanent(err) && !apierrors.IsForbidden(err) {
			return event.Change{}, err
		}
		return event.Change{Action: event.Recreate, Fields: fields, Note: decision.Message}, nil
	}
	if isFinal(rejection) {
		return event.Change{}, rejection
	}
	// Without a dry run's answer no difference may show, though a changed manifest has dropped a field.
	if len(fields) == 0 && (rejection == nil || o.Recorded.Hash == o.Desired.Hash) {
		return event.Change{}, nil
	}
	change := event.Change{Action: event.Update, Fields: fields, Drift: decision.Drift}
	switch {
	case decision.Drift:
		change.Note = a.describeDrift(ctx, resource, o.Desired, live.Whole())
	case decision.Reason == plan.Adopted && decision.Message != "":
		change.Note = decision.Message
	case rejection != nil:
		change.Note = "compared without a dry run, which failed: " + Redact(o.Desired, kube.Describe(rejection))
	}
	return change, nil
}
