package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/e2e/testcluster"
)

// randomStack is a set of manifests that has some order in which it installs.
type randomStack struct {
	documents []string
	// guarded lists the resource and name of each object that the webhook must be shown.
	guarded [][2]string
}

func newRandomStack(random *rand.Rand, caBundle string) randomStack {
	var s randomStack
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	intercepted := pick("", "pods, services", "configmaps, pods", "custom", "custom")
	add := func(resource, name, namespace, document string) {
		s.documents = append(s.documents, document)
		if resource != "" && namespace == "$N" && strings.Contains(intercepted, resource) {
			s.guarded = append(s.guarded, [2]string{strings.Replace(resource, "custom", "widgets", 1), name})
		}
	}
	s.documents = []string{widgetCRD, namespace("$N-a, labels: {team: a}"), namespace("$N-b"), object("scheduling.k8s.io/v1", "PriorityClass", "$N", "value: 1")}
	if random.IntN(2) == 0 {
		s.documents = append(s.documents, namespace("$N, labels: {declared: here}")) // Otherwise it is implied.
	}
	if intercepted == "custom" {
		s.documents = append(append(s.documents, hookBackend...), webhook("$N", "$N.test", "widgets", caBundle))
	} else if intercepted != "" {
		s.documents = append(append(s.documents, hookBackend...), webhook("$N", "", intercepted, caBundle))
	}
	for i := range 5 + random.IntN(15) {
		name, in := fmt.Sprintf("o%d", i), pick("$N", "$N", "$N-a", "$N-b")
		metadata := name + ", namespace: " + in
		switch random.IntN(7) {
		case 0:
			add("configmaps", name, in, configMap(metadata, "key: "+name))
		case 1:
			add("custom", name, in, widget(metadata, fmt.Sprint("size: ", i)))
		case 2:
			kind := "Kind" + name
			add("", "", "", crd(kind, name+"s", "Cluster"))
			add("", "", "", object("$N.test/v1", kind, "$N", "spec: {size: 1}"))
		case 3:
			add("pods", name, in, pod(metadata, "web", pick("", "priorityClassName: $N")))
		case 4:
			add("services", name, in, service(metadata, name, ""))
		case 5:
			add("", "", "", job(metadata, "job", ""))
		default:
			add("", "", "", serviceAccount(metadata))
			add("", "", "", object("v1", "Secret", metadata, "stringData: {key: value}"))
			add("", "", "", role("ClusterRole", "$N-"+name, rule(`"", $N.test`, "pods, widgets", "get")))
			add("", "", "", binding("ClusterRole", "$N-"+name, "$N-"+name, "kind: ServiceAccount, name: "+metadata))
			add("", "", "", workload(pick("Deployment", "DaemonSet"), metadata, "web",
				fmt.Sprintf("serviceAccountName: %s, volumes: [{name: v, secret: {secretName: %[1]s}}]", name), ""))
		}
	}
	return s
}

// spread shuffles the stack over up to four addons.
func (s randomStack) spread(e *env, random *rand.Rand) {
	piles := make([][]string, 1+random.IntN(4))
	for _, i := range random.Perm(len(s.documents)) {
		pile := random.IntN(len(piles))
		piles[pile] = append(piles[pile], s.documents[i])
	}
	var addons []string
	for i, pile := range piles {
		if len(pile) > 0 {
			addons = append(addons, e.addon(fmt.Sprint("addon", i), "", pile...))
		}
	}
	e.config(addons...)
}

// inBatches runs n subtests, some at a time, on a new cluster for each batch so that none fills up.
func inBatches(t *testing.T, n, atOnce, batch int, name string, test func(t *testing.T, cluster *testcluster.Cluster, i int)) {
	for first := 0; first < n; first += batch {
		cluster := startCluster(t, testcluster.Options{})
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i := first; i < min(n, first+batch); i++ {
			group.Go(func() error {
				t.Run(fmt.Sprint(name, i), func(t *testing.T) { test(t, cluster, i) })
				return nil
			})
		}
		must(t, group.Wait())
		cluster.Stop()
	}
}

func TestRandomStacksConvergeUnderRandomFaults(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	faults := map[testcluster.Fault]int{}
	inBatches(t, *seeds, 5, 20, "seed", func(t *testing.T, cluster *testcluster.Cluster, seed int) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		clean, faulty := envOn(t, cluster), envOn(t, cluster)
		stack := newRandomStack(random, clean.caBundle())
		stack.spread(clean, random)
		clean.up()

		// Another order of files and addons must make no difference either.
		stack.spread(faulty, random)
		admitted := faulty.base().RecordAdmissions()
		stop := faulty.proxy.Chaos(int64(seed), 0.05+0.3*random.Float64())
		up := faulty.up()
		stop()

		want := clean.snapshot()
		if len(want) < len(stack.documents) {
			t.Fatalf("the snapshot has %d objects of %d", len(want), len(stack.documents))
		}
		faulty.expectSame(want, faulty.snapshot(), up.output())
		for _, o := range stack.guarded {
			if !admitted(o[0], o[1]) {
				t.Errorf("%s %s went past the webhook:\n%s", o[0], o[1], up.output())
			}
		}
		faulty.run("plan", "--exit-code").expect(0)
		mu.Lock()
		defer mu.Unlock()
		for fault, n := range faulty.proxy.Faults() {
			faults[fault] += n
		}
	})
	if t.Logf("faults: %v", faults); len(faults) == 0 {
		t.Fatal("no fault was injected")
	}
}
