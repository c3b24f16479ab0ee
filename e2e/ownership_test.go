package e2e

import (
	"strings"
	"testing"
)

var theSettings = inNamespace(configMaps, "settings")

func TestObjectOfAnotherInstallerIsRefusedUnlessAdopted(t *testing.T) {
	t.Parallel()
	for owner, c := range map[string]struct{ manager, marks string }{
		"Helm (shop)":             {"helm", "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: x}, labels: {app.kubernetes.io/managed-by: Helm}"},
		"k3s (coredns)":           {"deploy@node1", "annotations: {objectset.rio.cattle.io/owner-name: coredns}, labels: {objectset.rio.cattle.io/hash: abc}"},
		"Flux (apps)":             {"kustomize-controller", "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}"},
		"Argo CD (shop)":          {"argocd-controller", "annotations: {argocd.argoproj.io/tracking-id: shop}"},
		"kapp (17)":               {"kapp", `labels: {kapp.k14s.io/app: "17"}`},
		"bootstrap (name: other)": {"bootstrap/other", "annotations: {bootstrap/owner: other}"},
	} {
		t.Run(c.manager, func(t *testing.T) {
			e := newEnv(t)
			// Their Namespace is shared, and no reason to refuse.
			theirs := []string{namespace("$N, " + c.marks), configMap("settings, "+c.marks, "a: theirs, stale: theirs")}
			if c.manager == "kapp" || c.manager == "deploy@node1" {
				e.createAs(c.manager, theirs...)
			} else {
				must(t, e.base().NewApplier(e.cluster.Config, c.manager).Apply(theirs...))
			}
			uid := e.get(theSettings).GetUID()
			e.config(e.addon("app", "", namespace("$N, labels: {ours: too}"), configMap("settings", "a: ours")), e.addon("bystander", "", configMap("other", "")))
			e.run("plan").expect(1, "it belongs to "+owner)
			e.run("up").expectFailure("app", "app.yml:3: ConfigMap $N/settings: it belongs to "+owner, "--adopt")
			e.expectWrites("", 0)

			e.up("--adopt").expect(0, "adopted from "+owner)
			e.expectField(theSettings, "map[a:ours]", "data")
			e.expectField(theSettings, "map[bootstrap/owner:$N]", "metadata", "annotations")
			e.expectField(theSettings, string(uid), "metadata", "uid")
			e.expectSettled()

			e.run("down", "--purge", "-y").expect(0, "this config did not create it")
			e.get(inCluster(namespaces, "$N"))
		})
	}
}

func TestAdoptKeyAndMarksInOurOwnManifests(t *testing.T) {
	e := newEnv(t)
	e.createAs("helm", namespace("$N"), configMap("settings, annotations: {meta.helm.sh/release-name: shop}", ""))
	e.config(e.addon("app", "adopt: true", configMap("settings", "")), e.addon("exported", "", configMap("copy, annotations: {meta.helm.sh/release-name: shop}", "")))
	e.up().expect(0, "adopted from Helm")
	e.expectSettled()
	e.run("down", "-y").expect(0)
	e.expectGone(theSettings, inNamespace(configMaps, "copy"))
}

func TestObjectOfKubectlIsTakenOverWithItsFields(t *testing.T) {
	t.Parallel()
	for _, manager := range []string{"kubectl-client-side-apply", "kubectl-create", "kubectl", "bootstrap-apply"} {
		t.Run(manager, func(t *testing.T) {
			e := newEnv(t)
			theirs := []string{namespace("$N"), configMap("settings, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}", "a: old, stale: old"),
				workload("Deployment", "web", "web", "hostname: stale", ""), service("web", "web", "")}
			if manager == "kubectl" || manager == "bootstrap-apply" {
				must(t, e.base().NewApplier(e.cluster.Config, manager).Apply(theirs...))
			} else {
				e.createAs(manager, theirs...)
			}
			e.patch("a-controller", theSettings, "data: {injected: stays}")
			e.stack(configMap("settings", "a: new"), deployment("web", "web"), service("web", "web", ""))
			e.run("plan").expect(0, `- data.stale: "old"`, `- spec.template.spec.hostname: "stale"`).expectNot("injected", "dnsPolicy", "clusterIP")
			e.up().expect(0, "ConfigMap $N/settings: taken over from "+manager)
			e.expectField(theSettings, "map[a:new injected:stays]", "data")
			e.expectField(theSettings, "map[bootstrap/owner:$N]", "metadata", "annotations")
			e.expectField(inNamespace(deployments, "web"), "<nil>", "spec", "template", "spec", "hostname")
			e.expectSettled()
		})
	}
}

func TestHandoverLeavesAnObjectAloneOnceAnotherInstallerOwnsIt(t *testing.T) {
	e := newEnv(t)
	e.config(e.addon("seed", "handover: true", configMap("settings", "a: one"), configMap("still-ours", "a: one"), configMap("dropped", "")))
	e.up()
	e.patch("kustomize-controller", theSettings, "{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}, data: {a: flux}}")
	e.config(e.addon("seed", "handover: true", configMap("settings", "a: two"), configMap("still-ours", "a: two")))
	e.up().expect(0, "skipped ConfigMap $N/settings: handed over to Flux (apps)")
	e.expectField(theSettings, "flux", "data", "a")
	e.expectField(inNamespace(configMaps, "still-ours"), "two", "data", "a")
	e.expectSettled()

	e.stack(configMap("unrelated", ""))
	e.up("-y")
	for _, name := range []string{"settings", "still-ours", "dropped"} {
		e.get(inNamespace(configMaps, name))
	}
	e.run("down", "seed", "--purge", "-y").expect(0)
	e.expectGone(inNamespace(configMaps, "still-ours"), inNamespace(configMaps, "dropped"))
	e.get(theSettings)
}

