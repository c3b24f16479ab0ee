package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// hook is the metadata of a hook. more are further annotations.
func hook(name, phases, more string) string {
	return fmt.Sprintf("%s, annotations: {helm.sh/hook: %q, %s}", name, phases, more)
}

const goesOnSuccess = "helm.sh/hook-delete-policy: hook-succeeded"

var generatedName = regexp.MustCompile(`-[0-9a-f]{5}$`)

// expectSteps checks the writes since the last call, as +NAME for an apply and -NAME for a deletion. Namespaces are left out.
func (e *env) expectSteps(seen *int, want string) {
	e.t.Helper()
	var steps []string
	all := e.writes("")
	for _, r := range all[*seen:] {
		if sign := map[string]string{"PATCH": "+", "DELETE": "-"}[r.Method]; r.Resource != "namespaces" {
			steps = append(steps, sign+generatedName.ReplaceAllString(r.Name, "-*"))
		}
	}
	if *seen = len(all); strings.Join(slices.Compact(steps), " ") != want {
		e.t.Fatalf("the writes were %v, want %s", steps, want)
	}
}

func TestHooksRunInTheirPhaseAndOrder(t *testing.T) {
	e := newEnv(t)
	templates := []string{
		configMap("main", `mode: "{{ .Values.mode }}"`),
		job(hook("a-late", "pre-install", `helm.sh/hook-weight: "10", `+goesOnSuccess), "hook", ""),
		configMap(hook("z-early", "pre-install", `helm.sh/hook-weight: "-1"`), `install: "{{ .Release.IsInstall }}"`),
		configMap(hook("b-both", "pre-install,post-install", "helm.sh/hook-delete-policy: 'before-hook-creation, hook-succeeded'"), ""),
		job(hook("migrate", "pre-upgrade", ""), "hook", ""),
		strings.Replace(job(hook("notify-", "post-upgrade", goesOnSuccess), "hook", ""), "name: notify-", "generateName: notify-", 1),
		job(hook("drain", "pre-delete", ""), "hook", ""),
		configMap(hook("bye", "post-delete", goesOnSuccess), ""),
		pod(hook("probe", "test", ""), "hook", ""), job(hook("undo", "pre-rollback", ""), "hook", ""),
	}
	seen := 0
	e.chart("values: {mode: one}", templates...)
	e.run("plan").expect(0, "run Job $N/a-late (a pre-install hook)").expectNot("migrate")
	e.up().expect(0, "Job $N/a-late: ran as a pre-install hook")
	e.expectSteps(&seen, "+z-early +b-both +a-late -a-late -b-both +main +b-both -b-both")
	e.expectField(inNamespace(configMaps, "z-early"), "true", "data", "install")
	e.expectSettled()

	e.chart("values: {mode: two}", templates...)
	e.up()
	e.expectSteps(&seen, "+migrate +main +notify-* -notify-*")
	e.expectSettled()

	// A missing object calls for a round too: a hook may be what completes it.
	e.delete(inNamespace(configMaps, "main"))
	e.up("--no-wait")
	e.expectSteps(&seen, "-migrate +migrate +main +notify-* -notify-*")

	e.delete(inNamespace(jobs, "migrate"))
	e.chart("enabled: false", templates...)
	e.up("-y")
	if removal := e.writes("")[seen:]; removal[0].Name != "drain" || removal[1].Name != "main" || removal[2].Name != "bye" {
		t.Fatalf("the removal went %v", removal)
	}
	e.expectGone(inNamespace(jobs, "drain"), inNamespace(configMaps, "z-early"), inNamespace(configMaps, "bye"), inNamespace(configMaps, "main"))

	seen = len(e.writes(""))
	e.chart("values: {mode: one}", templates...)
	e.up()
	e.expectSteps(&seen, "+z-early +b-both +a-late -a-late -b-both +main +b-both -b-both")
}

func TestFailedHookStopsTheChartAndRunsAgain(t *testing.T) {
	e := newEnv(t)
	templates := []string{
		configMap("main", `install: "{{ .Release.IsInstall }}"`), "{{ if .Release.IsUpgrade }}\n" + configMap("later", "") + "\n{{ end }}",
		job(hook("upgrade", "pre-upgrade", ""), "sound", ""),
		serviceAccount(hook("helper", "pre-install", goesOnSuccess)),
		job(hook("migrate", "pre-install", "helm.sh/hook-delete-policy: hook-failed"), "{{ .Values.image }}", ""),
	}
	e.chart("values: {image: "+testcluster.ImageFailing+"}", templates...)
	e.run("up").expectFailure("app", "chart/templates/all.yaml (rendered):9", "Job $N/migrate", testcluster.CrashLog[2])
	e.expectGone(inNamespace(configMaps, "main"), inNamespace(jobs, "migrate"), inNamespace(serviceAccounts, "helper"))

	e.chart("values: {image: sound}", templates...)
	e.up()
	e.expectField(inNamespace(configMaps, "main"), "true", "data", "install")
	// From its first success on it is an upgrade, though with nothing changed no hook runs.
	e.up().expectNot("hook")
	e.expectField(inNamespace(configMaps, "main"), "false", "data", "install")
}

