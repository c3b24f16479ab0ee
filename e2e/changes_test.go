package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/manifest"
)

func TestClusterEndsAsTheManifestSays(t *testing.T) {
	e := newEnv(t)
	web, secret := inNamespace(deployments, "web"), inNamespace(secrets, "keys")
	e.stack(namespace("$N, labels: {a: b}"), configMap("settings, labels: {a: b}", "stays: x, goes: x"), object("v1", "Secret", "keys", "stringData: {stays: x, goes: x}"),
		deployment("web", "web"), service("web", "web", "type: NodePort, sessionAffinity: ClientIP"))
	e.up()

	// The server has filled in rollingUpdate, a node port and an affinity's config, which now clash.
	e.stack(configMap("settings", "stays: x"), object("v1", "Secret", "keys", "stringData: {stays: x}"),
		workload("Deployment", "web", "web", "", "strategy: {type: Recreate}"), service("web", "web", "type: ClusterIP"))
	e.run("plan").expect(0, "- data.goes", `~ spec.strategy.type: "RollingUpdate" -> "Recreate"`)
	e.up()
	e.expectField(theSettings, "map[stays:x]", "data")
	e.expectField(theSettings, "<nil>", "metadata", "labels")
	e.expectField(secret, "map[stays:eA==]", "data")
	e.expectField(web, "map[type:Recreate]", "spec", "strategy")
	e.expectField(inNamespace(services, "web"), "[map[port:443 protocol:TCP targetPort:8443]]", "spec", "ports")
	e.expectField(inCluster(namespaces, "$N"), "<nil>", "metadata", "labels", "a")
	e.expectSettled()

	e.stack(deployment("web", "web"))
	e.up()
	e.expectField(web, "RollingUpdate", "spec", "strategy", "type")
}

func TestDriftIsShownRepairedAndBlamed(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", "a: ours"), configMap("pruned", "a: ours"), configMap("deleted", ""), configMap("added-to", ""), deployment("web", "web"))
	e.up()
	e.patch("kubectl-edit", theSettings, "data: {a: edited}")
	e.patch("kubectl-edit", inNamespace(configMaps, "pruned"), "data: {a: null}")
	e.patch("kubectl-edit", inNamespace(configMaps, "added-to"), "data: {theirs: stays}")
	e.delete(inNamespace(configMaps, "deleted"))

	shown := []string{"ConfigMap $N/settings (changed by kubectl-edit)", `~ data.a: "edited" -> "ours"`, `+ data.a: "ours"`, "ConfigMap $N/deleted (deleted outside bootstrap)"}
	writes := len(e.writes(""))
	shown = append(shown, "note: ConfigMap $N/added-to: kubectl-edit has set data.theirs")
	e.run("plan", "--exit-code").expect(3, shown...).expectNot("change ConfigMap $N/added-to")
	e.run("status").expect(0, shown...).expect(0, "unhealthy").expectNot("change ConfigMap $N/added-to")
	var status struct {
		Addons []struct {
			Addon, Health    string
			Objects, Pending int
			Drift            []struct{ Action string }
		}
	}
	e.run("status", "--output", "json").expect(0).decode(&status)
	if got := fmt.Sprint(status.Addons); got != "[{app unhealthy 6 0 [{create} {change} {change}]}]" {
		t.Fatalf("status is %s", got)
	}
	e.expectWrites("", writes)

	e.up().expect(0, "repaired: changed by kubectl-edit", "1 created, 2 configured, 3 unchanged")
	e.expectField(theSettings, "ours", "data", "a")
	e.expectField(inNamespace(configMaps, "added-to"), "stays", "data", "theirs")
	e.expectSettled()
}

