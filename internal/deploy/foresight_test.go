package deploy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/project"
)

// planWith is plan with flags.
func (e env) planWith(options ...option) *run {
	e.T.Helper()
	return e.start("plan", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.plan, err = d.Plan(ctx, p)
		return err
	}, options...).expectResult()
}

// expectBothFail checks that Plan foresees a failure of addon app, and that Up meets it, each with the texts.
func (e env) expectBothFail(texts ...string) {
	e.T.Helper()
	planned := e.plan()
	if planned.ExpectText(texts...); planned.plan.Succeeds() {
		e.T.Fatalf("the plan foresees no failure:\n%s", planned.Output())
	}
	e.startUp().expectFailure("app", texts...)
}

func parseClaim(t *testing.T) (claim *corev1.PersistentVolumeClaim) {
	ct.Must(t, yaml.Unmarshal([]byte(ct.Claim("data", "")), &claim))
	return claim
}

func TestPlanValidatesInANamespaceThatTheRunCreates(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Object("v1", "Service", "web", "spec: {ports: [{port: 80}]}"), ct.ConfigMap("kube-root-ca.crt", ""))
	e.plan().expectSuccess("and 1 more could not be checked in full: admission can't see an object whose namespace doesn't exist yet")
	e.WriteStack(ct.Object("v1", "Service", "web", "spec: {ports: [{port: 99999}]}"))
	e.expectBothFail("spec.ports[0].port", "99999")
}

func TestPlanMeetsAFullQuota(t *testing.T) {
	e := newEnv(t)
	quota := func(limit int) string {
		return ct.Object("v1", "ResourceQuota", "quota", fmt.Sprintf(`spec: {hard: {services: "%d"}}`, limit))
	}
	e.WriteStack(quota(0))
	e.up()
	e.Eventually("the quota's status", func() bool {
		live, err := e.Typed.CoreV1().ResourceQuotas(e.Name).Get(t.Context(), "quota", metav1.GetOptions{})
		return err == nil && len(live.Status.Used) > 0
	})
	e.WriteStack(quota(0), ct.Service("web", "web", ""))
	e.Eventually("the quota's effect", func() bool { return !e.plan().plan.Succeeds() })
	e.expectBothFail("exceeded quota")

	e.WriteStack(quota(1), ct.Service("web", "web", ""))
	e.plan().expectSuccess("`up` fails unless an earlier step of the run cures this", "could not be checked in full")

	e.WriteStack(quota(1))
	e.up()
	e.WriteStack(quota(1), ct.Service("web", "web", ""), ct.Service("second", "web", ""))
	e.Eventually("a note on the two together", func() bool { return strings.Contains(e.plan().Output(), "a quota counts the new objects together") })
}

func TestPartialManifestOverKubectlsFailsInBothAndTakesNothing(t *testing.T) {
	e := newEnv(t)
	class := ct.InCluster("storage.k8s.io/v1/storageclasses", "$N")
	e.CreateAs("kubectl-client-side-apply", ct.Object("storage.k8s.io/v1", "StorageClass", "$N", "provisioner: example.test/disk"))
	before := e.Get(class).GetResourceVersion()
	e.WriteStack(ct.Object("storage.k8s.io/v1", "StorageClass", "$N, labels: {a: b}", ""))
	e.expectBothFail("provisioner")
	e.ExpectField(class, before, "metadata", "resourceVersion")
}

func TestKindThatNoCRDCanSupplyStopsBothBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for document, near := range map[string]string{
		ct.Object("v1", "Configmap", "it", ""):                       "the nearest is ConfigMap",
		ct.Object("policy/v1beta1", "PodDisruptionBudget", "it", ""): "it has that kind in policy/v1",
	} {
		t.Run(near, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(ct.ConfigMap("settings", ""), document)
			e.expectBothFail(near)
			e.ExpectWrites("", 0)
		})
	}
}

