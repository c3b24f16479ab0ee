package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/bootstrap"
	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// onFleet starts a command line on the test's cluster.yml, which names its own clusters.
func onFleet(ctx context.Context, e *ct.Env, line string) running {
	return beginArgs(ctx, e, line, append(strings.Fields("bootstrap "+line), "-c", filepath.Join(e.Dir, "cluster.yml"), "--cache-dir", filepath.Join(e.Dir, "cache")))
}

func runFleet(e *ct.Env, line string, status int, texts ...string) running {
	e.T.Helper()
	return onFleet(e.T.Context(), e, line).end(status, texts...)
}

// sites gives an Env for each name. They are on the shared control plane, each with its own proxy, namespace and config name.
func sites(e *ct.Env, names ...string) map[string]*ct.Env {
	all := map[string]*ct.Env{}
	for _, name := range names {
		all[name] = ct.On(e.T, e.Cluster)
	}
	return all
}

// entry is a line under `clusters`, which sets the variable ns.
func entry(name string, on *ct.Env, vars, keys string) string {
	return fmt.Sprintf("  %s: {kubeconfig: %s, name: %s, vars: {ns: %[3]s, %s}, %s}", name, on.Proxy.Kubeconfig, on.Name, vars, keys)
}

func writeFleet(e *ct.Env, addon string, entries ...string) {
	e.WriteFile("cluster.yml", "addons:\n  app:\n    namespace: ${ns}\n    "+addon+"\nclusters:\n"+strings.Join(entries, "\n"))
}

func expectUntouched(on *ct.Env) {
	on.T.Helper()
	for _, r := range on.Proxy.Requests() {
		if r.IsWrite {
			on.T.Fatalf("a cluster that was to be left alone got %s %s", r.Method, r.Path)
		}
	}
}

func TestThreeControlPlanesComeUpInTwoWaves(t *testing.T) {
	e := ct.New(t)
	edge1, edge2 := ct.On(t, ct.StartCluster(t, testcluster.Options{})), ct.On(t, ct.StartCluster(t, testcluster.Options{}))
	idOf := func(on *ct.Env) string {
		return "cluster_id: " + string(on.Get(ct.InCluster(ct.Namespaces, "kube-system")).GetUID())
	}
	e.WriteFile("layers/edge.yml", "vars: {tier: edge}\naddons: {extra: {namespace: '${ns}', manifests: [extra.yml]}}")
	e.WriteFile("layers/extra.yml", ct.ConfigMap("extra", ""))
	write := func(image, secondID string) {
		writeFleet(e, "objects: ["+ct.ConfigMap("settings", `site: "${site}", tier: "${tier:-core}"`)+", "+ct.Job("setup", image, "")+"]",
			entry("staging", e, "site: lab", "labels: {env: staging}, "+idOf(e)),
			entry("edge-01", edge1, "site: oslo", "wave: 2, extends: [layers/edge.yml], labels: {env: prod}, "+idOf(edge1)),
			entry("edge-02", edge2, "site: bergen, tier: far", "wave: 2, extends: [layers/edge.yml], labels: {env: prod}, "+secondID))
	}

	write(testcluster.ImageFailing, idOf(edge2))
	runFleet(e, "up --all-clusters", 1, "staging: app failed", "no later wave is started", "edge-01  2     skipped")
	if len(edge1.Proxy.Requests())+len(edge2.Proxy.Requests()) > 0 {
		t.Fatal("the second wave got a request after the first had failed")
	}

	write("setup", idOf(edge1))
	for _, command := range []string{"up", "down -y", "plan", "status", "history", "rollback app"} {
		runFleet(e, command+" --cluster edge-02", 2, "this is the wrong cluster")
	}
	expectUntouched(edge2)

	write("setup", idOf(edge2))
	runFleet(e, "plan --cluster-selector env=prod --exit-code", 3, "== on edge-01 ==", "== on edge-02 ==")
	runFleet(e, "up --all-clusters", 0)
	for on, want := range map[*ct.Env]string{e: "map[site:lab tier:core]", edge1: "map[site:oslo tier:edge]", edge2: "map[site:bergen tier:far]"} {
		on.ExpectField(settings, want, "data")
		if (on.Find(extra) != nil) == (on == e) {
			t.Errorf("only the edge's layer has the addon extra, but %s differs", on.Name)
		}
	}
	lastOfFirst := e.Proxy.Requests()[len(e.Proxy.Requests())-1]
	if first := edge1.Writes("")[0]; first.Start.Before(lastOfFirst.Start) {
		t.Errorf("the second wave wrote at %s, before the first had ended at %s", first.Start, lastOfFirst.Start)
	}
	runFleet(e, "plan --all-clusters --exit-code", 0)
	runFleet(e, "status --cluster edge-*", 0, "== edge-02 ==", "2 healthy").ExpectNoText("staging")
	runFleet(e, "down -y --cluster edge-01", 0)
	edge1.ExpectGone(settings)
	edge2.Get(settings)
}

