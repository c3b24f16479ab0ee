package deploy_test

import (
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
)

func TestAValueThatMovesFromAnEditToTheManifestStays(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("app", "edits: ["+editOfSettings("patch: {data: {b: two}}")+"]", ct.ConfigMap("theirs", "a: one")))
	e.up()
	e.WriteStack(ct.ConfigMap("theirs", "a: one, b: two"))
	e.up().expectNot("warning")
	e.ExpectField(theirSettings, "two", "data", "b")
	e.expectSettled()
}

func TestAnEditThatContradictsAManifestIsRefusedBeforeItsObjectExists(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("app", "edits: ["+editOfSettings("patch: {data: {a: two}}")+"]", ct.ConfigMap("theirs", "a: one")))
	plan := e.plan()
	if plan.ExpectText("this edit changes data.a, which the config sets at"); plan.plan.Succeeds() {
		t.Error("the plan succeeds")
	}
}

func TestAnEditReachesWhatAnAddonThatNeedsItWrites(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("app", "needs: [policy]", ct.ConfigMap("theirs", ""), ct.ServiceAccount("late, labels: {team: x}")),
		editing("policy", editOfSettings("patch: {data: {a: set}}"), "{target: {kind: ServiceAccount, namespace: $N, labelSelector: team}, patch: {automountServiceAccountToken: false}}"))
	e.plan().expectSuccess("edited once it is written")
	e.up().expectNot("warning")
	e.ExpectField(theirSettings, "set", "data", "a")
	e.ExpectField(ct.InNamespace(ct.ServiceAccounts, "late"), "false", "automountServiceAccountToken")
	e.expectEmptyPlan()
}

func TestAPartialRunNeedsNoRightsToTheJournalOfASecretThatItLeavesOut(t *testing.T) {
	e := newEnv(t)
	kubeconfig := e.ConfinedKubeconfig(ct.Rule(`""`, "configmaps", "get, create, patch, delete"))
	e.Create(ct.Namespace("$N-tenant"), ct.Object("v1", "Secret", "theirs, namespace: $N-tenant", "stringData: {a: earlier}"))
	e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N\naddons:\n  "+
		editing("app", editOfSettings("patch: {data: {b: set}}"))+"\n  "+editing("keys", "{target: {kind: Secret, namespace: $N-tenant, name: theirs}, patch: {stringData: {a: later}}}"))
	e.Create(ct.ConfigMap("theirs", ""))
	e.up(only("keys"))
	e.Config = e.ConfigOf(kubeconfig)
	e.up(only("app"))
	e.ExpectField(theirSettings, "set", "data", "b")
	e.startUp(only("keys")).expectFailure("keys", "forbidden")
}
