package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func (e *env) records() []corev1.Secret {
	e.t.Helper()
	return slices.DeleteFunc(e.state(), func(secret corev1.Secret) bool { return secret.Type == "bootstrap/history" })
}

// state lists the config's records, journals and histories.
func (e *env) state() []corev1.Secret {
	e.t.Helper()
	list, err := e.typed.CoreV1().Secrets("kube-system").List(e.t.Context(), metav1.ListOptions{LabelSelector: "bootstrap/name=" + e.id})
	must(e.t, err)
	return list.Items
}

var theLease = ref(clustertest.TheLease)

func TestUnreadableRecordStopsTheRunAndDeletesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		says  string
	}{
		"cut short":    {func(data []byte) []byte { return data[:len(data)/2] }, "is damaged"},
		"emptied":      {func([]byte) []byte { return nil }, "is damaged"},
		"altered":      {func(data []byte) []byte { return bytes.Replace(data, []byte("dropped"), []byte("foreign"), 1) }, "is damaged: its checksum does not match"},
		"newer format": {func([]byte) []byte { return []byte(`{"format": 2, "objects": {"of": "another shape"}}`) }, "has format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.stack(configMap("settings", ""), configMap("dropped", ""))
			e.up()
			record := e.records()[0]
			record.Data["record"] = c.spoil(record.Data["record"])
			_, err := e.typed.CoreV1().Secrets(record.Namespace).Update(t.Context(), &record, metav1.UpdateOptions{})
			must(t, err)

			writes := len(e.writes(""))
			e.stack(configMap("settings", "a: new"))
			for _, command := range []string{"up -y", "down -y --purge", "plan", "status"} {
				e.run(strings.Fields(command)...).expect(1, "Secret kube-system/bootstrap.$N.app.0 "+c.says, "try: ")
			}
			e.expectWrites("", writes)

			// The way out that the message gives.
			e.delete(ref{secrets, "kube-system", record.Name})
			e.up().expect(0, "has no record of them")
			e.get(inNamespace(configMaps, "dropped"))
		})
	}
}

// The fixture is what the first release left in a cluster. It must never be edited or regenerated.
func TestClusterOfFormat1StillOpens(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	e.id = "fixture"
	e.create(namespace("$N, annotations: {bootstrap/owner: $N}"), configMap("intended, annotations: {bootstrap/owner: $N}", ""),
		configMap("seed, annotations: {bootstrap/owner: $N}", ""), configMap("intended-but-foreign", ""), configMap("replaced, annotations: {bootstrap/owner: $N}", ""))
	fixture, err := os.ReadFile("../internal/record/testdata/format1.yml")
	must(t, err)
	e.create(strings.Split(string(fixture), "\n---\n")[1:]...)

	e.config(e.addon("other", "", configMap("unrelated", "")))
	e.run("status").expect(0, "app    1.2.3    not in config  7", "kept PersistentVolumeClaim fixture/data")
	e.up("-y").expect(0, "never removes the CNI", "kept ConfigMap fixture/seed: an addon with `handover` is never pruned")
	e.run("down", "-y", "app").expect(0, "deleted ConfigMap fixture/intended")
	e.get(inNamespace(configMaps, "intended-but-foreign"))
	e.get(inNamespace(configMaps, "replaced"))
}

func TestSecondRunWaitsAndNamesTheHolder(t *testing.T) {
	e := newEnv(t)
	release := e.cluster.HoldImage(e.expand("$N-web"))
	e.stack(deployment("web", "$N-web"))
	first := e.start("up").says("waiting for Deployment")
	second := e.start("up").says("waiting for the Lease: another run holds it", fmt.Sprint("pid ", first.cmd.Process.Pid))
	e.run("plan").expect(0) // Reading takes no Lease.
	release()
	first.expect(0, "2 created")
	second.expect(0, "2 unchanged")
}

func TestRunThatLosesItsLeaseStopsWriting(t *testing.T) {
	e := newEnv(t)
	e.stack(widget("one", ""))
	up := e.start("up").says("waiting for the kind Widget")
	e.patch("thief", theLease, "spec: {holderIdentity: a-thief}")
	up.expectFailure("app", "lost its Lease", "to a-thief")
	e.expectField(theLease, "a-thief", "spec", "holderIdentity")
}

func TestWritesPauseWhileTheLeaseCannotBeRenewed(t *testing.T) {
	e := newEnv(t)
	var failing atomic.Bool
	var refusals atomic.Int32
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Resource == "leases" && failing.Load() {
			refusals.Add(1)
			refuse(w, http.StatusServiceUnavailable, "not now")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.stack(widget("one", ""))
	up := e.start("up").says("waiting for the kind Widget")
	failing.Store(true)
	// Renewal is tried at most five times a second, and writes are safe for ten seconds.
	e.eventually("the Lease to lapse", func() bool { return refusals.Load() > 55 })
	e.create(widgetCRD)
	up.says("waiting for the Lease to be renewed")
	e.expectWrites("widgets", 0)
	failing.Store(false)
	up.expect(0)
}

func TestPlanOnAnEmptyClusterWritesNothing(t *testing.T) {
	e := newEnv(t)
	e.write("cluster.yml", "name: $N\nstate_namespace: $N-state\naddons:\n  "+e.addon("app", "", widget("one", ""), widgetCRD, deployment("web", "web")))
	e.run("plan").expect(0, "+ create Namespace $N", "+ create Widget $N/one", "4 to create, 0 to change, 0 to delete, 0 unchanged")
	var plan struct {
		OK, Changes bool
		Addons      []struct {
			Addon   string
			Changes []struct {
				Action string
				Object struct{ Kind string }
			}
		}
	}
	e.run("plan", "--exit-code", "--output", "json").expect(3).decode(&plan)
	if got := fmt.Sprint(plan); got != "{true true [{app [{create {Namespace}} {create {CustomResourceDefinition}} {create {Deployment}} {create {Widget}}]}]}" {
		t.Fatalf("the plan is %s", got)
	}
	e.run("status").expect(0, "not installed")
	e.expectNoWriteAtAll()

	e.up()
	e.get(ref{secrets, "$N-state", "bootstrap.$N.app.0"})
}