func TestCreateOnlyIsCreatedOnceAndThenLeftAlone(t *testing.T) {
	e := newEnv(t)
	e.write("defs/db/addon.yml", "namespace: $N")
	e.write("defs/db/resources/password.yml.tmpl", "apiVersion: v1\nkind: Secret\nmetadata: {name: password}\nstringData: {password: {{ randAlpha 20 }} }")
	e.write("cluster.yml", "name: $N\naddon_paths: [defs]\naddons: {db: {create_only: [{kind: Secret, name: pass.*}]}}")
	e.up()
	first := e.get(inNamespace(secrets, "password")).GetResourceVersion()
	e.expectSettled()
	e.expectField(inNamespace(secrets, "password"), first, "metadata", "resourceVersion")
	e.run("down", "-y").expect(0, "kept Secret $N/password")
}

func TestTwoNamesNeverTouchEachOthersObjects(t *testing.T) {
	e := newEnv(t)
	e.write("other.yml", "name: $N-other\nstate_namespace: $N-state\naddons:\n  "+e.addon("guest", "", widget("theirs", ""), configMap("theirs", "")))
	e.stack(widgetCRD, configMap("settings", ""))
	e.up()
	e.up("-c", "other.yml")

	e.run("down", "--purge", "-y").expect(0, "kept Namespace $N: addon guest of the config named $N-other uses it", "kept CustomResourceDefinition")
	e.expectGone(theSettings)
	e.expectSettled("-c", "other.yml")

	e.run("down", "-y", "-c", "other.yml").expect(0)
	e.run("down", "--purge", "-y").expect(0)
	e.expectGone(theWidgetCRD, inCluster(namespaces, "$N"))
}

func TestObjectThatWasThereBeforeIsSharedAndNeverDeleted(t *testing.T) {
	e := newEnv(t)
	e.createAs("kubeadm", namespace("$N"), configMap("settings", "theirs: stays"), configMap("adopted", ""))
	shared := []string{configMap("settings", "ours: added"), object("v1", "Node", "worker, labels: {$N: added}", "")}
	e.config(e.addon("app", "", shared...), e.addon("taker", "adopt: true", configMap("adopted", "")))
	e.up().expect(0, "ConfigMap $N/settings: it existed already, so it is shared")
	e.expectSettled()

	e.stack(configMap("unrelated", ""))
	e.up("-y").expect(0, "skipped Node worker: this config did not create it")
	e.expectField(theSettings, "stays", "data", "theirs")
	e.get(inCluster("/v1/nodes", "worker"))
	e.expectGone(inNamespace(configMaps, "adopted"))
}

func TestObjectThatLostOurMarkIsStillOurs(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", ""))
	e.up()
	e.patch("kubectl-replace", theSettings, "metadata: {annotations: null}")
	e.up().expect(0, "repaired")
	e.run("down", "-y").expect(0)
	e.expectGone(theSettings)
}

func TestSecretThatAPersonFilledSurvivesAnEmptyManifest(t *testing.T) {
	e := newEnv(t)
	e.createAs("kubectl-create", namespace("$N"), object("v1", "Secret", "none", "stringData: {a: x}"), object("v1", "Secret", "blank", "stringData: {a: x, b: x}"),
		configMap("settings", "theirs: stays"))
	e.write("plain.yml", configMap("settings", "ours: added"))
	e.run("apply", "-f", "plain.yml", "-n", "$N").expect(0)
	e.expectField(theSettings, "map[ours:added theirs:stays]", "data")

	e.stack(object("v1", "Secret", "none", ""), object("v1", "Secret", "blank", `stringData: {a: ""}`))
	e.up()
	e.expectField(inNamespace(secrets, "none"), "map[a:eA==]", "data")
	e.expectField(inNamespace(secrets, "blank"), "map[a:eA== b:eA==]", "data")
	e.expectSettled()
}

func TestRefusedAdoptionLeavesTheObjectWithItsOwner(t *testing.T) {
	e := newEnv(t)
	e.createAs("helm", namespace("$N"), strings.ReplaceAll(deployment("web, annotations: {meta.helm.sh/release-name: shop}", "web"), "app: web", "app: theirs"))
	// The new CRD, which the Deployment waits for, says nothing of whether that exists.
	e.stack(deployment("web", "web"), widgetCRD, role("Role", "web", rule("$N.test", "widgets", "list")), binding("Role", "web", "web", "kind: ServiceAccount, name: default"))
	e.run("up").expectFailure("app", "it belongs to Helm")
	e.run("up", "--adopt").expectFailure("app", "spec.selector can't be changed")
	e.expectField(inNamespace(deployments, "web"), "shop", "metadata", "annotations", "meta.helm.sh/release-name")
	e.expectWrites("deployments", 0)
}

func TestObjectsThatAppearDuringAWaitAreNotOverwritten(t *testing.T) {
	e := newEnv(t)
	release := e.cluster.HoldImage(e.expand("$N-db"))
	e.config(e.addon("db", "", deployment("db", "$N-db")),
		e.addon("app", "needs: [db], create_only: [{name: password}]", configMap("password", "a: ours"), configMap("settings", "a: ours"), namespace("$N-late")))
	up := e.start("up").says("app: waiting for addon db")
	e.create(configMap("password", "a: theirs"), configMap("settings, annotations: {meta.helm.sh/release-name: shop}", "a: theirs"), namespace("$N-late"))
	release()
	up.expectFailure("app", "it belongs to Helm")
	e.expectField(inNamespace(configMaps, "password"), "theirs", "data", "a")
	e.expectField(theSettings, "theirs", "data", "a")
	e.expectField(inCluster(namespaces, "$N-late"), "<nil>", "metadata", "annotations")
}
