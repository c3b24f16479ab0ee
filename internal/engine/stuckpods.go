package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/wait"
)

// controllerPatience is how long a rollback that does not wait for readiness gives a StatefulSet's controller to see the template.
const controllerPatience = 15 * time.Second

var errNotObserved = errors.New("kube-controller-manager has not acted on this version yet")

// mayHaveStuckPods reports whether a node is a StatefulSet that is being rolled back. It need not be written for that,
// since an earlier rollback may have been killed just after its write.
func mayHaveStuckPods(n *graph.Node) bool {
	return n.Addon.Stored != nil && n.ID.GroupKind() == manifest.StatefulSet && n.Held == ""
}

// podReplacer deletes the pods that keep one confirmed StatefulSet from rolling back, for its controller to make them anew.
// What the server refuses is only a warning: the right to delete pods is optional, and a person can still do it.
type podReplacer struct {
	*addonRun
	task *task
	// handled has the names that are not tried again. A set with no spec.updateStrategy.rollingUpdate may bring a pod
	// back with the template that it had, and that one must get the time to start.
	handled   sets.Set[string]
	hasWarned bool
}

func (r *addonRun) newPodReplacer(t *task) *podReplacer {
	return &podReplacer{addonRun: r, task: t, handled: sets.New[string]()}
}

// during makes each check of a closed gate replace the pods that are stuck by then. A pod that crashes may be ready for a while first.
func (p *podReplacer) during(readiness wait.Gate) wait.Gate {
	check := readiness.Check
	readiness.Check = func(ctx context.Context) (wait.Status, error) {
		status, err := check(ctx)
		if err == nil && !status.Open {
			_ = p.replace(ctx) // The next check tries again, and the gate's diagnosis names a pod that stays.
		}
		return status, err
	}
	return readiness
}

// once is for a run that does not wait for readiness. It replaces the pods that are stuck when the controller has seen the template.
func (p *podReplacer) once(ctx context.Context) error {
	if err := p.awaitConfirmed(ctx, p.task); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, controllerPatience)
	defer cancel()
	last := errNotObserved
	gate := wait.Gate{What: "a look at the pods of " + p.task.node.ID.String(), Node: p.task.node, Check: func(ctx context.Context) (wait.Status, error) {
		err := p.replace(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return wait.Open, err
	}}
	err := p.gatekeeper(p.abortCtx).Await(limited, gate)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		p.waiter.MarkOver(gate.What)
		p.warnUnchecked(last)
		return nil
	}
	return err
}

// replace looks once. An error means that it should be called again, or that the Lease is lost.
func (p *podReplacer) replace(ctx context.Context) error {
	client, id := p.engine.Runner.Client.Typed, p.task.node.ID
	set, err := kube.NilIfGone(client.AppsV1().StatefulSets(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{}))
	switch {
	case kube.IsPermanent(err):
		p.warnUnchecked(err)
		return nil
	case set == nil || set.UID != p.task.progress.Written().UID:
		return err
	case !health.HasObservedTemplate(set):
		return errNotObserved
	}
	pods, err := health.Diagnoser{Client: client}.PodsOf(ctx, set)
	if kube.IsPermanent(err) {
		if max(set.Status.ReadyReplicas, set.Status.UpdatedReplicas) < set.Status.Replicas {
			p.warnUnchecked(err)
		}
		return nil
	}
	for _, pod := range health.StuckPods(set, pods) {
		if err := p.delete(ctx, &pod); err != nil {
			return err
		}
	}
	return err
}

func (p *podReplacer) delete(ctx context.Context, pod *corev1.Pod) error {
	if p.handled.Has(pod.Name) {
		return nil
	}
	if err := p.engine.State.CheckLease(); err != nil {
		return err
	}
	// The preconditions spare the pod's successor, and a pod that has just become ready.
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}}
	runner, set := p.engine.Runner, p.task.node.ID.Ref()
	switch err := runner.Client.Typed.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options); {
	case err == nil:
		runner.Emit.Infof(p.name, set, "deleted pod %s, which was not ready and had another template, so it held the rollback up; its claims stay", pod.Name)
	case kube.IsPermanent(err):
		runner.Emit.Warnf(p.name, set, "pod %s is not ready and has another template, so it holds the rollback up, but could not be deleted (%s); %s",
			pod.Name, kube.Describe(err), health.StuckPodAdvice(pod))
	case !apierrors.IsNotFound(err):
		return err
	}
	p.handled.Insert(pod.Name)
	return nil
}

func (p *podReplacer) warnUnchecked(why error) {
	if !p.hasWarned {
		p.hasWarned = true
		p.engine.Runner.Emit.Warnf(p.name, p.task.node.ID.Ref(),
			"its pods could not be checked (%s); delete any that stays not ready with another template, as it holds the rollback up", kube.Describe(why))
	}
}

// NoteStuckPods adds to the plan of a rollback the pods that it may delete. planned has a plan for each of addons, in
// their order. What can't be read gets no note.
func NoteStuckPods(ctx context.Context, client *kube.Client, addons []*Addon, planned []*event.AddonPlan) {
	for i, addon := range addons {
		for _, n := range addon.Graph.Nodes {
			if !mayHaveStuckPods(n) {
				continue
			}
			isWritten := slices.ContainsFunc(planned[i].Changes, func(c event.Change) bool { return c.Object == *n.ID.Ref() })
			for _, pod := range foreseeStuckPods(ctx, client, n, isWritten) {
				message := fmt.Sprintf("pod %s is not ready, and is deleted if it has another template than this revision's; its claims stay", pod.Name)
				planned[i].Notes = append(planned[i].Notes, event.Note{Object: n.ID.Ref(), Message: message})
			}
		}
	}
}

func foreseeStuckPods(ctx context.Context, client *kube.Client, n *graph.Node, isWritten bool) []corev1.Pod {
	var set *appsv1.StatefulSet
	var pods []corev1.Pod
	err := kube.RetryBestEffort(ctx, func(ctx context.Context) (err error) {
		if set, err = client.Typed.AppsV1().StatefulSets(n.ID.Namespace).Get(ctx, n.ID.Name, metav1.GetOptions{}); err == nil {
			pods, err = health.Diagnoser{Client: client.Typed}.PodsOf(ctx, set)
		}
		return err
	})
	if err != nil {
		return nil
	}
	if !isWritten && health.HasObservedTemplate(set) {
		return health.StuckPods(set, pods)
	}
	// Only the controller can tell which pods have the template that it is about to get.
	strategy := manifest.As[appsv1.StatefulSetUpdateStrategy](manifest.Map(n.Unstructured.Object, "spec", "updateStrategy"))
	strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateStatefulSetStrategyType)
	set.Spec.UpdateStrategy = *strategy
	return health.BrokenPods(set, pods)
}
