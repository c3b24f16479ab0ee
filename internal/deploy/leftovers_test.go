package deploy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
)

func agreeToRemovals(o *deploy.Options) { o.Yes = true }

func (e env) writeRemovalChart(templates ...string) {
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	e.WriteFile("chart/templates/all.yaml", templates...)
}

func removalChartAddon(name, keys string) string {
	return name + ": {namespace: $N, chart: {path: chart}, " + keys + "}"
}

// secretWithPassword is in block style, as the password may be a template.
func secretWithPassword(metadata, password string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData:\n  password: %s", metadata, password)
}

func renderedOnlyIf(condition, document string) string {
	return "{{ if " + condition + " }}\n" + document + "\n{{ end }}"
}

// watchUnchanged gives a check that the objects are still the same, with the same data.
func (e env) watchUnchanged(refs ...ct.Ref) (check func()) {
	describe := func() (text string) {
		for _, ref := range refs {
			live := e.Get(ref)
			text += fmt.Sprintln(live.GetName(), live.GetUID(), live.Object["data"])
		}
		return text
	}
	before := describe()
	return func() {
		e.T.Helper()
		if now := describe(); now != before {
			e.T.Fatalf("the objects were\n%sand are now\n%s", before, now)
		}
	}
}

// dropRecordMarks leaves an addon's record as release 5e6bb63 would have written it.
func (e env) dropRecordMarks(addon string) {
	e.Patch("test", ct.Ref{Resource: ct.Secrets, Namespace: "kube-system", Name: "bootstrap.$N." + addon + ".0"}, "data: {extras: null}")
}

func TestWhatAChartRendersOnlyOnceStays(t *testing.T) {
	for name, condition := range map[string]string{"lookup": `not (lookup "v1" "Secret" .Release.Namespace "random")`, "install": ".Release.IsInstall"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			random, identity := ct.InNamespace(ct.Secrets, "random"), ct.InNamespace(ct.ConfigMaps, "identity")
			e.writeRemovalChart(anchorObject, renderedOnlyIf(condition, secretWithPassword("random", "x{{ randAlpha 16 }}")),
				renderedOnlyIf(condition, secretWithPassword("fixed", "fixed-password")), renderedOnlyIf(condition, ct.ConfigMap("identity", "id: first")))
			e.WriteConfig(removalChartAddon("app", ""))
			e.up()
			expectUnchanged := e.watchUnchanged(random, ct.InNamespace(ct.Secrets, "fixed"), identity)
			e.expectSettled()
			e.up().expectNot("kept", "warning")
			e.WriteConfig(removalChartAddon("app", "values: {changed: true}"))
			e.up(agreeToRemovals)
			expectUnchanged()

			e.down()
			e.ExpectGone(identity)
			e.Get(random)
		})
	}
}

func TestASecretBehindALookupSurvivesARenamingAndALostRecord(t *testing.T) {
	e := newEnv(t)
	e.writeRemovalChart(anchorObject, renderedOnlyIf(`not (lookup "v1" "Secret" .Release.Namespace "random")`, secretWithPassword("random", "x{{ randAlpha 16 }}")))
	e.WriteConfig(removalChartAddon("old", ""))
	e.up()
	expectUnchanged := e.watchUnchanged(ct.InNamespace(ct.Secrets, "random"))

	e.WriteConfig(removalChartAddon("new", ""))
	e.up().expectNot("left in place")
	e.up(agreeToRemovals).expectNot("kept")
	e.expectSettled()
	ct.Must(t, e.Typed.CoreV1().Secrets("kube-system").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "bootstrap/name=" + e.Name}))
	e.up(agreeToRemovals)
	e.expectSettled()
	expectUnchanged()
}