func TestEveryClustersConfigIsCheckedBeforeAnyIsTouched(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "a", "b", "c")
	addon := "objects: [" + ct.ConfigMap("settings", `site: "${site}"`) + "]"
	writeFleet(e, addon, entry("a", on["a"], "site: x", ""), entry("b", on["b"], "", "wave: 2"), entry("c", on["c"], "", "wave: 2"))
	if r := runFleet(e, "up --all-clusters", 2, "clusters b, c: ", "cluster.yml:4", "site"); strings.Count(r.Output(), "error:") != 1 {
		t.Errorf("want the shared problem once:\n%s", r.Output())
	}
	writeFleet(e, addon, entry("a", on["a"], "site: x", ""), entry("b", on["b"], "site: y", "wave: 2, context: absent"))
	runFleet(e, "up --all-clusters", 2, "cluster b: ", `has no context "absent"`)

	for line, want := range map[string]string{
		"up":                                 "choose with --cluster",
		"history":                            "choose with --cluster",
		"up --cluster a --context x":         "can't go with `clusters`",
		"plan --cluster a --kubeconfig x":    "can't go with `clusters`",
		"up --cluster a --cluster z":         `no cluster matches "z"`,
		"up --cluster-selector env=prod":     "no chosen cluster has the labels",
		"up --cluster a --cluster-selector=": "is empty",
		"up --cluster a --parallel 0":        "--parallel must be",
	} {
		runFleet(e, line, 2, want)
	}
	writeFleet(e, addon, entry("a", on["a"], "site: x", ""), entry("b", on["a"], "site: y", ""))
	runFleet(e, "up --all-clusters", 2, "clusters a and b have the same server")
	writeFleet(e, addon, entry("a", on["a"], "site: x, API_TOKEN: hunter2-token", `context: "${API_TOKEN}!"`))
	runFleet(e, "plan --all-clusters", 2, "has no context").ExpectNoText("hunter2")
	if len(on["a"].Proxy.Requests()) > 0 {
		t.Error("a cluster got a request")
	}
	e.WriteStack(ct.ConfigMap("settings", ""))
	runFleet(e, "up --all-clusters", 2, "has no `clusters`")
	runFleet(e, "render --cluster a", 2, "has no `clusters`")
}

func TestASlowClusterHoldsUpOnlyItsPlaceAndAnInterruptFreesEveryLease(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "a", "b", "c", "d")
	writeFleet(e, "objects: ["+ct.ConfigMap("settings", "")+"]", entry("a", on["a"], "", ""), entry("b", on["b"], "", ""), entry("c", on["c"], "", ""), entry("d", on["d"], "", "wave: 2"))
	release := on["a"].HoldWrites("configmaps")
	ctx, interrupt := context.WithCancel(t.Context())
	r := onFleet(ctx, e, "up --all-clusters --parallel 2")
	r.AwaitText("b: succeeded", "c: succeeded")
	e.Eventually("the held write", func() bool { return len(on["a"].Writes("configmaps")) > 0 })
	interrupt()
	r.end(130, "a        1     interrupted", "d        2     skipped")
	on["a"].ExpectField(ct.Ref{Resource: ct.Leases, Namespace: "kube-system", Name: "bootstrap.$N"}, "", "spec", "holderIdentity")
	expectUntouched(on["d"])

	release()
	runFleet(e, "up --all-clusters", 0)
	on["a"].Get(settings)
	on["d"].Get(settings)
}

