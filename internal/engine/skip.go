package engine

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// hasDrifted reports whether someone has touched our fields since the last run wrote them.
func (a *addonRun) hasDrifted(ctx context.Context, t *task, live metav1.Object) (bool, error) {
	if t.recorded.UID != live.GetUID() || t.recorded.Hash != t.desired.Hash {
		return false, nil
	}
	fields, err := a.applier.Fields(ctx, t.desired, live)
	return fields != t.recorded.Fields, err
}

// needsNoWrite gives the result of an object that is to be left as it is, or "". live is nil if it is absent.
func (a *addonRun) needsNoWrite(ctx context.Context, t *task, live metav1.Object) (event.Result, error) {
	if a.Handover && a.Release != nil && a.Release.InHelm && (t.IsTemplated() || t.Origin == manifest.ChartCRD) {
		return event.Skipped, nil
	}
	if live == nil {
		if t.is(manifest.Job) && t.recorded.Completed == a.hash {
			return event.Unchanged, nil
		}
		return "", nil
	}
	// An implied Namespace is applied only to take away what a former manifest set.
	if t.CreateOnly || (t.Implied && (!a.applier.HasApplied(live) || a.declaredElsewhere(t.ID))) {
		return event.Unchanged, nil
	}
	if owner := a.applier.OtherOwner(live); owner != "" && a.books != nil && !t.is(manifest.Namespace) {
		switch {
		case a.Handover:
			return event.Skipped, nil
		case t.desired.Adopt:
			return "", nil
		}
		return "", &kube.PermanentError{
			Message: "it belongs to " + owner,
			Advice:  fmt.Sprintf("to take it over, stop that installer from managing it, then pass --adopt or set `adopt: true` on addon %s", a.Name),
		}
	}
	if t.recorded.Shared && a.applier.Claims(t.desired, live) {
		return "", nil // It is to be adopted.
	}
	drifted, err := a.hasDrifted(ctx, t, live)
	if err != nil || drifted || t.recorded.UID != live.GetUID() || t.recorded.Hash != t.desired.Hash {
		return "", err
	}
	return event.Unchanged, nil
}

// settle confirms an object if it needs no write, and reports whether it did.
func (a *addonRun) settle(ctx context.Context, t *task, live metav1.Object) (bool, error) {
	result, err := a.needsNoWrite(ctx, t, live)
	if result == "" {
		return false, err
	}
	entry := t.recorded
	if live != nil && (entry.UID != live.GetUID() || result == event.Skipped) {
		entry = record.Entry{} // With no UID it is pruned only if it bears our mark.
	}
	if entry.ID = t.ID; live != nil {
		entry.Namespace = live.GetNamespace()
	}
	if result == event.Skipped {
		if t.note = "handed over to Helm"; live != nil && a.applier.OtherOwner(live) != "" {
			t.note = "handed over to " + a.applier.OtherOwner(live)
		}
	}
	// A reply that was lost hides a write which this run did make.
	if t.hasBefore && t.before == nil && live != nil && t.CreateOnly {
		result = event.Created
	}
	a.confirm(t, result, live, entry)
	return true, nil
}