func TestOnlyAChartsRepeatableSecretsArePruned(t *testing.T) {
	e := newEnv(t)
	const wanted = "not .Values.less"
	random, hook, fixed := ct.InNamespace(ct.Secrets, "random"), ct.InNamespace(ct.Secrets, "hook"), ct.InNamespace(ct.Secrets, "fixed")
	e.writeRemovalChart(anchorObject, renderedOnlyIf(wanted, secretWithPassword("random", "x{{ randAlpha 16 }}")), renderedOnlyIf(wanted, secretWithPassword("fixed", "fixed-password")),
		secretWithPassword("hook, annotations: {helm.sh/hook: pre-install}", "x{{ randAlpha 16 }}"))
	e.WriteConfig(removalChartAddon("app", ""))
	e.up()
	expectUnchanged := e.watchUnchanged(random, hook)

	e.WriteConfig(removalChartAddon("app", "values: {less: true}"))
	e.up().expectSuccess("it may hold generated values")
	e.ExpectGone(fixed)
	e.down()
	expectUnchanged()
}

func TestSecretsThatTheConfigCannotRestoreGoOnlyInAPurge(t *testing.T) {
	for _, record := range []string{"current", "released"} {
		t.Run(record, func(t *testing.T) {
			e := newEnv(t)
			e.Create(ct.Namespace("$N"))
			once, filled, plain := ct.InNamespace(ct.Secrets, "once"), ct.InNamespace(ct.Secrets, "filled"), ct.InNamespace(ct.Secrets, "plain")
			addon := e.Addon("app", "create_only: [{kind: Secret, name: once}]",
				secretWithPassword("once", "first-password"), secretWithPassword("filled", `""`), secretWithPassword("plain", "plain-password"))
			e.WriteConfig(addon)
			e.up()
			e.Patch("kubectl-patch", filled, "stringData: {password: by-hand}")
			expectUnchanged := e.watchUnchanged(once, filled)
			if record == "released" {
				e.dropRecordMarks("app")
			}

			e.WriteConfig(strings.Replace(addon, "$N", "$N-typo", 1))
			e.up(agreeToRemovals).expectSuccess("it is `create_only`", "it holds values that kubectl-patch put there")
			e.ExpectGone(plain)
			e.down()
			expectUnchanged()

			// A Namespace takes seconds to go, and is not what this test is about.
			e.Patch("test", ct.InCluster(ct.Namespaces, "$N-typo"), "metadata: {annotations: {bootstrap/owner: null}}")
			e.down(purge)
			e.ExpectGone(once, filled)
		})
	}
}

func TestTwoUnrelatedFilesDoNotPruneEachOther(t *testing.T) {
	e := newEnv(t)
	first, second := []string{ct.ConfigMap("a", "")}, []string{ct.ConfigMap("b", "")}
	e.WriteStack(first...)
	e.up()
	e.WriteStack(append(second, ct.ConfigMap("dropped", ""))...)
	e.plan().expectSuccess("needs a yes or -y", "- delete ConfigMap $N/a")
	e.up().expectSuccess("left in place")
	expectUnchanged := e.watchUnchanged(ct.InNamespace(ct.ConfigMaps, "a"), ct.InNamespace(ct.ConfigMaps, "b"))

	for _, file := range [][]string{second, first, first, second} {
		e.WriteStack(file...)
		e.up().expectSuccess("left in place, though no longer in the config: 1 object")
		expectUnchanged()
	}
	e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "dropped"))
	e.up(agreeToRemovals)
	e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "a"))
	e.expectSettled()
}

func TestThePlanOfARemovalHasItsDeleteHooks(t *testing.T) {
	e := newEnv(t)
	hooks := []string{anchorObject, ct.ConfigMap("before, annotations: {helm.sh/hook: pre-delete}", ""), ct.ConfigMap("after, annotations: {helm.sh/hook: post-delete}", "")}
	e.writeRemovalChart(hooks...)
	e.WriteConfig(removalChartAddon("app", ""))
	e.up()
	e.WriteConfig(removalChartAddon("app", "enabled: false"))

	e.writeRemovalChart(`{{ fail "broken" }}`)
	if r := e.plan(); r.plan.Succeeds() || !strings.Contains(r.Output(), "cannot render its delete hooks") {
		t.Errorf("the plan does not foresee the failure:\n%s", r.Output())
	}
	e.writeRemovalChart(hooks...)
	var got []string
	for _, change := range e.plan().expectSuccess().plan.Addons[0].Changes {
		got = append(got, string(change.Action)+" "+change.Object.Name)
	}
	if want := e.Expand("run before, delete anchor, keep $N, run after"); strings.Join(got, ", ") != want {
		t.Errorf("the plan is %q, want %s", got, want)
	}
}

