package deploy_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/project"
)

// An update of the StatefulSet db starts with lastPod, and gets no further if that breaks.
var firstPod, lastPod = ct.InNamespace(ct.Pods, "db-0"), ct.InNamespace(ct.Pods, "db-1")

// writeSet keeps the state in the addon's namespace, so that a confined user can run it.
func (e env) writeSet(image string, more ...string) {
	e.writeConfigWith("state_namespace: $N", e.Addon("app", "", append(more, ct.Workload("StatefulSet", "db", image, "", "replicas: 2"))...))
}

// breakSet installs the StatefulSet db, and upgrades it to an image that can't be had.
func (e env) breakSet() {
	e.T.Helper()
	e.writeSet("good")
	e.up()
	e.writeSet(testcluster.ImageMissing)
	e.up(noWait)
	e.awaitPod(lastPod, "ImagePullBackOff")
}

// awaitPod waits until a pod has the text somewhere.
func (e env) awaitPod(pod ct.Ref, text string) {
	e.T.Helper()
	e.Eventually(pod.Name+" with "+text, func() bool { return strings.Contains(fmt.Sprint(e.Find(pod)), text) })
}

func (e env) expectPodDeletions(want ...string) {
	e.T.Helper()
	var got []string
	for _, r := range e.Writes("pods") {
		got = append(got, r.Name)
	}
	// A deletion is sent again if the pod has changed since it was judged.
	if got = slices.Compact(got); !slices.Equal(got, want) {
		e.T.Errorf("the pods that were written to are %q, want %q", got, want)
	}
}

func TestRollbackDeletesOnlyTheStuckPodOfAStatefulSet(t *testing.T) {
	e := newEnv(t)
	e.breakSet()
	serving := e.Get(firstPod).GetUID()
	e.planRollback("app", 0).expectNot("db-0").ExpectText("pod db-1 is not ready, and is deleted if it has another template")
	e.plan().expectNot("db-1")
	e.expectPodDeletions()

	e.rollback("app", 0).ExpectText("StatefulSet $N/db: deleted pod db-1")
	e.expectPodDeletions("db-1")
	e.ExpectField(firstPod, string(serving), "metadata", "uid")
	e.expectHistory("app", "1 ready", "2 applied", "3 ready <1")
}

func TestRollbackOnFailureGetsPastAStuckPod(t *testing.T) {
	e := newEnv(t)
	e.writeSet("good")
	e.up()
	// The upgrade fails at a moment of the test's choosing, once the pod is broken.
	release := e.HoldWrites("jobs")
	e.writeSet(testcluster.ImageMissing, ct.Job("migrate", testcluster.ImageFailing, ""))
	up := e.startUp(rollBackOnFailure)
	e.awaitPod(lastPod, "ImagePullBackOff")
	e.expectPodDeletions()
	release()

	up.expectFailure("app", "migrate").ExpectText("deleted pod db-1")
	e.expectHistory("app", "1 ready", "2 failed", "3 ready <1")
}

func TestRollbackUnderNoWaitDeletesTheStuckPodToo(t *testing.T) {
	e := newEnv(t)
	e.breakSet()
	e.startRollback("app", 0, noWait).expectSuccess("deleted pod db-1")
	e.awaitPod(lastPod, "image:good")
}

func TestRollbackThatEndedBeforeTheDeletionIsFinishedByTheNext(t *testing.T) {
	e := newEnv(t)
	e.breakSet()
	var ended atomic.Bool
	e.Hold(func(r testcluster.Request) bool { return r.Verb == "list" && r.Resource == "pods" && !ended.Load() })
	cancelled, cancel := context.WithCancel(t.Context())
	first := e.start("rollback", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		ctx, stop := context.WithCancel(ctx)
		context.AfterFunc(cancelled, stop)
		r.summary, err = d.Rollback(ctx, p, "app", 0)
		return err
	}).says("configured StatefulSet $N/db")
	cancel()
	first.Wait()
	ended.Store(true)
	e.expectPodDeletions()

	e.planRollback("app", 0).ExpectText("pod db-1 is not ready")
	writes := len(e.Writes("statefulsets"))
	e.rollback("app", 0).ExpectText("deleted pod db-1")
	e.ExpectWrites("statefulsets", writes)
	e.expectHistory("app", "1 ready", "2 applied", "3 ready <1")
}

func TestRollbackSparesAPodThatHasChangedSinceItWasJudged(t *testing.T) {
	e := newEnv(t)
	e.breakSet()
	release := e.HoldWrites("pods")
	rollback := e.startRollback("app", 0)
	e.Eventually("the deletion", func() bool { return len(e.Writes("pods")) > 0 })
	e.StartDeleting(lastPod)
	e.awaitPod(lastPod, "image:good")
	successor := e.Get(lastPod).GetUID()
	release()

	rollback.expectSuccess().expectNot("deleted pod")
	e.ExpectField(lastPod, string(successor), "metadata", "uid")
}

func TestRollbackThatMayNotDeleteAStuckPodNamesIt(t *testing.T) {
	e := newEnv(t)
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule("apps", "statefulsets", "get, create, patch"), ct.Rule(`""`, "pods", "list")))
	e.breakSet()
	const advice = "kubectl delete pod -n $N db-1"
	e.startRollback("app", 0, noWait).expectSuccess("warning: StatefulSet $N/db: pod db-1", "forbidden", advice)

	rollback := e.startRollback("app", 1).says("waiting for StatefulSet $N/db to be ready: pod db-1 still has the earlier revision", advice)
	e.StartDeleting(lastPod)
	rollback.expectSuccess()
}

func TestRollbackThatMayNotListPodsSaysWhatToLookFor(t *testing.T) {
	e := newEnv(t)
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule("apps", "statefulsets", "get, create, patch")))
	e.breakSet()
	e.startRollback("app", 0, noWait).expectSuccess("warning: StatefulSet $N/db: its pods could not be checked", "delete any that stays not ready")
}

func TestRollbackRetriesTheDeletionOfAStuckPod(t *testing.T) {
	e := newEnv(t)
	e.breakSet()
	var tries atomic.Int32
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "delete" && r.Resource == "pods" && tries.Add(1) == 1 {
			ct.Refuse(w, http.StatusServiceUnavailable, "not now")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.rollback("app", 0).expectNot("warning").ExpectText("deleted pod db-1")
}

func TestOtherWorkloadsComeBackFromABadImageByThemselves(t *testing.T) {
	e := newEnv(t)
	write := func(image string) {
		e.WriteStack(ct.Workload("Deployment", "web", image, "", "progressDeadlineSeconds: 1"), ct.Workload("DaemonSet", "agent", image, "", ""))
	}
	write("good")
	e.up()
	write(testcluster.ImageMissing)
	e.up(noWait)
	web, agent := ct.InNamespace(ct.Deployments, "web"), ct.InNamespace(ct.DaemonSets, "agent")
	e.Eventually("the failed rollouts", func() bool {
		status := fmt.Sprint(e.Get(agent).Object["status"])
		return strings.Contains(fmt.Sprint(e.Get(web)), "ProgressDeadlineExceeded") &&
			strings.Contains(status, "observedGeneration:2") && strings.Contains(status, "updatedNumberScheduled:1")
	})

	e.rollback("app", 0).expectNot("deadline")
	e.expectPodDeletions()
	if status := e.status().Addons[0]; status.Health != event.Healthy {
		t.Errorf("after the rollback the status is %+v", status)
	}
}
