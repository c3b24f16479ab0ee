package e2e

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

// editReleases are configs that make edits, change and move them, and drop them. Two addons share a value and a text.
var editReleases = [][]string{
	{
		`net: {namespace: $N, edits: [
    {target: {kind: ConfigMap, name: theirs}, in: config, patch: {ipvs: {strictARP: true}, mode: null}, restart: [{kind: Deployment, name: proxy}]},
    {target: {kind: Secret, name: theirs}, patch: {stringData: {password: first}}},
    {target: {kind: ServiceAccount, namespace: $N, labelSelector: role=x}, patch: [{op: add, path: /imagePullSecrets/-, value: {name: ours}}]}]}`,
		`more: {namespace: $N, edits: [{target: {kind: ConfigMap, name: theirs}, in: config, patch: {ipvs: {strictARP: true}}, restart: [{kind: Deployment, name: proxy}]}]}`,
	},
	{
		`net: {namespace: $N, edits: [
    {target: {kind: ConfigMap, name: theirs}, patch: {data: {a: second, added: second}}},
    {target: {kind: Secret, name: theirs}, patch: {stringData: {password: second}}}]}`,
		`more: {namespace: $N, edits: [
    {target: {kind: ConfigMap, name: theirs}, in: config, patch: {mode: nftables}, restart: [{kind: Deployment, name: proxy}]},
    {target: {kind: ServiceAccount, name: one}, patch: {metadata: {labels: {role: null}}}}]}`,
	},
	{`more: {namespace: $N, objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}]}`},
}

var editedObjects = []ref{inNamespace(configMaps, "theirs"), inNamespace(secrets, "theirs"), inNamespace(serviceAccounts, "one"), inNamespace(serviceAccounts, "two")}

// editStory is a run to kill, and the release that is installed before it.
type editStory struct {
	installed, release int // installed is -1 for none
	command            string
}

// begin gives what the edited objects held before any edit.
func (s editStory) begin(e *env) (earlier []map[string]any) {
	e.createAs("kubeadm", namespace("$N"), deployment("proxy", "proxy:1"),
		configMap("theirs", `a: one, config: "# The proxy\nmode:   ipvs\nipvs:\n    strictARP: false # the default\n"`),
		object("v1", "Secret", "theirs", "stringData: {password: earlier}"),
		object("v1", "ServiceAccount", "one, labels: {role: x}", "imagePullSecrets: [{name: theirs}]"), serviceAccount("two, labels: {role: x}"))
	earlier = e.editedValues()
	if s.installed >= 0 {
		e.config(editReleases[s.installed]...)
		e.up()
	}
	e.config(editReleases[s.release]...)
	return earlier
}

func (e *env) editedValues() (values []map[string]any) {
	for _, r := range editedObjects {
		live := e.get(r)
		isEditors := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != "kubeadm" }
		live.Object["editors"] = slices.ContainsFunc(live.GetManagedFields(), isEditors)
		live.SetManagedFields(nil)
		live.SetResourceVersion("")
		values = append(values, live.Object)
	}
	return values
}

func TestKilledEditsLoseNoEarlierValueAndNoRestart(t *testing.T) {
	t.Parallel()
	type point struct {
		editStory
		write     int
		delivered bool
	}
	var points []point
	for _, s := range []editStory{{-1, 0, "up"}, {0, 1, "up"}, {1, 0, "up"}, {0, 2, "up"}, {1, 1, "down"}} {
		e := envOn(t, sharedCluster(t))
		s.begin(e)
		before := killPoints(e)
		e.run(s.command, "-y").expect(0)
		for write := 1; write <= killPoints(e)-before; write++ {
			points = append(points, point{s, write, false}, point{s, write, true})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(points), reflect.Swapper(points))
	t.Logf("%d kills over %d points", *kills, len(points))

	inBatches(t, *kills, 20, 100, "kill", func(t *testing.T, cluster *testcluster.Cluster, i int) {
		at, next := points[i%len(points)], (i%len(points)+i/len(points))%len(editReleases)
		var e *env
		var earlier []map[string]any
		var podsHave string
		config := func() string { return fmt.Sprint(e.get(editedObjects[0]).Object["data"].(map[string]any)["config"]) }
		generation := func() int64 { return e.get(inNamespace(deployments, "proxy")).GetGeneration() }
		var podsAreOf int64
		for ; ; at.write-- { // The number of writes varies a little with timing.
			e = envOn(t, cluster)
			earlier = at.begin(e)
			podsHave, podsAreOf = config(), generation()
			if killed := e.killAt(at.write, at.delivered, at.command, "-y"); killed.cmd.ProcessState.ExitCode() == -1 {
				break
			} else if killed.expect(0); at.write == 1 {
				t.Fatal("the run made no write")
			}
		}
		t.Logf("killed %+v, then installing release %d", at, next)

		e.config(editReleases[next]...)
		rerun := e.up("-y")
		if config() != podsHave && generation() == podsAreOf {
			t.Fatalf("the text has changed, and its workload was not restarted:\n%s", rerun.output())
		}
		e.run("plan", "--exit-code").expect(0)
		down := e.run("down", "-y").expect(0)
		if got := e.editedValues(); !reflect.DeepEqual(got, earlier) {
			t.Fatalf("got  %v\nwant %v\n%s%s", got, earlier, rerun.output(), down.output())
		}
		for _, label := range []string{"bootstrap/name", "bootstrap/journal-of"} {
			left, err := e.client(ref{secrets, "", ""}).List(t.Context(), metav1.ListOptions{LabelSelector: label + "=" + e.expand("$N"), FieldSelector: "type=bootstrap/journal"})
			if must(t, err); len(left.Items) > 0 {
				t.Fatalf("the journal %s is left", left.Items[0].GetName())
			}
		}
	})
}
