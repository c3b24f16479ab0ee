package deploy_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/payload"
)

const (
	restartKey    = "restart_on_change: true"
	readsSettings = "volumes: [{name: v, configMap: {name: settings}}]"
	readsBoth     = "volumes: [{name: v, projected: {sources: [{configMap: {name: settings}}, {secret: {name: login}}]}}]"
)

var restartSettings = ct.InNamespace(ct.ConfigMaps, "settings")

func idleWeb(image, pod string) string {
	return ct.Workload("Deployment", "web", image, pod, "replicas: 0")
}

// expectRollouts runs `up`, and checks by its generation how often that has changed the Deployment's spec.
func (e env) expectRollouts(want int64, options ...option) *run {
	e.T.Helper()
	before := e.Get(webDeployment).GetGeneration()
	r := e.up(append(options, noWait)...)
	if got := e.Get(webDeployment).GetGeneration() - before; got != want {
		e.T.Fatalf("%d rollouts, want %d:\n%s", got, want, r.Output())
	}
	return r
}

// writeApart has the ConfigMap in the addon cfg, and the Deployment, with the given keys, in app.
func (e env) writeApart(keys, value string) {
	e.T.Helper()
	e.WriteConfig(e.Addon("cfg", "", ct.ConfigMap("settings", "a: "+value)), e.Addon("app", keys, idleWeb("web", readsSettings)))
}

func TestOneRolloutForOneChange(t *testing.T) {
	e := newEnv(t)
	write := func(image, metadata, settings, password string) {
		e.WriteConfig(e.Addon("app", restartKey, idleWeb(image, readsBoth), ct.ConfigMap("settings"+metadata, settings), loginWith("password: "+password)))
	}
	write("web", "", "a: one", "hunter-one")
	e.up()
	e.ExpectWrites("deployments", 1)
	e.expectPod("!" + payload.RestartAnnotation)
	e.expectSettled()

	write("web", "", "a: two", "hunter-two")
	const reason = "rollout for a change of ConfigMap settings, Secret login"
	planned := e.plan().expectSuccess(reason)
	e.expectRollouts(1).expectSuccess(reason).expectNot("repaired", "hunter")
	planned.ExpectText(payload.RestartMarkOf(e.Get(webDeployment)))
	rolled := e.Writes("deployments")[1]
	for _, source := range slices.Concat(e.Writes("configmaps"), e.Writes("secrets")) {
		if source.Start.After(rolled.Start) {
			t.Errorf("%s was written after the workload", source.Path)
		}
	}
	e.expectSettled()

	write("web:2", "", "a: three", "hunter-two")
	e.expectRollouts(1)
	write("web:2", ", labels: {only: metadata}", "a: three", "hunter-two")
	e.expectRollouts(0)

	// An unchanged rerun writes no record, and reads each object once.
	before := len(e.Proxy.Requests())
	e.expectRollouts(0)
	if got := tally(e.Proxy.Requests()[before:]); got["get configmaps"] != 1 || got["get secrets"] != 1 || got["get deployments"] != 1 || got["patch secrets"] != 0 {
		t.Errorf("the requests are %v", got)
	}
}

func TestOnlyWorkloadsThatUseTheChangeRoll(t *testing.T) {
	e := newEnv(t)
	const otherKey = "volumes: [{name: v, configMap: {name: settings, items: [{key: b, path: b}]}}]"
	write := func(value string) {
		e.WriteConfig(e.Addon("app", restartKey, ct.ConfigMap("settings", "b: same, a: "+value), idleWeb("web", otherKey),
			ct.Workload("DaemonSet", "agent", "agent", readsSettings+", nodeSelector: {runs: nowhere}", ""),
			ct.Workload("StatefulSet", "db", "db", readsSettings, "replicas: 0"),
			ct.Object("batch/v1", "Job", "once", "spec: {suspend: true, template: {spec: "+ct.PodSpec("job", "restartPolicy: Never, "+readsSettings)+"}}")),
			e.Addon("keyless", "", ct.Workload("Deployment", "keyless", "web", readsSettings, "replicas: 0")))
	}
	write("one")
	e.up(noWait)
	write("two")
	e.expectRollouts(0)
	for resource, want := range map[string]int{"daemonsets": 2, "statefulsets": 2, "jobs": 1, "deployments": 2} {
		e.ExpectWrites(resource, want)
	}
	e.ExpectField(ct.InNamespace(ct.DaemonSets, "agent"), "2", "metadata", "generation")
	e.ExpectField(ct.InNamespace("apps/v1/statefulsets", "db"), "2", "metadata", "generation")
}