func TestPlaceholdersThatControllersFillAreLeftAlone(t *testing.T) {
	e := newEnv(t)
	stack := func(label string) []string {
		label = ", labels: {release: " + label + "}"
		return append([]string{
			webhook("$N"+label, "none.test", "things", base64.StdEncoding.EncodeToString([]byte("stand-in"))),
			object(rbacV1, "ClusterRole", "$N-all"+label, "rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $N}}]}"),
			role("ClusterRole", "$N-part, labels: {part-of: $N}", rule(`""`, "pods", "get")),
			object("v1", "Secret", "tls"+label, `type: kubernetes.io/tls, data: {tls.crt: "", tls.key: ""}`),
			object("v1", "Secret", "empty"+label, "data: {}"),
			workload("Deployment", "scaled"+label, "web", "", "replicas: 1"),
			workload("Deployment", "fixed", "web", "", "replicas: 1"),
			object("autoscaling/v2", "HorizontalPodAutoscaler", "scaled", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}, minReplicas: 1, maxReplicas: 5}"),
		}, hookBackend...)
	}
	e.stack(stack("one")...)
	e.up()
	e.base().InjectCA()
	e.patch("rotator", inNamespace(secrets, "tls"), "data: {tls.crt: Y3J0, tls.key: a2V5}")
	e.patch("rotator", inNamespace(secrets, "empty"), "data: {key: a2V5}")
	e.patch("kube-controller-manager", inNamespace(deployments, "scaled"), "spec: {replicas: 3}", "scale")
	e.eventually("aggregated rules", func() bool { return e.get(inCluster(clusterRoles, "$N-all")).Object["rules"] != nil })
	e.expectSettled()

	// They also survive a write of their objects. With no autoscaler, a changed count is drift.
	e.patch("kubectl", inNamespace(deployments, "fixed"), "spec: {replicas: 3}", "scale")
	e.stack(stack("two")...)
	e.up().expect(0, "6 configured")
	e.expectField(inNamespace(secrets, "tls"), "map[tls.crt:Y3J0 tls.key:a2V5]", "data")
	e.expectField(inNamespace(secrets, "empty"), "map[key:a2V5]", "data")
	e.expectField(inNamespace(deployments, "scaled"), "3", "spec", "replicas")
	e.expectField(inNamespace(deployments, "fixed"), "1", "spec", "replicas")
	e.expectField(inCluster(clusterRoles, "$N-all"), "[map[apiGroups:[] resources:[pods] verbs:[get]]]", "rules")
	if !strings.Contains(fmt.Sprint(e.get(inCluster(webhookConfigs, "$N")).Object), e.caBundle()) {
		t.Fatal("the injected CA is gone")
	}
	e.expectSettled()

	// A CA that the manifest changes is meant.
	e.stack(append(stack("two")[1:], webhook("$N", "none.test", "things", "bmV3"))...)
	e.up()
	if !strings.Contains(fmt.Sprint(e.get(inCluster(webhookConfigs, "$N")).Object), "caBundle:bmV3") {
		t.Fatal("the manifest's new CA was not written")
	}
}

func TestChangedImmutableField(t *testing.T) {
	t.Parallel()
	t.Run("a Job is recreated, unless the new one is invalid", func(t *testing.T) {
		e := newEnv(t)
		e.stack(job("migrate", "migrate:1", ""))
		e.up()
		first := e.get(inNamespace(jobs, "migrate")).GetUID()
		e.stack(job("migrate", "", ""))
		e.run("up").expectFailure("app", "image: Required value")
		e.expectField(inNamespace(jobs, "migrate"), string(first), "metadata", "uid")

		e.stack(job("migrate", "migrate:2", ""))
		e.run("plan").expect(0, "recreate Job $N/migrate")
		e.up().expect(0, "recreated, because spec.template can't change")
		if e.get(inNamespace(jobs, "migrate")).GetUID() == first {
			t.Fatal("it is the same Job")
		}
		e.expectSettled()
	})
	subject := "kind: ServiceAccount, name: default"
	for name, c := range map[string]struct {
		before, after, field string
		never                bool
	}{
		"a selector":    {deployment("it", "web"), strings.ReplaceAll(deployment("it", "web"), "app: it", "app: new"), "spec.selector", false},
		"a role":        {binding("Role", "it", "old", subject), binding("Role", "it", "new", subject), "roleRef", false},
		"a StatefulSet": {workload("StatefulSet", "it", "web", "", "serviceName: old"), workload("StatefulSet", "it", "web", "", "serviceName: new"), "spec", false},
		"a claim":       {claim("it", "storageClassName: old"), claim("it", "storageClassName: new"), "spec", true},
		"a CRD":         {widgetCRD, crd("Widget", "widgets", "Cluster"), "spec.scope", true},
	} {
		t.Run(name+" is refused", func(t *testing.T) {
			e := newEnv(t)
			e.stack(c.before)
			e.up("--no-wait")
			if c.before == widgetCRD {
				e.run("wait", "crd/widgets.$N.test").expect(0)
			}
			e.stack(c.after)
			e.run("plan").expect(1, c.field+" can't be changed")
			e.run("up").expectFailure("app", "app.yml:1:", c.field+" can't be changed")

			e.config(e.addon("app", "recreate: [{name: it|widgets.*}]", c.after))
			if c.never {
				e.run("up").expectFailure("app", "never recreates")
			} else {
				e.up().expect(0, "recreated, because "+c.field)
			}
			deleted := false
			for _, r := range e.writes("") {
				deleted = deleted || r.Verb == "delete"
			}
			if deleted == c.never {
				t.Fatalf("deleted: %t", deleted)
			}
		})
	}
}

func TestCRDThatDropsAStoredVersionIsRefusedBeforeAnyWrite(t *testing.T) {
	e := newEnv(t)
	e.stack(widgetCRD, widget("one", ""))
	e.up()
	writes := len(e.writes(""))
	e.stack(crd("Widget", "widgets", "Namespaced", crdVersion("v2", true, sizeField)), configMap("new", ""))
	e.run("up").expectFailure("app", "drops version v1", "storage: false", "status.storedVersions")
	e.expectWrites("", writes)
}

