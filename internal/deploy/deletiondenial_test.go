package deploy_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
)

func TestPlanMeetsTheDenialOfADeletion(t *testing.T) {
	e := newEnv(t)
	guarded := ct.InNamespace(ct.ConfigMaps, "guarded")
	e.WriteStack(anchorObject, ct.ConfigMap("guarded", ""), ct.ConfigMap("free", ""))
	e.up()
	const group = "admissionregistration.k8s.io/v1"
	e.Create(
		ct.Object(group, "ValidatingAdmissionPolicy", "$N", `spec: {validations: [{expression: "oldObject.metadata.name != 'guarded'", message: it is in use}], `+
			`matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]}}`),
		ct.Object(group, "ValidatingAdmissionPolicyBinding", "$N", `spec: {policyName: $N, validationActions: [Deny], `+
			`matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}}}`))
	e.Eventually("the policy", func() bool {
		return e.Client(guarded).Delete(t.Context(), "guarded", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
	})
	e.WriteStack(anchorObject)

	writes := len(e.Writes(""))
	if r := e.plan(); r.plan.Succeeds() || !strings.Contains(r.Output(), "it is in use") {
		t.Errorf("the plan does not foresee the denial:\n%s", r.Output())
	}
	e.ExpectWrites("", writes)
	e.Get(ct.InNamespace(ct.ConfigMaps, "free"))
	e.startUp().expectFailure("app", "it is in use")
}

func TestPlanKeepsAnOwnerWhoseClaimThisUserCannotProtect(t *testing.T) {
	for verbs, says := range map[string]string{
		"get, create, patch, delete": "= keep StatefulSet $N/db (it owns PersistentVolumeClaim $N/data-db-0, which would go with it and can't be protected",
		"get":                        "StatefulSet $N/db: its deletion could not be checked",
	} {
		t.Run(verbs, func(t *testing.T) {
			e := newEnv(t)
			confined := e.ConfigOf(e.ConfinedKubeconfig(ct.Rule(`"", apps`, "configmaps, statefulsets", verbs), ct.Rule(`""`, "persistentvolumeclaims", "get, list")))
			const header = "name: $N\nstate_namespace: $N\naddons:\n  "
			e.WriteFile("cluster.yml", header+e.Addon("app", "", anchorObject, setThatDeletesClaims))
			e.up(noWait)
			e.Eventually("the claim", func() bool { return e.Find(claimOfThatSet) != nil })

			e.Config = confined
			e.WriteFile("cluster.yml", header+e.Addon("app", "", anchorObject))
			e.plan().expectSuccess(says)
		})
	}
}
