package engine

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// foresee gives what a write of the object would change, or no action.
func (a *addonRun) foresee(ctx context.Context, t *task) (event.Change, error) {
	if t.surveyed && !t.is(manifest.Job) {
		if result, err := a.needsNoWrite(ctx, t, asMetadata(t.live)); result != "" || err != nil {
			return event.Change{}, err
		}
	}
	resource, err := a.Client.Resource(ctx, t.GroupVersionKind())
	if isNotServed(err) { // Its version may be one that this run adds.
		resource, err = a.Client.Resource(ctx, t.ID.GroupKind().WithVersion(""))
	}
	if isNotServed(err) {
		change := event.Change{Action: event.Create, Drift: t.recorded.UID != ""}
		if !slices.ContainsFunc(t.Edges, func(edge graph.Edge) bool { return edge.Until == graph.Established }) {
			change.Note = "`up` would wait: " + err.Error()
		}
		return change, nil
	}
	if err != nil {
		return event.Change{}, err
	}
	live, err := a.read(ctx, t, resource)
	if apierrors.IsForbidden(err) && t.Implied {
		return event.Change{}, nil
	}
	if err != nil {
		return event.Change{}, err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		live = nil
	}
	if a.isFailedJob(t, live) {
		return event.Change{Action: event.Recreate, Note: "it has failed, and would run again"}, nil
	}
	if result, err := a.needsNoWrite(ctx, t, asMetadata(live)); result != "" || err != nil {
		return event.Change{}, err
	}
	if err := apply.CheckStoredVersions(t.desired, live); err != nil {
		return event.Change{}, err
	}
	if live == nil {
		return a.foreseeCreation(ctx, t, resource)
	}
	return a.foreseeUpdate(ctx, t, resource, live)
}

func (a *addonRun) foreseeCreation(ctx context.Context, t *task, resource *kube.Resource) (event.Change, error) {
	change := event.Change{Action: event.Create}
	if t.recorded.UID != "" && t.recorded.Hash == t.desired.Hash && !t.is(manifest.Job) {
		change.Drift, change.Note = true, "deleted outside bootstrap"
	}
	if _, err := a.applier.Preview(ctx, resource, t.desired, nil); a.isSureToFail(t, resource, err) {
		return change, err
	}
	return change, nil
}

func (a *addonRun) foreseeUpdate(ctx context.Context, t *task, resource *kube.Resource, live *unstructured.Unstructured) (event.Change, error) {
	fields, rejection := a.applier.Preview(ctx, resource, t.desired, live)
	change := event.Change{Action: event.Update, Fields: fields}
	if field := apply.ImmutableField(rejection); field != "" {
		change.Action, change.Note = event.Recreate, field+" can't change"
		if err := a.applier.CheckRecreate(ctx, resource, t.desired, live, field); !apierrors.IsForbidden(err) && isPermanent(err) {
			return change, err
		}
		return change, nil
	}
	if a.isSureToFail(t, resource, rejection) {
		return change, rejection
	}
	// With no answer from the server, a changed manifest may still have dropped a field.
	if len(fields) == 0 && (rejection == nil || t.recorded.Hash == t.desired.Hash) {
		return event.Change{}, nil
	}
	drifted, err := a.hasDrifted(ctx, t, live)
	switch owner := a.applier.OtherOwner(live); {
	case drifted:
		change.Drift, change.Note = true, describeDrift(a.applier.ChangedBy(ctx, resource, t.desired, live))
	case owner != "" && !t.is(manifest.Namespace):
		change.Note = "adopted from " + owner
	case rejection != nil:
		change.Note = "compared without a dry run, which failed: " + t.desired.Redact(kube.Describe(rejection))
	}
	return change, err
}

// isSureToFail tells a dry run's real rejections from those that `up` would have cured by then.
func (a *addonRun) isSureToFail(t *task, resource *kube.Resource, rejection error) bool {
	if resource.Kind != t.GroupVersionKind() || (!kube.IsSchemaError(rejection) && !kube.IsDenial(rejection)) {
		return false
	}
	for _, edge := range t.Edges {
		if first := a.taskOf[edge.To]; edge.Until != graph.Written && first.recorded.Hash != first.desired.Hash {
			return false // Its CRD or webhook is about to change.
		}
	}
	return true
}
