package wait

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

// Scope says where the objects of a condition are looked for.
type Scope struct {
	// Namespace is that of an object that is named without one.
	Namespace string
	// SelectorNamespace confines a label selector. "" means all namespaces.
	SelectorNamespace string
}

// AwaitConditions returns once each condition has held, not necessarily all at one time. giveUp may be nil.
func (w *Waiter) AwaitConditions(ctx context.Context, giveUp <-chan struct{}, conditions []condition.Condition, scope Scope) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range conditions {
		group.Go(func() error { return w.AwaitUntil(ctx, giveUp, ForCondition(w.client, c, scope)) })
	}
	return group.Wait()
}

// ForCondition opens once a condition of `bootstrap wait` or `wait_for` holds.
func ForCondition(client *kube.Client, c condition.Condition, scope Scope) Gate {
	switch c.Form {
	case condition.API:
		return ForAPIServer(client)
	case condition.Nodes:
		return forNodes(client, c)
	}
	find := client.FinderByName(c.Kind)
	var lastSeen atomic.Pointer[unstructured.Unstructured]
	check := func(ctx context.Context) (Status, error) {
		lastSeen.Store(nil)
		resource, err := find(ctx)
		if err != nil {
			return Status{}, err
		}
		objects, status, err := watchSubjects(ctx, resource, c, scope)
		if err != nil || len(objects) == 0 {
			return status, err
		}
		for _, live := range objects {
			switch verdict := judgeCondition(ctx, client, c, live); verdict.State {
			case health.Failed:
				failed := diagnosedFailure(ctx, client, live, verdict)
				failed.Object = manifest.IDOf(live).Ref()
				return status, &failed
			case health.Pending:
				lastSeen.Store(live)
				status.Cause.Reason = manifest.IDOf(live).String() + ": " + verdict.Reason
				return status, nil
			case health.Ready:
				if err := checkServed(ctx, client, live); err != nil {
					return Status{}, err
				}
			}
		}
		return Open, nil
	}
	return Gate{What: c.Text, Check: check, Explain: diagnoseLastSeen(client, &lastSeen)}
}

// watchSubjects gives the objects that a condition is about, and the gate's status in case there are none.
func watchSubjects(ctx context.Context, resource *kube.Resource, c condition.Condition, scope Scope) ([]*unstructured.Unstructured, Status, error) {
	var view kube.View
	var err error
	reason := "nothing matches"
	if c.Form == condition.Selected {
		view, err = resource.WatchAll(ctx, scope.SelectorNamespace, c.Selector.String())
	} else {
		namespace := cmp.Or(c.Namespace, scope.Namespace)
		view, err = resource.Watch(ctx, namespace, c.Name)
		if reason = "it does not exist"; resource.Namespaced {
			reason += " in namespace " + namespace
		}
	}
	if len(view.Objects) == 0 && isEndedJob(view.Last) {
		view.Objects = append(view.Objects, view.Last)
	}
	return view.Objects, Status{Changed: view.Changed, Cause: event.Cause{Reason: reason}}, err
}

// judgeCondition judges the status condition that c names, or the object's readiness if it names none.
func judgeCondition(ctx context.Context, client *kube.Client, c condition.Condition, live *unstructured.Unstructured) health.Verdict {
	readiness := diagnoser(client).Judge(ctx, live)
	if c.Type == "" {
		return readiness
	}
	// A failed Job will never be Complete, so its failure ends the wait, unless the wait is for it to be Failed.
	if named := health.JudgeCondition(live, c.Type, c.Status); named.State == health.Ready || readiness.State != health.Failed {
		return named
	}
	return readiness
}

// forNodes opens once the condition's number of nodes is Ready, or with no number all of them and at least one.
func forNodes(client *kube.Client, c condition.Condition) Gate {
	find := client.Finder(manifest.Node.WithVersion("v1"))
	return Gate{What: c.Text + " to be Ready", Check: func(ctx context.Context) (Status, error) {
		resource, err := find(ctx)
		if err != nil {
			return Status{}, err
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
		return Status{Open: ready >= wanted, Changed: view.Changed, Cause: cause}, err
	}}
}