func TestRerunJoinsTheHookThatIsStillRunning(t *testing.T) {
	e := newEnv(t)
	e.chart("", configMap("main", ""), job(hook("migrate", "pre-install", ""), "$N-slow", ""))
	release := e.cluster.HoldImage(e.expand("$N-slow"))
	e.start("up").says("waiting for the pre-install hook Job $N/migrate to end").interrupt()
	second := e.start("up").says("waiting for the pre-install hook Job $N/migrate to end")
	e.expectGone(inNamespace(configMaps, "main"))
	release()
	second.expect(0)
	e.expectWrites("jobs", 1)
}

func TestPostHookMayBeWhatAWebhookAndReadinessWaitFor(t *testing.T) {
	e := newEnv(t)
	e.chart("", append([]string{
		webhook("$N", "", "configmaps", e.caBundle()), configMap("checked", ""), job(hook("certify", "post-install", ""), "hook", ""),
	}, hookBackend...)...)
	release := e.cluster.HoldImage(e.expand("$N-hook"))
	up := e.start("up").says("ran as a post-install hook")
	e.get(inCluster(webhookConfigs, "$N"))
	e.expectGone(inNamespace(configMaps, "checked"))
	release()
	up.expect(0)
	e.get(inNamespace(configMaps, "checked"))
}

func TestHookNeverDeletesWhatIsNotItsOwn(t *testing.T) {
	e := newEnv(t)
	e.create(namespace("$N"), configMap("taken", "owner: someone"))
	e.chart("", configMap("main", ""), configMap(hook("taken", "pre-install", ""), ""))
	e.run("up").expectFailure("app", "an object that is not ours has its name")
	e.expectField(inNamespace(configMaps, "taken"), "someone", "data", "owner")

	// Neither a claim, nor what a hook made that no longer renders.
	templates := []string{configMap("main", `round: "{{ .Values.round }}"`), claim(hook("data", "pre-install,pre-upgrade", ""), ""),
		"{{ if .Release.IsInstall }}\n" + object("v1", "Secret", hook("password", "pre-install", ""), "") + "\n{{ end }}"}
	e.chart("values: {round: 1}", templates...)
	e.up()
	data := e.get(inNamespace(claims, "data")).GetUID()
	e.chart("values: {round: 2}", templates...)
	e.up()
	if e.get(inNamespace(secrets, "password")); e.get(inNamespace(claims, "data")).GetUID() != data {
		t.Fatal("the claim was made anew")
	}
	e.run("down", "-y").expect(0, "kept PersistentVolumeClaim")
	e.expectGone(inNamespace(secrets, "password"))
	e.get(inNamespace(configMaps, "taken"))
}

func TestDeleteHooksThatCannotRun(t *testing.T) {
	e := newEnv(t)
	templates := []string{configMap("main", ""), job(hook("veto", "pre-delete", ""), testcluster.ImageFailing, "")}
	e.chart("", templates...)
	e.up()
	e.run("down", "-y").expectFailure("app", "Job $N/veto", testcluster.CrashLog[2], "down --no-hooks app")
	e.up().expect(0, "deleted Job $N/veto").expectNot("created")
	e.run("down", "-y", "--no-hooks").expect(0)
	e.expectGone(inNamespace(configMaps, "main"), inNamespace(jobs, "veto"))

	e.up()
	e.config(e.addon("other", "", configMap("other", "")))
	e.up("-y").expect(0, "its chart has delete hooks, which can't run")
	e.expectGone(inNamespace(configMaps, "main"), inNamespace(jobs, "veto"))
}

func TestRetriedInstallKeepsTheGeneratedPassword(t *testing.T) {
	e := newEnv(t)
	templates := []string{job("setup", "{{ .Values.image }}", ""), object("v1", "Secret", hook("password", "pre-install", ""), `stringData: {value: "{{ randAlphaNum 20 }}"}`)}
	e.chart("values: {image: "+testcluster.ImageFailing+"}", templates...)
	e.run("up").expectFailure("app", "Job $N/setup")
	e.chart("values: {image: sound}", templates...)
	e.up()
	e.expectWrites("secrets", 1)
}

func TestChartWhoseNamespaceWasDeletedIsInstalledAnew(t *testing.T) {
	e := newEnv(t)
	needsAccount := strings.Replace(job(hook("check", "pre-upgrade,pre-delete", ""), "hook", ""), "restartPolicy", "serviceAccountName: own, restartPolicy", 1)
	e.chart("", serviceAccount("own"), needsAccount, configMap(hook("seed", "pre-install", ""), ""))
	e.up()
	e.delete(inCluster(namespaces, "$N"))
	e.up()
	e.get(inNamespace(configMaps, "seed"))
	e.delete(inCluster(namespaces, "$N"))
	e.run("down", "-y").expect(0, "delete hooks, which can't run")
}

func TestInstallAfterAKilledRemovalRunsItsHooksAgain(t *testing.T) {
	e := newEnv(t)
	e.chart("", configMap("main", ""), job(hook("certify", "post-install", ""), "hook", ""))
	e.up()
	first := e.get(inNamespace(jobs, "certify")).GetUID()
	e.killAt(1, true, "down", "-y").expect(-1)
	if e.up(); e.get(inNamespace(jobs, "certify")).GetUID() == first {
		t.Fatal("the first install's Job passed for this one's")
	}
}
