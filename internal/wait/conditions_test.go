package wait_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/wait"
)

// conditions is the wait for conditions within the namespace $N.
func (e env) conditions(lines ...string) awaiter {
	var conditions []condition.Condition
	for _, line := range lines {
		c, err := condition.ParseLine(e.Expand(line))
		ct.Must(e.T, err)
		conditions = append(conditions, c)
	}
	return func(w *wait.Waiter, giveUp <-chan struct{}) error {
		return w.AwaitConditions(e.T.Context(), giveUp, conditions, wait.Scope{Namespace: e.Name, SelectorNamespace: e.Name})
	}
}

func TestConditionsOnTheAPIServerAndNodes(t *testing.T) {
	e := newEnv(t)
	e.expectSoon(e.conditions("api", "nodes", "nodes=1"), "open")
	e.expect(e.conditions("nodes=2"), "nodes=2 to be Ready: 1 of 2 Ready; no further node has joined")
}

func TestNamedConditionWaitsForTheKindTheObjectAndItsStatus(t *testing.T) {
	e := newEnv(t)
	ref, synced := ct.InNamespace(ct.Widgets, "a"), e.conditions("widgets.$N.test/a=Synced")
	e.expect(synced, "does not serve the kind")
	e.Create(ct.WidgetCRD)
	e.expectSoon(e.conditions("crd/widgets.$N.test"), "open")
	e.expectSoon(synced, "it does not exist in namespace $N")
	e.Create(ct.Widget("a", ""))
	e.expectSoon(synced, "it has no Synced condition yet")
	e.Patch("operator", ref, `status: {conditions: [{type: Synced, status: "False", reason: Busy}]}`, "status")
	e.expectSoon(synced, "Synced is False: Busy")
	e.Patch("operator", ref, `status: {conditions: [{type: Synced, status: "True"}]}`, "status")
	e.expectSoon(synced, "open")
}

func TestSelectorNeedsOneMatchInScopeAndAllMatchesReady(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N-other"))
	for _, namespace := range []string{"$N", "$N-other"} {
		account := ct.Ref{Resource: ct.ServiceAccounts, Namespace: namespace, Name: "default"}
		e.Eventually("the default ServiceAccount", func() bool { return e.Find(account) != nil })
	}
	e.Create(ct.Pod("elsewhere, namespace: $N-other, labels: {app: $N}", "a", ""))
	selected := e.conditions("pods -l app=$N")
	e.expect(selected, "nothing matches")
	release := e.Cluster.HoldImage(e.Name)
	e.Create(ct.Pod("slow, labels: {app: $N}", "$N", ""), ct.Pod("fast, labels: {app: $N}", "a", ""))
	e.expectSoon(e.conditions("pod/fast"), "open")
	e.expectSoon(selected, "being pulled or created")
	release()
	e.expectSoon(selected, "open")
}

func TestFailedJobEndsEveryWaitButThatForItsFailure(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Job("a", testcluster.ImageFailing, ""))
	ct.Must(t, e.conditions("job/a=Failed")(e.Waiter("app"), nil))
	e.expect(e.conditions("job/a"), "it failed: BackoffLimitExceeded")
	e.expect(e.conditions("job/a=Complete"), "it failed: BackoffLimitExceeded")
}

func TestJobThatDeletedItselfStillCounts(t *testing.T) {
	e := newEnv(t)
	e.expect(e.conditions("job/a"), "it does not exist") // Starts the watch.
	e.Create(ct.Job("a", "a", "ttlSecondsAfterFinished: 0"))
	e.Eventually("the Job's end", func() bool { return e.Find(ct.InNamespace(ct.Jobs, "a")) == nil })
	e.expectSoon(e.conditions("job/a=Complete"), "open")
}

func TestConditionThatAUserMayNotReadFailsAtOnce(t *testing.T) {
	e := newEnv(t)
	e.useUserWithoutRights()
	for _, line := range []string{"nodes", "pod/a", "pods -l app=a"} {
		if err := e.conditions(line)(e.Waiter("app"), nil); !apierrors.IsForbidden(err) {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
