package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

func TestApplyReplacesKubectlApply(t *testing.T) {
	e := newEnv(t)
	racy := e.expand(strings.Join([]string{widget("one", ""), pod("bare", "web", ""), widgetCRD, namespace("$N, namespace: ignored")}, "\n---\n"))
	first := e.pipe(strings.NewReader(racy), "apply", "-f", "-", "-n", "$N", "--wait").expect(0)
	if want := e.expand("widget.$N.test/one created\n"); !strings.Contains(first.stdout.String(), want) {
		t.Fatalf("standard output lacks %q:\n%s", want, first.output())
	}
	e.expectField(inNamespace(pods, "bare"), "Running", "status", "phase")
	e.pipe(strings.NewReader(racy), "-n=$N", "apply", "-f", "-").expect(0, "pod/bare unchanged").expectNot("created", "configured")

	e.write("tree/top.yaml", configMap(`top, resourceVersion: "1", uid: exported, deletionTimestamp: "2020-01-01T00:00:00Z"`, "a: one"))
	e.write("tree/deeper/inner.json", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "inner"}}`)
	e.run("apply", "-f", "tree", "-n", "$N").expect(0, "configmap/top created").expectNot("inner")
	e.write("tree/top.yaml", configMap("top", "a: two"))
	e.run("apply", "-Rf", "tree", "-n", "$N").expect(0, "configmap/top configured", "configmap/inner created")

	e.write("tree/kustomization.yaml", "namespace: $N\nnamePrefix: built-\nresources: [top.yaml]")
	e.run("apply", "-k", "tree").expect(0, "configmap/built-top created")
	e.run("apply", "-k", "tree", "-n", "other").expect(2, "is not in namespace other")

	// As with kubectl, the valid objects are applied and every invalid one is named.
	e.write("mixed.yml", configMap("bad", "a: 1"), configMap("good", ""), configMap("worse", "a: 2"))
	e.run("apply", "-f", "mixed.yml", "-n", "$N").expectFailure("apply", "mixed.yml:1: ConfigMap $N/bad", "mixed.yml:5:").expect(1, "configmap/good created")

	if top := e.get(inNamespace(configMaps, "top")); len(top.GetAnnotations()) > 0 || top.GetManagedFields()[0].Manager != "bootstrap-apply" {
		t.Fatalf("apply left marks: %v", top.Object)
	}
	for _, r := range e.proxy.Requests() {
		if isBookkeeping(r) {
			t.Fatalf("apply touched %s", r.Path)
		}
	}
}

func TestWaitWaitsForWhatDoesNotExistYet(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NoNodes: true})
	wait := e.start("wait", "api", "nodes=2", "nodes", "crd/widgets.$N.test", "serviceaccount/$N/default", "deploy/$N/web=Available",
		"pods", "-l", "app in (web)", "--timeout", "3m", "job/migrate", "-n", "$N")
	wait.says("nodes=2 to be Ready: 0 of 2", "waiting for crd/widgets.$N.test: it does not exist", "pods -l app in (web): nothing matches")
	must(t, e.cluster.AddNode(t.Context(), testcluster.Node{Name: "one"}))
	e.create(namespace("$N"), widgetCRD, deployment("web", "web"), job("migrate", "job", ""))
	wait.says("nodes=2 to be Ready: 1 of 2")
	must(t, e.cluster.AddNode(t.Context(), testcluster.Node{Name: "two"}))
	wait.expect(0, "nodes=2: met", "job/migrate: met")

	e.create(job("doomed", testcluster.ImageFailing, ""), deployment("stuck", testcluster.ImageMissing))
	e.run("wait", "job/$N/doomed=Complete").expect(1, "Job $N/doomed: it failed", testcluster.CrashLog[2])
	e.run("wait", "job/$N/doomed=Failed").expect(0)
	e.run("wait", "deployment", "-l", "none=such", "--timeout=5s").expect(1, "timed out waiting for deployment -l none=such")
	e.start("wait", "deployment/$N/stuck").says("ImagePullBackOff").interrupt()
	e.expectNoWriteAtAll()
}

func TestJSONEventsEndInASummary(t *testing.T) {
	e := newEnv(t)
	e.config(e.addon("app", "", configMap("settings", "")), e.addon("bad", "", configMap("bad", "a: 1")))
	type event struct {
		Type, Addon, Result string
		OK                  bool
		Addons              []struct {
			Addon, State string
			Failures     []struct {
				Field    string
				Position struct {
					File string
					Line int
				}
			}
		}
	}
	var events []event
	for line := range strings.Lines(e.run("--output", "json", "up").expect(1).stdout.String()) {
		events = append(events, event{})
		must(t, json.Unmarshal([]byte(line), &events[len(events)-1]))
	}
	if all := fmt.Sprint(events); !strings.Contains(all, "{object app created") {
		t.Fatalf("no event for an object: %s", all)
	}
	if last := fmt.Sprint(events[len(events)-1]); last != "{summary   false [{app ready []} {bad failed [{data.a {bad.yml 1}}]}]}" {
		t.Fatalf("the last event is %s", last)
	}
}

func TestConfigFromStandardInputWithVariablesAndContext(t *testing.T) {
	e := newEnv(t)
	config := "name: $N\ncontext: %s\naddons: {app: {namespace: $N, objects: [" + configMap("settings", `a: "${VALUE}"`) + "]}}"
	run := func(context string, args ...string) *process {
		p := e.prepare(append([]string{"up", "-c", "-"}, args...)...)
		p.cmd.Stdin, p.cmd.Env = strings.NewReader(e.expand(fmt.Sprintf(config, context))), append(p.cmd.Env, "VALUE=x\"}, b: {")
		return p.launch()
	}
	run("prod").expect(2, `has no context "prod"`)
	run("prod", "--context", testcluster.ContextName).expect(0, "using https://127.0.0.1", "context "+testcluster.ContextName)
	e.expectField(theSettings, `map[a:x"}, b: {]`, "data")
}
