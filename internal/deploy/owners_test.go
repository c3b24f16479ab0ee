package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/deploy"
)

var settingsMap = ct.InNamespace(ct.ConfigMaps, "settings")

func adoptAll(o *deploy.Options) { o.Adopt = true }

// writeScoped writes the config named $N with its records in a state namespace, and with one addon.
func (e env) writeScoped(stateNamespace string, documents ...string) {
	e.WriteFile("cluster.yml", "name: $N\nstate_namespace: "+stateNamespace+"\naddons:\n  "+e.Addon("app", "", documents...))
}

func TestOneNameInTwoStateNamespacesIsTwoConfigs(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"kube-system", "$N-b"}, {"$N-a", "kube-system"}, {"$N-a", "$N-b"}} {
		t.Run(pair[0]+" then "+pair[1], func(t *testing.T) {
			e := newEnv(t)
			first, second := pair[0], pair[1]
			common := ct.InNamespace(ct.ConfigMaps, "common")
			e.Create(ct.Namespace("$N"), ct.ConfigMap("common", ""))
			e.writeScoped(first, ct.ConfigMap("settings", "by: first"), ct.ConfigMap("common", "first: set"))
			e.up()

			e.writeScoped(second, ct.ConfigMap("settings", "by: second"))
			e.expectBothFail("it belongs to bootstrap (name: $N, state_namespace: " + first + ")")
			e.writeScoped(second, ct.ConfigMap("common", "second: set"))
			e.up()
			e.ExpectField(common, "map[first:set second:set]", "data")

			e.writeScoped(second, ct.ConfigMap("common", "second: set"), ct.ConfigMap("settings", "by: second"))
			e.up(adoptAll)
			e.expectSettled()
			e.writeScoped(first)
			e.down()
			e.ExpectField(settingsMap, "second", "data", "by")
		})
	}
}

func TestNamesakesObjectIsNotDeletedForBeingNamedCreateOnly(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.ConfigMap("settings", ""))
	e.up()
	e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N-b\naddons:\n  "+e.Addon("app", "create_only: {kind: ConfigMap}", ct.ConfigMap("settings", "")))
	e.up()
	e.down()
	e.Get(settingsMap)
}

func TestPurgeSparesTheNamespaceThatANamesakeUses(t *testing.T) {
	e := newEnv(t)
	e.writeScoped("$N-a", ct.ConfigMap("first", ""))
	e.up()
	e.writeScoped("$N-b", ct.ConfigMap("settings", ""))
	e.up()
	e.writeScoped("$N-a", ct.ConfigMap("first", ""))
	e.down(purge)
	e.Get(ct.InCluster(ct.Namespaces, "$N"))
	e.Get(settingsMap)
}

func TestAddonManagersObjectIsShared(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"))
	e.CreateAs("kubectl-client-side-apply", ct.ConfigMap("settings, labels: {addonmanager.kubernetes.io/mode: EnsureExists}", "theirs: a"))
	e.WriteStack(ct.ConfigMap("bystander", ""), ct.ConfigMap("settings", "ours: b"))
	e.up().expectSuccess("it is shared")
	e.WriteStack(ct.ConfigMap("bystander", ""))
	e.up()
	e.ExpectField(settingsMap, "map[ours:b theirs:a]", "data")
	e.ExpectField(settingsMap, "map[addonmanager.kubernetes.io/mode:EnsureExists]", "metadata", "labels")
}

func TestTakeoverNamesWhatItRemoved(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"))
	e.CreateAs("kubectl-client-side-apply", ct.ConfigMap("settings, labels: {team: a}", "kept: a, dropped: b"))
	e.WriteStack(ct.ConfigMap("settings", "kept: a"))
	e.up().expectSuccess("taken over from kubectl-client-side-apply; removed data.dropped, metadata.labels.team")
}

func TestReleaseOfHelmsSDKIsAdoptedAsHelms(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"))
	e.CreateAs("terraform-provider-helm", ct.ConfigMap("settings, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: web}", "kept: a, dropped: b"))
	e.WriteStack(ct.ConfigMap("settings", "kept: a"))
	e.up(adoptAll).expectSuccess("adopted from Helm (web)")
	e.ExpectField(settingsMap, "map[kept:a]", "data")
	e.ExpectField(settingsMap, "<nil>", "metadata", "labels")
}

func TestStatusChangesNoOwnerAndIsNeverErased(t *testing.T) {
	e := newEnv(t)
	// As Argo CD's Application, the kind has no status subresource.
	crd := strings.Replace(ct.WidgetCRD, "subresources: {status: {}}, ", "", 1)
	ours, theirs := ct.InNamespace(ct.Widgets, "ours"), ct.InNamespace(ct.Widgets, "theirs")
	e.WriteStack(crd, ct.Widget("ours", "size: 1"))
	e.up()
	e.Patch("argocd-application-controller", ours, "{metadata: {finalizers: [argocd.test/resources]}, status: {sync: Synced}}")
	e.expectSettled()

	e.CreateAs("argocd-application-controller", ct.Object("$N.test/v1", "Widget", "theirs, labels: {app.kubernetes.io/instance: root}", "spec: {size: 1}, status: {sync: Synced}"))
	e.WriteStack(crd, ct.Widget("ours", "size: 2"), ct.Widget("theirs", "size: 2"))
	e.expectBothFail("it belongs to Argo CD")
	e.up(adoptAll)
	for _, ref := range []ct.Ref{ours, theirs} {
		e.ExpectField(ref, "map[size:2]", "spec")
		e.ExpectField(ref, "map[sync:Synced]", "status")
	}
}

func TestChartsCRDFolderLeavesAnothersCRDAlone(t *testing.T) {
	e := newEnv(t)
	newer := ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true, ct.SizeField+", colour: {type: string}"))
	e.CreateAs("kubectl-client-side-apply", newer)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.WriteFile("chart/crds/widgets.yaml", ct.WidgetCRD)
	e.WriteFile("chart/templates/widget.yaml", ct.Widget("it", "size: 1"))
	e.WriteConfig("app: {namespace: $N, chart: {path: chart}}")
	hasColour := func() bool { return strings.Contains(fmt.Sprint(e.Get(ct.TheWidgetCRD).Object["spec"]), "colour") }

	const warning = "someone else installed this CRD"
	e.plan().expectSuccess(warning)
	e.up().expectSuccess("warning", warning)
	e.expectSettled()
	if !hasColour() {
		t.Fatal("the CRD was overwritten")
	}
	if e.up(adoptAll).expectNot(warning); hasColour() {
		t.Fatal("the CRD was not adopted")
	}
	e.up().expectNot(warning)
}

func TestNamespaceHasHelmsNameLabelWhileNoManifestDeclaresIt(t *testing.T) {
	e := newEnv(t)
	for _, c := range []struct{ declared, want string }{{"", "$N"}, {ct.Namespace("$N, labels: {team: a}"), "<nil>"}, {"", "$N"}} {
		e.WriteStack(ct.ConfigMap("settings", ""), c.declared)
		if planned := e.plan().expectSuccess(); !planned.plan.HasChanges() {
			t.Fatalf("the plan is empty:\n%s", planned.Output())
		}
		e.up()
		e.expectSettled()
		e.ExpectField(ct.InCluster(ct.Namespaces, "$N"), c.want, "metadata", "labels", "name")
	}
}
