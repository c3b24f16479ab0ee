package e2e

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/terminaltest"
	"example.com/bootstrap/e2e/testcluster"
)

func TestWhatLeavesTheConfigIsRemoved(t *testing.T) {
	e := newEnv(t)
	dropped := inNamespace(configMaps, "dropped")
	e.write("defs/defined/addon.yml", "namespace: $N")
	e.write("defs/defined/resources/a.yml", configMap("defined", ""))
	e.write("cluster.yml", "name: $N\naddon_paths: [defs]\naddons:\n  defined:\n  "+
		e.addon("app", "", configMap("settings", ""), configMap("dropped", ""))+"\n  "+e.addon("off", "", configMap("unused", "")))
	e.up()
	must(t, os.RemoveAll(filepath.Join(e.dir, "defs")))
	app, off := e.addon("app", "", configMap("settings", "")), "off: {enabled: false}"

	// Nothing goes until all installs succeed, nor under --no-prune, nor outside the chosen addons.
	e.config(app, off, e.addon("broken", "", configMap("broken", "a: 1")))
	e.run("up", "-y").expect(1, "nothing is pruned until every addon succeeds")
	e.config(app, off, e.addon("broken", "", configMap("broken", "a: mended")))
	e.up("-y", "--no-prune").expect(0, "pruning is off")
	e.up("-y", "--only", "broken")
	e.get(dropped)
	e.run("plan", "--exit-code").expect(3, "- delete ConfigMap $N/dropped", "defined: no longer in the config", "3 to delete")
	e.run("status").expect(0, "not in config")

	// With no terminal and no yes, objects go but whole addons stay.
	e.up().expect(0, "deleted ConfigMap $N/dropped", "off: warning: left in place", "pass -y")
	e.expectGone(dropped)
	e.up("-y", "--skip", "off").expect(0, "defined: removed")
	e.get(inNamespace(configMaps, "unused"))
	e.up("-y").expect(0, "off: removed")
	e.expectGone(inNamespace(configMaps, "unused"), inNamespace(configMaps, "defined"))
	e.get(theSettings)
	e.expectSettled()
	if records := e.records(); len(records) != 2 {
		t.Fatalf("%d records are left for 2 addons", len(records))
	}
}

func TestWhatHoldsDataIsKeptUntilAPurge(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", ""), widgetCRD, namespace("$N-data"), claim("data", "storageClassName: none"),
		object("v1", "PersistentVolume", "$N", "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}, storageClassName: $N}"),
		configMap("marked, annotations: {helm.sh/resource-policy: keep}", ""))
	e.up("--no-wait")
	e.create(widget("users", ""))
	kept := []ref{theWidgetCRD, inCluster(namespaces, "$N-data"), inNamespace(claims, "data"), inCluster("/v1/persistentvolumes", "$N"),
		inNamespace(configMaps, "marked"), inNamespace(widgets, "users")}

	e.stack(configMap("settings", ""))
	e.run("plan", "--exit-code").expect(0, "= keep PersistentVolumeClaim $N/data")
	e.up("-y").expect(0, "5 kept", "bootstrap down --purge app")
	e.expectSettled()
	e.run("down", "-y").expect(0, "1 deleted, 1 kept")
	e.run("status").expect(0, "not installed", "kept PersistentVolume $N")
	for _, r := range kept {
		e.get(r)
	}
	e.run("down", "--purge", "-y", "app").expect(0, "6 deleted")
	e.expectGone(kept...)
	e.run("down", "-y", "app").expect(0, `addon "app" is not installed`)
}

func TestPruneSparesWhatIsNoLongerOurs(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", ""), configMap("replaced", ""), configMap("taken", ""))
	e.up()
	e.delete(inNamespace(configMaps, "replaced"))
	e.create(configMap("replaced, annotations: {bootstrap/owner: $N}", ""))
	e.patch("helm", inNamespace(configMaps, "taken"), "metadata: {annotations: {meta.helm.sh/release-name: shop}}")
	e.stack(configMap("settings", ""))
	e.up().expect(0, "it is not the object that this config wrote", "it now belongs to Helm (shop)")
	e.get(inNamespace(configMaps, "replaced"))
	e.get(inNamespace(configMaps, "taken"))
	e.expectSettled()
}

func TestSourceThatYieldsNothingPrunesNothing(t *testing.T) {
	e := newEnv(t)
	e.write("manifests/a.yml", configMap("settings", ""))
	e.config("app: {namespace: $N, manifests: [manifests], objects: [" + configMap("inline", "") + "]}")
	e.up()
	e.write("manifests/a.yml", "# emptied")
	e.run("up", "-y").expect(2, "cluster.yml:3: manifests holds no object")
	must(t, os.Remove(filepath.Join(e.dir, "manifests/a.yml")))
	e.run("up", "-y").expect(2, "manifests has no .yaml")
	e.get(theSettings)
}

func TestRecordNamesAKindThatIsNoLongerServed(t *testing.T) {
	e := newEnv(t)
	e.create(widgetCRD, crd("Gizmo", "gizmos", "Cluster"))
	e.stack(configMap("settings", ""), widget("one", ""), object("$N.test/v1", "Gizmo", "two", ""))
	e.up()
	e.delete(theWidgetCRD)

	// A kind that discovery merely omits is not gone.
	reveal := e.proxy.HideKind(e.expand("$N.test"), "Gizmo")
	e.stack(configMap("settings", ""))
	up := e.start("up").says("CustomResourceDefinition gizmos.$N.test exists")
	reveal()
	up.expect(0, "deleted Gizmo two")
	e.run("status").expect(0, "healthy  2 ")
}