func TestAClusterThatIsDownUsesOnlyItsOwnTime(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "down", "later")
	on["down"].Proxy.Intercept(func(_ testcluster.Request, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		ct.Refuse(w, http.StatusServiceUnavailable, "starting")
	})
	writeFleet(e, "objects: ["+ct.ConfigMap("settings", "")+"]", entry("down", on["down"], "", ""), entry("later", on["later"], "", "wave: 2"))
	r := runFleet(e, "up --all-clusters --timeout 20s --max-failures 1 -o json", 1)
	on["later"].Get(settings)

	type line struct {
		Type, Cluster string
		OK            bool
		Errors        []bootstrap.Failure
		Clusters      []bootstrap.ClusterResult[struct{}]
	}
	var summaries []line
	for text := range strings.Lines(r.Stdout.String()) {
		var decoded line
		if ct.Must(t, json.Unmarshal([]byte(text), &decoded)); decoded.Type == "summary" {
			summaries = append(summaries, decoded)
		} else if decoded.Cluster == "" {
			t.Errorf("an event names no cluster: %s", text)
		}
	}
	if len(summaries) != 3 || summaries[0].Cluster != "down" || len(summaries[0].Errors) == 0 || !summaries[1].OK ||
		summaries[2].OK || summaries[2].Clusters[0].State != bootstrap.ClusterFailed || summaries[2].Clusters[1].State != bootstrap.ClusterSucceeded {
		t.Errorf("the summaries are %+v", summaries)
	}
}

func TestAFleetFetchesOnceAndPlansASharedChangeOnce(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "a", "b", "c")
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		fmt.Fprint(w, ct.Role("ClusterRole", e.Name+"-reader"))
	}))
	defer server.Close()
	var entries []string
	for _, name := range []string{"a", "b", "c"} {
		entries = append(entries, entry(name, on[name], "", ""))
	}
	writeFleet(e, "manifests: ["+server.URL+"/role.yml]", entries...)

	r := runFleet(e, "plan --all-clusters --parallel 2", 0, "== on all 3 clusters ==", "== on b ==", "create Namespace "+on["b"].Name)
	if shown := strings.Count(r.Output(), "create ClusterRole"); shown != 1 || downloads.Load() != 1 {
		t.Errorf("the role was downloaded %d times and is shown %d times:\n%s", downloads.Load(), shown, r.Output())
	}
	var named []string
	for documents := json.NewDecoder(strings.NewReader(runFleet(e, "plan --all-clusters -o json", 0).Stdout.String())); documents.More(); {
		var plan struct {
			Cluster string
			bootstrap.Plan
		}
		if ct.Must(t, documents.Decode(&plan)); plan.HasChanges() {
			named = append(named, plan.Cluster)
		}
	}
	if !slices.Equal(named, []string{"a", "b", "c"}) {
		t.Errorf("there are plans for %v", named)
	}
}

