package engine

import (
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/manifest"
)

type judge func(context.Context, *unstructured.Unstructured) health.Verdict

func judgeServing(_ context.Context, u *unstructured.Unstructured) health.Verdict {
	return health.JudgeServing(u)
}

// awaitReady follows one object from its write to its readiness.
func (a *addonRun) awaitReady(ctx context.Context, t *task) error {
	select {
	case <-t.done:
	case <-a.doomed.Done():
		return errGaveUp
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.uid == "" {
		return nil
	}
	if t.is(manifest.CRD) {
		if err := a.waiter.awaitUntil(ctx, a.doomed.Done(), a.healthGate(t, a.doctor().Judge, nil)); err != nil {
			return err
		}
		<-a.writesEnded // One answer of discovery will then do for all its CRDs.
		if ctx.Err() != nil || a.doomed.Err() != nil {
			return errGaveUp // A look would fail, and blame a CRD that is sound.
		}
	}
	var note string
	if err := a.waiter.awaitUntil(ctx, a.doomed.Done(), a.readyGate(t, &note)); err != nil {
		return err
	}
	switch {
	case note != "" && t.IsCNI:
		a.tell(event.TypeWarning, a.Name, t.ID.Ref(), "THE CNI RUNS NOWHERE: %s. No pod can start until a node runs it; check the nodes, its node selector and its tolerations", note)
	case note != "":
		a.tell(event.TypeInfo, a.Name, t.ID.Ref(), "%s", note)
	case t.is(manifest.Job):
		a.mu.Lock()
		defer a.mu.Unlock()
		a.completed = append(a.completed, t)
	}
	return nil
}

// readyGate opens once a confirmed object is ready, and for a CRD once discovery lists its kind.
func (e *Engine) readyGate(t *task, note *string) gate {
	g := e.healthGate(t, e.doctor().Judge, note)
	healthy := g.look
	g.look = func(ctx context.Context) (sight, error) {
		seen, err := healthy(ctx)
		if err == nil && seen.open {
			if err = e.checkServed(ctx, t.desired.Unstructured); isNotServed(err) {
				return sight{cause: notListedYet}, nil
			}
		}
		return seen, err
	}
	return g
}

// healthGate opens once a confirmed object passes a judge. If note is not nil, it gets the judge's remark.
func (e *Engine) healthGate(t *task, judge judge, note *string) gate {
	find := e.mappingOf(t.GroupVersionKind())
	var laggard atomic.Pointer[unstructured.Unstructured]
	look := func(ctx context.Context) (sight, error) {
		// Discovery lists only what is Established, which spares the reading of a large object.
		if t.is(manifest.CRD) && t.reply == nil && e.checkServed(ctx, t.desired.Unstructured) == nil {
			return opened, nil
		}
		live, changed := t.reply, (<-chan struct{})(nil)
		if live == nil || judge(ctx, live).State != health.Ready {
			var err error
			if live, changed, err = t.current(ctx, find); err != nil {
				return sight{}, err
			}
		}
		if live == nil {
			return opened, e.explainAbsence(ctx, t)
		}
		laggard.Store(live)
		switch verdict := judge(ctx, live); verdict.State {
		case health.Failed:
			return sight{}, new(about(t.Node, *e.failureOf(ctx, live, verdict)))
		case health.Pending:
			return sight{changed: changed, cause: event.Cause{Reason: verdict.Reason}}, nil
		default:
			if note != nil {
				*note = verdict.Reason
			}
			return opened, nil
		}
	}
	return gate{what: t.ID.String() + " to be ready", node: t.Node, look: look, explain: e.explainer(&laggard), crowded: t.is(manifest.CRD)}
}

// current gives the object in a state no older than our write, or nil if it has gone.
func (t *task) current(ctx context.Context, find mapping) (*unstructured.Unstructured, <-chan struct{}, error) {
	resource, err := find(ctx)
	if err != nil {
		return nil, nil, err
	}
	view, err := resource.Watch(ctx, t.ID.Namespace, t.ID.Name)
	switch {
	case err != nil:
		return nil, nil, err
	case t.isShownBy(view.Object()):
		return view.Object(), view.Changed, nil
	case t.isShownBy(view.Last) && t.is(manifest.Job) && health.Judge(view.Last).State != health.Pending:
		return view.Last, nil, nil
	}
	// Either the watch is behind, or the object has gone.
	live, err := resource.Get(ctx, t.ID.Namespace, t.ID.Name)
	return live, view.Changed, err
}

func (t *task) isShownBy(live *unstructured.Unstructured) bool {
	return live != nil && live.GetUID() == t.uid && live.GetGeneration() >= t.generation
}

// explainAbsence excuses only a Job that deleted itself, and that left no event of a failure.
func (e *Engine) explainAbsence(ctx context.Context, t *task) error {
	if !t.deletesItself() {
		return new(about(t.Node, event.Failure{Message: "someone deleted it during the run", Cause: event.Cause{Advice: "run again"}}))
	}
	failed := e.doctor().LastEvent(ctx, t.ID.Namespace, t.uid, func(e corev1.Event) bool {
		return e.Type == corev1.EventTypeWarning && e.Reason != "FailedCreate"
	})
	if failed != "" {
		return new(about(t.Node, event.Failure{Message: "it failed, and deleted itself: " + failed}))
	}
	return nil
}

// observedGate opens once a watch shows our write of a webhook configuration. Admission
// learns of it by the same stream, so an object sent any sooner could slip past the webhook.
func (e *Engine) observedGate(t *task) gate {
	find := e.mappingOf(t.GroupVersionKind())
	return gate{what: t.ID.String() + " to take effect", node: t.Node, look: func(ctx context.Context) (sight, error) {
		if t.writtenAt.IsZero() {
			return opened, nil
		}
		view, err := watch(ctx, find, t.ID)
		return sight{open: t.isShownBy(view.Object()), changed: view.Changed}, err
	}}
}

func (e *Engine) explainer(laggard *atomic.Pointer[unstructured.Unstructured]) func(context.Context) event.Cause {
	return func(ctx context.Context) event.Cause {
		if live := laggard.Load(); live != nil {
			return e.doctor().Diagnose(ctx, live)
		}
		return event.Cause{}
	}
}

func (e *Engine) failureOf(ctx context.Context, live *unstructured.Unstructured, verdict health.Verdict) *event.Failure {
	return &event.Failure{Message: verdict.Reason, Cause: e.doctor().Diagnose(ctx, live)}
}
