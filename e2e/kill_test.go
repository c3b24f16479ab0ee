package e2e

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// releases are configs that between them add, change, move, recreate and drop objects and whole addons, a chart among them.
var releases = []func(e *env){
	func(e *env) {
		e.config(
			e.addon("operator", "", append([]string{widgetCRD, webhook("$N", "$N.test", "widgets", e.caBundle())}, hookBackend...)...),
			e.addon("app", "", namespace("$N, labels: {release: first}"), configMap("settings", "a: one, b: one"), configMap("mover", ""), configMap("old", ""),
				widget("one", "size: 1"), job("migrate", "migrate:1", ""), deployment("web", "web:1")),
			e.addon("extra", "", serviceAccount("extra"), role("ClusterRole", "$N-extra")), e.hookedChart("one"))
	},
	func(e *env) {
		e.config(
			e.addon("operator", "", append([]string{widgetCRD, configMap("mover", ""), webhook("$N", "$N.test", "widgets", e.caBundle())}, hookBackend...)...),
			e.addon("app", "", configMap("settings", "a: two, b: two"), object("v1", "Secret", "new", "stringData: {key: two}"),
				widget("one", "size: 2"), widget("two", ""), job("migrate", "migrate:2", ""), workload("Deployment", "web", "web:2", "", "strategy: {type: Recreate}")),
			e.hookedChart("two"))
	},
	func(e *env) {
		e.config(e.addon("app", "", configMap("settings", "a: three"), deployment("web", "web:1")), e.addon("other", "", configMap("mover", "")))
	},
}

// hookedChart gives the line for config of a chart with a hook in every phase.
func (e *env) hookedChart(mode string) string {
	e.chart("", configMap("charted", `mode: "{{ .Values.mode }}"`), job(hook("prepare", "pre-install,pre-upgrade", goesOnSuccess), "hook", ""),
		configMap(hook("done", "post-install,post-upgrade", goesOnSuccess), ""), configMap(hook("drain", "pre-delete", ""), ""), configMap(hook("bye", "post-delete", ""), ""))
	return "charted: {namespace: $N, chart: {path: chart}, values: {mode: " + mode + "}}"
}

// story is a run to kill, and the release that is installed before it.
type story struct {
	name      string
	installed int // -1 for none
	release   int
	args      []string
}

var stories = []story{
	{"install", -1, 0, []string{"up", "-y"}},
	{"upgrade", 0, 1, []string{"up", "-y"}},
	{"prune", 1, 2, []string{"up", "-y"}},
	{"down", 0, 0, []string{"down", "-y"}},
}

func (s story) begin(e *env) {
	if s.installed >= 0 {
		releases[s.installed](e)
		e.up()
	}
	releases[s.release](e)
}

type killPoint struct {
	story     story
	write     int
	delivered bool
}

// isKillPoint is every write, the record's too. The Lease's come by the clock, and so can't be counted.
func isKillPoint(r testcluster.Request) bool { return r.IsWrite && r.Resource != "leases" }

func killPoints(e *env) int {
	return len(slices.DeleteFunc(e.proxy.Requests(), func(r testcluster.Request) bool { return !isKillPoint(r) }))
}

// isWriteOfTheUpgrade accepts the kill points but those that open a revision.
func isWriteOfTheUpgrade(r testcluster.Request) bool {
	return isKillPoint(r) && r.Resource != "selfsubjectreviews" && !strings.HasSuffix(r.Name, ".history")
}

// killAt runs the binary and sends it SIGKILL at its nth write: before the server gets that, or after but with no reply.
func (e *env) killAt(n int, delivered bool, args ...string) *process {
	return e.killAtMatch(isKillPoint, n, delivered, args...)
}

// killAtMatch is killAt for the nth of the requests that match.
func (e *env) killAtMatch(matches func(testcluster.Request) bool, n int, delivered bool, args ...string) *process {
	p := e.prepare(args...)
	launched := make(chan struct{})
	var count atomic.Int32
	remove := e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !matches(r) || int(count.Add(1)) != n {
			next.ServeHTTP(w, req)
			return
		}
		if delivered {
			next.ServeHTTP(httptest.NewRecorder(), req)
		}
		<-launched
		_ = p.cmd.Process.Kill() // The exit status tells whether it worked.
		<-p.exited
	})
	defer remove()
	p.launch()
	close(launched)
	return p.wait()
}

