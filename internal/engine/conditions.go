package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// Wait returns once each condition has held. An object named with no namespace is
// looked for in namespace, and a selector in within, where "" means all namespaces.
func (e *Engine) Wait(ctx context.Context, conditions []condition.Condition, namespace, within string) error {
	return e.step(ctx, "", func(ctx context.Context, w *waiter) error {
		return e.awaitConditions(ctx, w, nil, conditions, namespace, within)
	})
}

func (e *Engine) awaitConditions(ctx context.Context, w *waiter, giveUp <-chan struct{}, conditions []condition.Condition, namespace, within string) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range conditions {
		group.Go(func() error { return w.awaitUntil(ctx, giveUp, e.conditionGate(c, namespace, within)) })
	}
	return group.Wait()
}

func (e *Engine) conditionGate(c condition.Condition, namespace, within string) gate {
	switch c.Form {
	case condition.API:
		return e.apiGate()
	case condition.Nodes:
		return e.nodesGate(c)
	}
	find := e.mappingBy(func(api *kube.API) (*kube.Resource, error) { return api.ResourceNamed(c.Kind) })
	var laggard atomic.Pointer[unstructured.Unstructured]
	look := func(ctx context.Context) (sight, error) {
		laggard.Store(nil)
		resource, err := find(ctx)
		if err != nil {
			return sight{}, err
		}
		var view kube.View
		seen := sight{cause: event.Cause{Reason: "it does not exist"}}
		if c.Form == condition.Selected {
			view, err = resource.WatchAll(ctx, within, c.Selector.String())
			seen.cause.Reason = "nothing matches"
		} else {
			view, err = resource.Watch(ctx, cmp.Or(c.Namespace, namespace), c.Name)
			if resource.Namespaced {
				seen.cause.Reason += " in namespace " + cmp.Or(c.Namespace, namespace)
			}
		}
		if len(view.Objects) == 0 && view.Last != nil && resource.Kind.GroupKind() == manifest.Job && health.Judge(view.Last).State != health.Pending {
			view.Objects = append(view.Objects, view.Last) // It deleted itself when it ended.
		}
		if seen.changed = view.Changed; err != nil || len(view.Objects) == 0 {
			return seen, err
		}
		for _, live := range view.Objects {
			switch verdict := e.judgeCondition(ctx, c, live); verdict.State {
			case health.Failed:
				failure := e.failureOf(ctx, live, verdict)
				failure.Object = manifest.IDOf(live).Ref()
				return seen, failure
			case health.Pending:
				laggard.Store(live)
				seen.cause.Reason = manifest.IDOf(live).String() + ": " + verdict.Reason
				return seen, nil
			case health.Ready:
				if err := e.checkServed(ctx, live); err != nil {
					return sight{}, err
				}
			}
		}
		return opened, nil
	}
	return gate{what: c.Text, look: look, explain: e.explainer(&laggard)}
}

func (e *Engine) judgeCondition(ctx context.Context, c condition.Condition, live *unstructured.Unstructured) health.Verdict {
	verdict := e.doctor().Judge(ctx, live)
	if c.Type == "" {
		return verdict
	}
	// A failed Job will never be Complete, though one may wait for it to be Failed.
	if asked := health.JudgeCondition(live, c.Type, c.Status); asked.State == health.Ready || verdict.State != health.Failed {
		return asked
	}
	return verdict
}

// checkServed holds a CRD back until discovery lists its kind, which is when clients can use it.
func (e *Engine) checkServed(ctx context.Context, crd *unstructured.Unstructured) error {
	if crd.GroupVersionKind().GroupKind() != manifest.CRD {
		return nil
	}
	for _, version := range manifest.ServedVersions(crd.Object) {
		if _, err := e.mappingOf(manifest.DefinedKind(crd.Object).WithVersion(version))(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) nodesGate(c condition.Condition) gate {
	find := e.mappingOf(manifest.Node.WithVersion("v1"))
	return gate{what: c.Text + " to be Ready", look: func(ctx context.Context) (sight, error) {
		resource, err := find(ctx)
		if err != nil {
			return sight{}, err
		}
		view, err := resource.WatchAll(ctx, "", "")
		ready, cause := 0, event.Cause{Reason: "no further node has joined"}
		for _, node := range view.Objects {
			if trouble := health.DiagnoseNode(manifest.As[corev1.Node](node.Object)); trouble.Reason != "" {
				cause = trouble
			} else {
				ready++
			}
		}
		wanted := cmp.Or(c.Count, len(view.Objects), 1)
		cause.Reason = fmt.Sprintf("%d of %d Ready; %s", ready, wanted, cause.Reason)
		return sight{open: ready >= wanted, changed: view.Changed, cause: cause}, err
	}}
}