func TestRolloutAcrossPartialRuns(t *testing.T) {
	e := newEnv(t)
	e.writeApart(restartKey, "one")
	e.up()
	e.writeApart(restartKey, "two")
	e.expectRollouts(0, only("app"))
	e.expectRollouts(0, only("cfg"))
	e.plan().expectSuccess("rollout for a change of ConfigMap settings")
	e.expectRollouts(1, only("app"))
	e.expectRollouts(0, only("app"))
	e.expectSettled()

	// An addon that can't be read hides the ConfigMap, and what the pods have seen of it is not forgotten.
	e.writeApart(restartKey, "three")
	e.expectRollouts(0, only("cfg"))
	e.WriteFile("cfg.yml", "not: [yaml")
	e.expectRollouts(0, only("app"))
	e.writeApart(restartKey, "three")
	e.expectRollouts(1)

	// The run that writes the change notes the rollout even for an addon that has no record.
	e.Delete(appRecord)
	e.writeApart(restartKey, "four")
	e.expectRollouts(0, only("cfg"))
	e.expectRollouts(1)
	e.expectSettled()
}

func TestTurningRestartsOnOrOffRollsNothing(t *testing.T) {
	e := newEnv(t)
	e.writeApart("", "one")
	e.up()
	e.writeApart(restartKey, "one")
	e.expectSettled()
	e.writeApart(restartKey, "two")
	e.expectRollouts(1)
	mark := payload.RestartMarkOf(e.Get(webDeployment))
	e.writeApart("", "two")
	e.expectSettled()
	e.writeApart("", "three")
	e.Delete(appRecord) // The workload is then applied again.
	e.expectRollouts(0)
	e.expectPod(mark)
	e.writeApart(restartKey, "four")
	e.expectRollouts(1)
	e.expectSettled()
}

func TestLostOrRestoredRecordRollsNothing(t *testing.T) {
	e := newEnv(t)
	e.writeApart(restartKey, "one")
	e.up()
	old := e.Get(appRecord)
	for _, value := range []string{"two", "three"} {
		e.writeApart(restartKey, value)
		e.expectRollouts(1)
	}
	old.SetResourceVersion("")
	_, err := e.Client(appRecord).Update(t.Context(), old, metav1.UpdateOptions{})
	ct.Must(t, err)
	e.expectSettled()
	e.Delete(appRecord)
	e.expectEmptyPlan()
	e.expectRollouts(0)
	e.writeApart(restartKey, "one")
	e.expectRollouts(1)
}

func TestRestartsAndWhatOthersWrite(t *testing.T) {
	e := newEnv(t)
	write := func(keys, value string) {
		e.WriteConfig(e.Addon("app", restartKey+", "+keys, idleWeb("web", readsBoth), ct.ConfigMap("settings", "b: x, a: "+value), loginWith(`token: ""`)))
	}
	write("", "one")
	e.up()
	e.Patch("controller", loginSecret, "data: {token: ZmlsbGVk}")
	e.Patch("kubectl-edit", restartSettings, "data: {added: by-hand}")
	e.expectRollouts(0)

	e.Patch("kubectl-edit", restartSettings, "data: {a: drifted}")
	e.plan().expectSuccess("rollout for a change of ConfigMap settings")
	e.expectRollouts(1)
	e.expectRollouts(1, revertEdits)
	e.expectSettled()

	const ignore = `ignore: [{target: {kind: ConfigMap}, paths: [data.b]}, {target: {kind: Deployment}, paths: [spec.template.metadata]}]`
	write(ignore, "one")
	e.Patch("kubectl-edit", restartSettings, "data: {b: theirs}")
	e.expectRollouts(0)
	write(ignore, "two")
	e.expectRollouts(1)
	e.expectSettled()
}