func TestAnObjectThatMovedAPIGroupStaysInPlanAndUp(t *testing.T) {
	e := newEnv(t)
	// An Event is the one object that every cluster serves in two groups.
	const fields = "eventTime: '2020-01-01T00:00:00.000000Z', action: Test, reason: Test, type: Normal, reportingInstance: test, "
	const subject = "{kind: ConfigMap, namespace: $N, name: anchor}"
	e.WriteStack(ct.Object("v1", "Event", "moved", fields+"reportingComponent: example.test/test, involvedObject: "+subject))
	e.up()
	expectUnchanged := e.watchUnchanged(ct.InNamespace("/v1/events", "moved"))
	e.WriteStack(ct.Object("events.k8s.io/v1", "Event", "moved", fields+"reportingController: example.test/test, regarding: "+subject))

	e.plan().expectSuccess("under another API group").expectNot("- delete")
	e.up().expectSuccess("under another API group")
	expectUnchanged()
}

func TestAnAdmissionPolicyIsRemovedBeforeWhatItGuards(t *testing.T) {
	e := newEnv(t)
	const v1 = "admissionregistration.k8s.io/v1"
	e.WriteStack(ct.WidgetCRD, ct.Widget("limits", "size: 1"),
		ct.Object(v1, "ValidatingAdmissionPolicy", "$N", "spec: {paramKind: {apiVersion: $N.test/v1, kind: Widget}, validations: [{expression: 'false'}], "+
			"matchConstraints: {resourceRules: [{apiGroups: [$N.test], apiVersions: ['*'], operations: [DELETE], resources: [widgets]}]}}"),
		ct.Object(v1, "ValidatingAdmissionPolicyBinding", "$N", "spec: {policyName: $N, validationActions: [Deny], paramRef: {name: limits, namespace: $N, parameterNotFoundAction: Deny}}"))
	e.up()
	e.Eventually("the policy's effect", func() bool {
		return e.Client(ct.InNamespace(ct.Widgets, "")).Delete(t.Context(), "limits", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
	})
	// The server goes on denying for up to a second. This makes sure that the run meets such a denial.
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if writes := e.Writes("widgets"); r.Verb == "delete" && r.Resource == "widgets" && writes[len(writes)-2].Verb != "delete" {
			ct.Refuse(w, http.StatusUnprocessableEntity, e.Expand("ValidatingAdmissionPolicy '$N' with binding '$N' denied request: failed expression: false"))
			return
		}
		next.ServeHTTP(w, req)
	})
	e.down()
	e.ExpectOrder("delete", "validatingadmissionpolicybindings", "validatingadmissionpolicies", "widgets")
}

func TestNothingIsPrunedThatMayHaveMovedToAnUnreadAddon(t *testing.T) {
	e := newEnv(t)
	moved := ct.ConfigMap("moved", "")
	e.WriteStack(anchorObject, moved)
	e.up()
	expectUnchanged := e.watchUnchanged(ct.InNamespace(ct.ConfigMaps, "moved"))

	e.WriteConfig(e.Addon("app", "", anchorObject), e.Addon("other", "", moved, "{not: valid"))
	e.up(only("app"), agreeToRemovals).expectSuccess("may have moved to an addon that could not be read: other")
	expectUnchanged()

	e.WriteStack(anchorObject)
	e.up()
	e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "moved"))
}