func TestOperatorOutlivesItsObjectsAndWebhook(t *testing.T) {
	e := newEnv(t)
	e.config(
		e.addon("operator", "", append([]string{widgetCRD, serviceAccount("operator"), webhook("$N", "$N.test", "widgets", e.caBundle())}, hookBackend...)...),
		e.addon("app", "", widget("one", "")))
	e.up()
	e.patch("operator", inNamespace(widgets, "one"), "metadata: {finalizers: [$N.test/cleanup]}")

	e.run("down", "-y", "--timeout", "10s").expectFailure("app", "held by the finalizers $N.test/cleanup").expect(1, "operator: blocked")
	down := e.start("down", "-y").says("Widget $N/one to finish terminating")
	e.get(inCluster(webhookConfigs, "$N"))
	e.get(inNamespace(deployments, "hook"))
	e.patch("operator", inNamespace(widgets, "one"), "metadata: {finalizers: null}") // This goes through the webhook.
	down.expect(0)
	e.expectOrder("delete", "widgets", "validatingwebhookconfigurations", "deployments", "serviceaccounts")
}

func TestDownRemovesAnAddonBeforeThoseItNeeds(t *testing.T) {
	e := newEnv(t)
	e.config(e.addon("app", "needs: [db]", configMap("settings", "")), e.addon("db", "", deployment("db", "db")))
	e.up()
	e.run("down", "-y").expect(0)
	e.expectOrder("delete", "configmaps", "deployments")
}

func TestUpNeverRemovesOrSwapsTheCNI(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NeedCNI: true})
	app := e.addon("app", "", deployment("web", "web"))
	e.config(app, e.addon("old", "", cni("old", "old")))
	e.up()
	e.config(app)
	e.up("-y").expect(0, "`up` never removes the CNI")
	e.config(app, e.addon("new", "", cni("new", "new")))
	e.run("up", "-y").expect(1, "never swaps it", "bootstrap down old")
	e.config(app, e.addon("old", "", cni("new", "new")))
	e.run("up", "-y").expect(1, "never swaps it")
	provide := func(provider string, addons ...string) {
		e.write("cluster.yml", "name: $N\nnetwork: {provider: "+provider+"}\naddons:\n  "+strings.Join(addons, "\n  "))
	}
	provide("new", app, e.addon("old", "", cni("old", "old")), e.addon("new", "", cni("new", "new")))
	e.run("up", "-y").expect(1, "never swaps it")
	e.expectWrites("daemonsets", 1)

	e.run("down", "old", "-y").expect(0)
	e.expectGone(inNamespace(daemonSets, "old"))

	// A provider that brings only an operator is the CNI all the same.
	provide("new", e.addon("new", "", workload("Deployment", "operator", "operator", "hostNetwork: true", "")))
	e.up("-y", "--no-wait")
	e.stack(configMap("settings", ""))
	e.up("-y").expect(0, "`up` never removes the CNI")
}

// onTerminal starts the binary with a terminal on all three streams, and gives a way to type on it.
func (e *env) onTerminal(args ...string) (*process, func(string)) {
	e.t.Helper()
	keyboard, terminal := terminaltest.Open(e.t)
	p := e.prepare(args...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = terminal, terminal, terminal
	must(e.t, p.cmd.Start())
	must(e.t, terminal.Close())
	go func() {
		defer close(p.exited)
		_, err := io.Copy(&p.stderr, keyboard) // It ends in an error once the process has gone.
		_ = errors.Join(err, p.cmd.Wait(), keyboard.Close())
	}()
	return p, func(text string) {
		_, err := keyboard.WriteString(text)
		must(e.t, err)
	}
}

func TestTerminalIsAskedBeforeAnythingIsDeleted(t *testing.T) {
	e := newEnv(t)
	e.config(e.addon("app", "", configMap("settings", ""), configMap("dropped", "")), e.addon("old", "", configMap("old", "")))
	e.up()
	e.stack(configMap("settings", "a: new"))
	answer := func(text string, args ...string) *process {
		p, typeIn := e.onTerminal(args...)
		p.says("[y/N]")
		typeIn(text)
		return p
	}

	const red = "\x1b[31m"
	plan, _ := e.onTerminal("plan")
	plan.expect(0, red+"  - delete ConfigMap $N/dropped")
	plan, _ = e.onTerminal("plan", "--no-color")
	plan.expect(0, "- delete").expectNot("\x1b")

	answer("\n", "up").expect(0, "app: ConfigMap $N/dropped", "old: ConfigMap $N/old", "left in place")
	e.expectField(theSettings, "new", "data", "a")
	e.get(inNamespace(configMaps, "dropped"))
	answer("y\n", "up").expect(0, "old: removed")
	e.expectGone(inNamespace(configMaps, "dropped"), inNamespace(configMaps, "old"))

	e.run("down").expect(2, "pass -y")
	answer("no\n", "down").expect(1, "nothing was removed")
	answer("", "down").interrupt()
	e.get(theSettings)
	answer("yes\n", "down").expect(0)
	e.expectGone(theSettings)
}