func TestCreateOnlySecretRollsOnlyWhenItIsMadeAnew(t *testing.T) {
	e := newEnv(t)
	write := func(password string) {
		e.WriteConfig(e.Addon("cfg", "create_only: [{kind: Secret}]", loginWith("password: "+password)), e.Addon("app", restartKey, idleWeb("web", readsBoth)))
	}
	write("hunter-one")
	e.up()
	write("hunter-two")
	e.expectSettled()
	e.Patch("kubectl-edit", loginSecret, "data: {password: dGhlaXJz}")
	e.expectSettled()
	e.Delete(loginSecret)
	e.expectRollouts(0, only("cfg"))
	write("hunter-three")
	e.expectRollouts(1)
	e.expectSettled()
}

func TestGeneratedSecretThatKeepsItsValueRollsNothing(t *testing.T) {
	e := newEnv(t)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.WriteFile("chart/templates/all.yaml", idleWeb("web", readsBoth), `{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlpha 16 | b64enc }}{{ end }}`)
	e.WriteConfig("app: {namespace: $N, chart: {path: chart}, " + restartKey + "}")
	e.up()
	e.expectSettled()
	e.Delete(loginSecret)
	e.expectRollouts(1)
	e.expectSettled()
}

func TestConfigMapThatIsAPreHookRollsItsChart(t *testing.T) {
	e := newEnv(t)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.WriteFile("chart/templates/all.yaml", idleWeb("web", readsSettings),
		ct.ConfigMap(`settings, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`, "a: {{ .Values.a }} "))
	write := func(values string) {
		e.WriteConfig("app: {namespace: $N, chart: {path: chart}, values: {" + values + "}, " + restartKey + "}")
	}
	write("a: one")
	e.up()
	write("a: one, unused: true")
	e.expectRollouts(0)
	write("a: two")
	e.expectRollouts(1)
	e.expectSettled()
}

func TestRolloutUndoOfARestartIsRepaired(t *testing.T) {
	e := newEnv(t)
	var marks []string
	for _, value := range []string{"one", "two", "three"} {
		e.writeApart(restartKey, value)
		e.up(noWait)
		marks = append(marks, payload.RestartMarkOf(e.Get(webDeployment)))
	}
	for _, undone := range []string{"null", marks[1]} {
		e.Patch("kubectl", webDeployment, "spec: {template: {metadata: {annotations: {"+payload.RestartAnnotation+": "+undone+"}}}}")
		e.expectRollouts(1).expectSuccess("repaired")
		e.expectPod(marks[2])
		e.expectSettled()
	}
}

// A server that takes only the first few writes leaves the cluster as a kill at that point would.
func TestKillAtAnyWriteLeavesOneRollout(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(e env, round int){
		"a change": func(e env, round int) { e.writeApart(restartKey, fmt.Sprint("v", round)) },
		"a change with no record": func(e env, round int) {
			e.Delete(appRecord)
			e.writeApart(restartKey+", needs: [cfg]", fmt.Sprint("v", round))
		},
		"drift": func(e env, _ int) { e.Patch("kubectl-edit", restartSettings, "data: {a: drifted}") },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.writeApart(restartKey, "first")
			e.up(noWait)
			for allowed, survived := 1, false; !survived; allowed++ {
				change(e, allowed)
				before := e.Get(webDeployment).GetGeneration()
				var writes atomic.Int64
				remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
					if r.IsWrite && r.Resource != "leases" && writes.Add(1) > int64(allowed) {
						ct.Refuse(w, http.StatusForbidden, "killed")
						return
					}
					next.ServeHTTP(w, req)
				})
				e.startUp(noWait).Wait()
				remove()
				survived = writes.Load() <= int64(allowed)
				e.up(noWait)
				if got := e.Get(webDeployment).GetGeneration() - before; got != 1 {
					t.Fatalf("%d rollouts after a kill that came after %d writes", got, allowed)
				}
			}
			e.expectSettled()
		})
	}
}

func TestRestartsNeedOnlyTheLeastRBAC(t *testing.T) {
	e := newEnv(t)
	const verbs = "get, create, patch, delete"
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule(`""`, "configmaps", verbs), ct.Rule("apps", "deployments", verbs)))
	write := func(value string) {
		// The user may not read the Secret, which is in an addon that the runs leave out.
		e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N\naddons:\n  "+
			e.Addon("app", restartKey, idleWeb("web", readsBoth), ct.ConfigMap("settings", "a: "+value))+"\n  "+
			e.Addon("others", "", loginWith("password: hunter-"+value)))
	}
	write("one")
	e.up(only("app"), noWait)
	write("two")
	e.expectRollouts(1, only("app"))
	e.expectRollouts(0, only("app"))
}
