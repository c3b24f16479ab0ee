package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// roundAnnotation tells a hook of this very install or upgrade from an earlier one's,
// so that a rerun after a kill joins a running Job instead of starting a second.
const roundAnnotation = "bootstrap/hook-round"

func (a *addonRun) newHookTasks(nodes []*graph.Node) []*task {
	var tasks []*task
	for _, n := range nodes {
		o := n.CopyMetadata()
		annotations := o.GetAnnotations()
		annotations[roundAnnotation] = apply.Digest(fmt.Append(nil, a.Release.Inputs, a.record.Chart.Rounds, n.Phase))
		o.SetAnnotations(annotations)
		t := &task{Node: n, addon: a, desired: apply.Prepare(o), done: make(chan struct{})}
		t.desired.Adopt = true
		tasks, a.taskOf[n] = append(tasks, t), t
	}
	return tasks
}

func (t *task) endHook(result event.Result) {
	t.result = result
	close(t.done)
}

// runHooks runs one phase as Helm does: one hook at a time, and then the deletions that their policies ask for.
func (a *addonRun) runHooks(ctx context.Context, hooks []*task) error {
	try := &attempt{addonRun: a, giveUp: a.doomed.Done()}
	for i, t := range hooks {
		err := try.runHook(ctx, t)
		if err == nil && i == len(hooks)-1 {
			err = try.clearAway(ctx, hooks, nil)
		} else if _, failed := errors.AsType[*event.Failure](err); failed && t.uid != "" {
			_ = try.clearAway(ctx, hooks[:i+1], t) // The hook's own failure is the one to tell.
		}
		if err != nil {
			a.fail(t.Node, err)
			return err
		}
		t.endHook(event.Created)
	}
	return nil
}

func (try *attempt) runHook(ctx context.Context, t *task) error {
	if _, err := try.passGates(ctx, t); err != nil {
		return err
	}
	find := try.mappingOf(t.GroupVersionKind())
	err := try.await(ctx, gate{what: "the server to accept hook " + t.ID.String(), node: t.Node, look: func(ctx context.Context) (sight, error) {
		seen, err := try.placeHook(ctx, t, find)
		if err != nil && (!isPermanent(err) || (kube.IsSchemaError(err) && try.schemaJustChanged(t))) {
			cause := causeOf(err)
			cause.Reason = t.desired.Redact(cause.Reason)
			if apierrors.IsNotFound(err) {
				try.Client.Reset()
			}
			return sight{cause: cause}, nil
		}
		return seen, err
	}})
	switch {
	case err != nil:
		return err
	case t.is(manifest.CRD):
		return try.await(ctx, try.readyGate(t, nil))
	case !t.runsToEnd():
		return nil
	}
	ended := try.healthGate(t, judgeHook, nil)
	ended.what = fmt.Sprintf("the %s hook %s to end", t.Phase, t.ID)
	if err := try.await(ctx, ended); err != nil {
		return err
	}
	try.tell(event.TypeInfo, try.Name, t.ID.Ref(), "ran as a %s hook", t.Phase)
	return nil
}

func (t *task) runsToEnd() bool { return t.is(manifest.Job) || t.is(manifest.Pod) }

func (t *task) isDisposable() bool  { return !t.CreateOnly && !apply.HoldsData(t.ID.GroupKind()) }
func (t *task) goesOnSuccess() bool { return t.isDisposable() && t.Hook().DeleteOnSuccess }
func (t *task) goesOnFailure() bool { return t.isDisposable() && t.Hook().DeleteOnFailure }

func judgeHook(_ context.Context, live *unstructured.Unstructured) health.Verdict {
	verdict := health.Judge(live)
	if live.GetKind() == manifest.Pod.Kind && verdict.State == health.Ready && manifest.Text(live.Object, "status", "phase") != string(corev1.PodSucceeded) {
		return health.Verdict{State: health.Pending, Reason: "it is still running"}
	}
	return verdict
}

// placeHook takes one step towards this round's object: it deletes an earlier one, or writes the new one.
func (try *attempt) placeHook(ctx context.Context, t *task, find mapping) (sight, error) {
	resource, err := find(ctx)
	if err != nil {
		return sight{}, err
	}
	live, err := resource.Get(ctx, t.ID.Namespace, t.ID.Name)
	if err == nil {
		err = try.books.checkLease()
	}
	switch {
	case err != nil:
		return sight{}, err
	case live == nil:
		live, err = try.applier.Write(ctx, resource, t.desired, nil)
	case live.GetDeletionTimestamp() != nil:
		return sight{cause: health.DiagnoseTermination(live)}, nil
	case t.CreateOnly, t.is(manifest.Namespace) && !try.applier.Marked(live):
	case try.applier.OtherOwner(live) != "" || (!try.applier.Marked(live) && live.GetAnnotations()[manifest.HookAnnotation] == ""):
		return sight{}, &kube.PermanentError{Message: "it is a hook of the chart, but an object that is not ours has its name", Advice: "delete that object, or drop the hook with `exclude`"}
	case live.GetAnnotations()[roundAnnotation] == t.desired.GetAnnotations()[roundAnnotation] && (!t.runsToEnd() || health.Judge(live).State != health.Failed):
	case t.runsToEnd() || (t.Hook().DeleteBeforeCreation && t.isDisposable()):
		return sight{cause: event.Cause{Reason: "the one from an earlier run is being deleted"}}, apply.Delete(ctx, resource, t.ID, live.GetUID())
	default:
		live, err = try.applier.Write(ctx, resource, t.desired, live)
	}
	if err != nil {
		return sight{}, err
	}
	t.uid, t.generation, t.reply = live.GetUID(), live.GetGeneration(), live
	return opened, nil
}

// clearAway deletes, last first, the hooks whose policies ask for it. failed may be nil.
func (try *attempt) clearAway(ctx context.Context, hooks []*task, failed *task) error {
	for _, t := range slices.Backward(hooks) {
		if (t != failed && !t.goesOnSuccess()) || (t == failed && !t.goesOnFailure()) {
			continue
		}
		var resource *kube.Resource
		find := try.mappingOf(t.GroupVersionKind())
		err := try.waiter.insist(ctx, "the removal of hook "+t.ID.String(), func(ctx context.Context) (err error) {
			if resource, err = find(ctx); err == nil {
				err = try.books.checkLease()
			}
			if err != nil {
				return err
			}
			return apply.Delete(ctx, resource, t.ID, t.uid)
		})
		if err == nil {
			err = try.waiter.await(ctx, try.goneGate(t.Node, resource, t.ID, t.uid))
		}
		if err != nil {
			return err
		}
		t.uid = ""
	}
	return nil
}