func TestAFleetIsRolledBackThoughItsAddonsAreBroken(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "a", "b")
	write := func(value string) {
		writeFleet(e, "objects: ["+ct.ConfigMap("settings", "v: '"+value+"'")+"]", entry("a", on["a"], "", ""), entry("b", on["b"], "", "wave: 2"))
	}
	for _, value := range []string{"one", "two"} {
		write(value)
		runFleet(e, "up --all-clusters", 0)
	}
	write("${unset_variable}")
	runFleet(e, "rollback app --all-clusters --plan --exit-code", 3)
	runFleet(e, "rollback app --all-clusters", 0)
	on["b"].ExpectField(settings, "one", "data", "v")
	runFleet(e, "history --cluster a", 0, "back to revision 1")
	runFleet(e, "rollback app --all-clusters", 0, "b: app: warning: it is left as it is: it is rolled back already")
	on["a"].ExpectField(settings, "one", "data", "v")

	// A change that got only as far as the first wave is undone only there.
	write("three")
	runFleet(e, "up --all-clusters", 0)
	write("bad")
	runFleet(e, "up --cluster a", 0)
	runFleet(e, "rollback app --all-clusters --plan", 0, "== on a ==").ExpectNoText("== on b")
	runFleet(e, "rollback app --all-clusters", 0, "older than the one that the first wave had")
	on["a"].ExpectField(settings, "three", "data", "v")
	on["b"].ExpectField(settings, "three", "data", "v")
}

func TestAnAddonThatOnlySomeClustersHaveCanBeChosen(t *testing.T) {
	e := ct.New(t)
	on := sites(e, "a", "b")
	for _, value := range []string{"one", "two"} {
		own := "addons: {extra: {namespace: '${ns}', objects: [" + ct.ConfigMap("extra", "v: "+value) + "]}}"
		writeFleet(e, "objects: ["+ct.ConfigMap("settings", "")+"]", entry("a", on["a"], "", ""), entry("b", on["b"], "", own))
		runFleet(e, "up --all-clusters --only extra", 0)
	}
	on["a"].ExpectGone(settings, extra)
	runFleet(e, "rollback extra --all-clusters", 0)
	on["b"].ExpectField(extra, "one", "data", "v")
	runFleet(e, "history extra --all-clusters", 0)
	runFleet(e, "validate --skip extra", 0)
	for _, line := range []string{"up --all-clusters --only extr", "validate --skip extr", "plan --cluster a --only extra"} {
		runFleet(e, line, 2, "lists no addon")
	}
}

func TestEachLoginKeepsItsOwnDownload(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, configMap("of-"+password[:1]))
	}))
	inFolder(t, map[string]string{"cluster.yml": "addons: {app: {manifests: ['" + strings.Replace(server.URL, "//", "//user:${pw}@", 1) + "/own.yml']}}\n" +
		"clusters: {a: {context: a, vars: {pw: a-password}}, b: {context: b, vars: {pw: b-password}}}"})
	expect(t, "fetch --cache-dir cache", 0)
	server.Close()
	expect(t, "render --offline --cache-dir cache --cluster a", 0, "name: of-a")
	expect(t, "render --offline --cache-dir cache --cluster b", 0, "name: of-b")
	expect(t, "render --offline --cache-dir cache --cluster b --var pw=c-password", 2, "is not in the cache")
}

func TestCommandsWithNoClusterCoverTheFleet(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": `
addons:
  app: {objects: [{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: "web:${tag}"}]}}]}
clusters:
  old: {context: old, vars: {tag: "1"}}
  new: {kubeconfig: kube/new.conf, vars: {tag: "2"}}
`})
	expect(t, "validate", 0, "cluster new of cluster.yml is valid", "cluster old of cluster.yml is valid")
	expect(t, "images", 0, "web:1\nweb:2\n")
	expect(t, "config", 0, "--- # cluster new\n", "kubeconfig: kube/new.conf", "context: old")
	expect(t, "graph --cluster old", 0, "%% cluster old\nflowchart")
	if rendered := expect(t, "render --cluster new -o json", 0, `"cluster": "new"`, "web:2"); strings.Contains(rendered, "web:1") {
		t.Errorf("another cluster's variable is in:\n%s", rendered)
	}
	ct.Must(t, os.WriteFile("broken.yml", []byte("clusters: {old: {vars: {tag: null}}}"), 0o600))
	expect(t, "validate -c cluster.yml -c broken.yml", 2, "cluster new of", "cluster old: cluster.yml:3")
}