func TestPlanNotesWhatNothingInTheRunBrings(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Widget("it", ""), ct.ConfigMap("settings, namespace: $N-absent", ""), ct.Object("v1", "Node", "$N-node, labels: {a: b}", ""))
	e.plan().expectSuccess("`up` would wait: the cluster does not serve the kind Widget", "`up` would wait: namespace $N-absent does not exist", "`up` would wait: the node has not joined")
}

func TestForeseenRejectionComesBeforeTheAddonsFirstWrite(t *testing.T) {
	e := newEnv(t)
	settings := ct.InNamespace(ct.ConfigMaps, "settings")
	configure := func(keys, value string) {
		web := strings.ReplaceAll(webWith("{name: main, image: v1}", ""), "app: web", "app: "+value)
		e.WriteConfig(e.Addon("app", keys, web, ct.ConfigMap("settings", "a: "+value), ct.ConfigMap(value, "")), e.Addon("other", "", ct.ConfigMap("others", "a: "+value)))
	}
	configure("", "old")
	e.up()
	configure("", "new")
	e.expectBothFail("spec.selector can't be changed")
	e.ExpectField(settings, "old", "data", "a")
	e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "new"))
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "others"), "new", "data", "a")

	configure("recreate: {kind: Deployment}", "new")
	e.up()
	e.ExpectField(settings, "new", "data", "a")
}

func TestRejectionThatTheRunsCRDCuresStopsNothing(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.WidgetCRD, ct.Widget("it", "size: 1"))
	e.up()
	e.WriteStack(ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true, ct.SizeField+", colour: {type: string}")), ct.Widget("it", "size: 1, colour: red"))
	e.plan().expectSuccess("could not be checked in full")
	e.up()
	e.ExpectField(ct.InNamespace(ct.Widgets, "it"), "red", "spec", "colour")
}

func TestRecreateCoversAFieldThatACELRuleMakesImmutable(t *testing.T) {
	e := newEnv(t)
	crd := ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true,
		`size: {type: integer, maximum: 9, x-kubernetes-validations: [{rule: self == oldSelf, message: pick once}]}`))
	widget := ct.InNamespace(ct.Widgets, "it")
	configure := func(keys, size string) { e.WriteConfig(e.Addon("app", keys, crd, ct.Widget("it", "size: "+size))) }
	configure("", "1")
	e.up()
	configure("", "2")
	e.expectBothFail("pick once")
	configure("recreate: {kind: Widget}", "10")
	e.expectBothFail("spec.size")
	e.ExpectField(widget, "1", "spec", "size")

	configure("recreate: {kind: Widget}", "2")
	e.plan().expectSuccess("! recreate Widget")
	e.up().expectSuccess("recreated, because spec.size can't change")
	e.ExpectField(widget, "2", "spec", "size")
}

func TestManifestsThatClientSideApplyTakesAreInstalledWithAWarning(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.WidgetCRD, ct.Widget("it", "size: null"), webWith("{name: main, image: v1, env: [{name: A, value: first}, {name: A, value: last}]}", ""))
	e.plan().expectSuccess()
	e.up().expectSuccess("warning", "spec.size", "env").expectNot("did not store")
	e.expectPod("value: last", "!first")
	e.Patch("controller", webDeployment, "spec: {minReadySeconds: 1}")
	e.expectSettled()
}

func TestUnknownFieldIsRefusedUnlessValidateIsWarn(t *testing.T) {
	e := newEnv(t)
	web := webWith("{name: main, image: v1, colour: red}", "")
	e.WriteStack(web)
	e.expectBothFail("colour", "validate: warn")
	e.WriteConfig(e.Addon("app", "validate: warn", web))
	e.plan().expectSuccess()
	e.up().expectSuccess("colour").expectNot("did not store")
	e.expectSettled()
}

func TestNumberInASecretIsToBeQuoted(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(loginWith("pin: 48151623"))
	e.startUp().expectFailure("app", "quote")
}