func TestKilledRunsConvergeAfterTheConfigChanges(t *testing.T) {
	t.Parallel()
	var clean []snapshot
	var points []killPoint
	for _, release := range releases {
		e := envOn(t, sharedCluster(t))
		release(e)
		e.up()
		clean = append(clean, e.snapshot())
	}
	for _, s := range stories {
		e := envOn(t, sharedCluster(t))
		s.begin(e)
		before := killPoints(e)
		e.run(s.args...).expect(0)
		for write := 1; write <= killPoints(e)-before; write++ {
			points = append(points, killPoint{s, write, false}, killPoint{s, write, true})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	t.Logf("%d kills over %d points", *kills, len(points))

	// Each rerun sits out the dead run's Lease, so many go at once.
	inBatches(t, *kills, 20, 40, "kill", func(t *testing.T, cluster *testcluster.Cluster, i int) {
		// Every point has its turn before any has a second, with another release to follow.
		at, next := points[i%len(points)], (i%len(points)+i/len(points))%len(releases)
		s, point, delivered := at.story, at.write, at.delivered
		var e *env
		// The number of writes varies a little with timing, and a run that was not killed proves nothing.
		for ; ; point-- {
			e = envOn(t, cluster)
			s.begin(e)
			if killed := e.killAt(point, delivered, s.args...); killed.cmd.ProcessState.ExitCode() == -1 {
				break
			} else if killed.expect(0); point == 1 {
				t.Fatal("the run made no write")
			}
		}
		t.Logf("killed %s at write %d (delivered: %t), then installing release %d", s.name, point, delivered, next)

		// It bears a name that some releases use, in a namespace that they don't.
		e.create(namespace("$N-foreign"), configMap("settings, namespace: $N-foreign", "a: theirs"))
		foreign := ref{configMaps, "$N-foreign", "settings"}
		untouched := e.get(foreign).GetResourceVersion()

		releases[next](e)
		rerun := e.up("-y")
		got := e.snapshot()
		delete(got, "Namespace /$N-foreign")
		delete(got, "ConfigMap $N-foreign/settings")
		if _, wanted := clean[next][crdKey]; !wanted {
			delete(got, crdKey) // It is kept until a purge.
		}
		e.expectSame(clean[next], got, rerun.output())
		e.expectSettled()

		// What was kept is still on the record, so nothing is left after a purge.
		purge := e.run("down", "--purge", "-y").expect(0)
		if left := e.snapshot(); len(left) != 2 || e.get(foreign).GetResourceVersion() != untouched || len(e.state()) > 0 {
			t.Fatalf("after a purge there should be just the foreign objects, untouched, but there is %v\n%s", left, purge.output())
		}
	})
}

func TestJobThatAKilledRemovalDeletedRunsAgain(t *testing.T) {
	e := newEnv(t)
	e.stack(job("migrate", "migrate", ""))
	e.up()
	// The first write is the record's intent.
	e.killAtMatch(isWriteOfTheUpgrade, 2, true, "down", "-y").expect(-1)
	e.expectGone(inNamespace(jobs, "migrate"))
	e.up().expect(0, "created Job $N/migrate")
}

// The record's old hash matches the reverted manifest, and the set of fields is the same for both.
func TestRevertAfterAKilledUpgradeIsWritten(t *testing.T) {
	e := newEnv(t)
	e.stack(configMap("settings", "a: old"))
	e.up()
	e.stack(configMap("settings", "a: new"))
	e.killAtMatch(isWriteOfTheUpgrade, 2, true, "up").expect(-1)
	e.expectField(theSettings, "new", "data", "a")
	e.stack(configMap("settings", "a: old"))
	e.up()
	e.expectField(theSettings, "old", "data", "a")
}

// Clearing a default that is in the way takes several writes, and the first owns fields in another way than an apply.
func TestRevertAfterAKillWhileADefaultWasCleared(t *testing.T) {
	e := newEnv(t)
	e.stack(deployment("web", "web"))
	e.up()
	e.stack(workload("Deployment", "web", "web", "", "strategy: {type: Recreate}"))
	e.killAtMatch(isWriteOfTheUpgrade, 3, true, "up").expect(-1)
	e.expectField(inNamespace(deployments, "web"), "Recreate", "spec", "strategy", "type")
	e.stack(deployment("web", "web"))
	e.up()
	e.expectField(inNamespace(deployments, "web"), "RollingUpdate", "spec", "strategy", "type")
}

const crdKey = "CustomResourceDefinition /widgets.$N.test"