func TestLargeCRDAndTenThousandObjects(t *testing.T) {
	e := envOn(t, startCluster(t, testcluster.Options{NoControllerManager: true, NoNodes: true})) // Not parallel: it keeps both cores busy.
	large := crd("Widget", "widgets", "Namespaced", crdVersion("v1", true, fmt.Sprintf("size: {type: integer, description: x%0800000d}", 0)))
	stack := []string{large}
	for i := 1; i < 10_000; i++ {
		stack = append(stack, configMap(fmt.Sprint("o", i), ""))
	}
	e.stack(stack...)
	e.up().expect(0, "10001 created")
	e.expectField(theWidgetCRD, "map[bootstrap/owner:$N]", "metadata", "annotations")
	if parts := len(e.records()); parts != 21 {
		t.Fatalf("the record has %d Secrets", parts)
	}
	e.stack(stack[:len(stack)-1]...)
	e.up().expect(0, "10000 unchanged, 1 deleted")
	e.expectWrites("configmaps", 10_000)
}

func TestObjectMovesToAnotherAddon(t *testing.T) {
	e := newEnv(t)
	moving := configMap("settings", "a: b")
	e.config(e.addon("from", "", moving, configMap("x", "")), e.addon("to", "", configMap("z", "")))
	e.up()
	uid := string(e.get(theSettings).GetUID())

	// A run that covers only the addon that it left must spare it too.
	e.config(e.addon("from", "", configMap("x", "")), e.addon("to", "", moving, configMap("z", "")))
	e.run("plan", "--exit-code").expect(0)
	e.up("--only", "from")
	e.up()
	e.run("down", "from", "-y").expect(0)
	e.expectField(theSettings, uid, "metadata", "uid")

	// Renaming an addon moves all its objects, and needs no yes.
	e.config(e.addon("renamed", "", moving, configMap("z", "")))
	e.up().expectNot("left in place")
	e.expectField(theSettings, uid, "metadata", "uid")
	e.run("down", "renamed", "-y").expect(0)
	e.expectGone(theSettings)
}

func TestObjectThatMovesChangesAndMovesBackIsWritten(t *testing.T) {
	e := newEnv(t)
	original := func() {
		e.config(e.addon("from", "", configMap("settings", "a: old"), configMap("x", "")), e.addon("to", "", configMap("z", "")))
	}
	original()
	e.up()
	e.config(e.addon("from", "", configMap("x", "")), e.addon("to", "", configMap("settings", "a: new"), configMap("z", "")))
	e.up("--only", "to")
	original()
	e.up()
	e.expectField(theSettings, "old", "data", "a")
}

func TestServiceIsNotDeletedForAnAddressThatAnotherHolds(t *testing.T) {
	e := newEnv(t)
	e.stack(service("web", "web", ""), service("other", "web", ""))
	e.up()
	taken := manifest.Text(e.get(inNamespace(services, "other")).Object, "spec", "clusterIP")
	e.config(e.addon("app", "recreate: [{name: web}]", service("web", "web", "clusterIP: "+taken), service("other", "web", "")))
	e.run("up").expectFailure("app", "delete the Service yourself")
	e.get(inNamespace(services, "web"))
}

func TestSecretValuesShowOnlyInRender(t *testing.T) {
	e := newEnv(t)
	secret := func(data string) string { return object("v1", "Secret", "keys", data) }
	var hidden []string
	for _, value := range []string{"first-hunter2", "second-hunter2", "edited-hunter2"} {
		hidden = append(hidden, value, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	hidden = append(hidden, "31337007")
	e.createAs("kubectl-client-side-apply", namespace("$N"),
		object("v1", "Secret", "keys, annotations: {kubectl.kubernetes.io/last-applied-configuration: edited-hunter2}", "stringData: {password: edited-hunter2}"))
	e.stack(secret("stringData: {password: first-hunter2, same: same}"))
	e.run("plan", "--debug").expect(0).expectNot(hidden...)
	e.up("--debug").expectNot(hidden...)
	e.run("render").expect(0, "first-hunter2")

	e.patch("kubectl-edit", inNamespace(secrets, "keys"), "stringData: {password: edited-hunter2}")
	e.run("status", "--debug").expect(0, "data.password").expectNot(hidden...)
	e.stack(secret("stringData: {password: second-hunter2, same: same}"))
	e.run("plan", "--debug").expect(0, `~ data.password: "(hidden)" -> "(hidden)"`).expectNot(hidden...).expectNot("data.same")
	e.run("plan", "--output", "json").expect(0, "data.password").expectNot(hidden...)
	e.up("--output", "json", "--debug").expectNot(hidden...)

	for _, bad := range []string{"stringData: {password: 31337007}", "stringData: {password: [first-hunter2]}", "stringData: first-hunter2", "data: {password: first-hunter2}"} {
		e.stack(secret(bad))
		e.run("validate").expect(2).expectNot(hidden...)
		e.run("plan").expect(1).expectNot(hidden...)
		e.run("up", "--debug").expect(1).expectNot(hidden...)
	}
	for _, record := range e.records() {
		for _, value := range hidden {
			if strings.Contains(string(record.Data["record"]), value) {
				t.Fatalf("the record holds %s", value)
			}
		}
	}
}
