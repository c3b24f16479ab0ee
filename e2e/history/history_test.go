package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/sopstest"
)

const (
	// Histories mostly wait, for controllers and for the pauses between retries.
	historiesAtOnce = 8
	// What histories leave behind slows a cluster down.
	historiesPerCluster = 100
)

func TestRandomHistories(t *testing.T) {
	counts := &tally{counts: map[string]int{}}
	end, began := *firstSeed+*histories, cpuTime(t)
	var controlPlane time.Duration
	for first := *firstSeed; first < end; first += historiesPerCluster {
		cluster := startCluster(t)
		var group errgroup.Group
		group.SetLimit(historiesAtOnce)
		for seed := first; seed < min(end, first+historiesPerCluster); seed++ {
			group.Go(func() error {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { newHistory(t, cluster, newScript(seed), counts).play() })
				return nil
			})
		}
		must(t, group.Wait())
		controlPlane += cluster.CPUTime()
		cluster.Stop()
	}
	each := func(total time.Duration) float64 { return total.Seconds() / float64(*histories) }
	t.Logf("%d histories, each with %.2f s of CPU time, %.2f s of it the control plane's:\n%s", *histories, each(cpuTime(t)-began), each(controlPlane), counts)
}

// cpuTime is what this process and its ended children have used.
func cpuTime(t *testing.T) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// history is one script as it is played on a cluster, with all that the oracle has to remember.
type history struct {
	*clustertest.Env
	cluster *cluster
	script  *script
	counts  *tally

	// config is what the files say now, and settled what they said at the last run that succeeded.
	config, settled config
	// live is the cluster as it was last seen.
	live snapshot
	// settledLive is the cluster after the last run that succeeded, and passages are the runs since then.
	settledLive snapshot
	passages    []passage
	// step counts from 0.
	step int
	// outputs are the runs of this step, for the report of a failure.
	outputs []*outcome

	// known has the latest description of each object that any config of the history has had.
	known map[id]wanted
	// handwork is what the edits by hand have left in each object.
	handwork map[id][]*handwork
	// unrecorded objects were not in the config when a record was lost, so they may stay for good.
	unrecorded map[id]bool
	// wasAutoscaled has the workloads that an autoscaler has targeted at some time.
	wasAutoscaled map[id]bool
	// neighbours gives the resourceVersion of each object of another owner.
	neighbours map[id]string
	// secrets are the values that no output may show.
	secrets map[string]bool
	// targets are the objects that `edits` may change, and earlierSecrets the values that others have put in their Secret.
	targets        map[id]*target
	earlierSecrets map[string]bool

	// indexes are the Secrets that list the addons' revisions, and stored those that hold them, as they were last seen.
	indexes, stored snapshot
	revisions       map[string][]revision
	// everSettled has the names of the addons that an `up` has succeeded with.
	everSettled map[string]bool
	releases    map[id]release

	// inputs are the files that the test has written.
	inputs      map[string]bool
	key         *sopstest.Key
	ciphertexts map[string]string

	// backups has the records as they were after each step.
	backups   []snapshot
	lateWrite *lateWrite
	// recordLost holds until the next run that succeeds. wasKilled and wasRestored hold for good.
	recordLost, wasKilled, wasRestored bool
}

func newHistory(t *testing.T, cluster *cluster, s *script, counts *tally) *history {
	h := &history{
		Env: clustertest.On(t, cluster.Cluster), cluster: cluster, script: s, counts: counts, live: snapshot{},
		known: map[id]wanted{}, handwork: map[id][]*handwork{}, unrecorded: map[id]bool{}, wasAutoscaled: map[id]bool{},
		neighbours: map[id]string{}, secrets: map[string]bool{}, targets: map[id]*target{}, earlierSecrets: map[string]bool{},
		everSettled: map[string]bool{}, inputs: map[string]bool{}, ciphertexts: map[string]string{},
	}
	h.Name = s.name
	return h
}

// play stops at the first action after which the oracle objects.
func (h *history) play() {
	var played strings.Builder
	defer func() {
		if h.T.Failed() {
			h.T.Logf("seed %d:\n%s\nto run it alone: go test ./e2e/history -run TestRandomHistories -histories 1 -first-seed %[1]d", h.script.seed, &played)
			for _, o := range h.outputs {
				h.T.Log(o)
			}
		}
	}()
	for i, step := range h.script.steps {
		h.step, h.outputs = i, nil
		fmt.Fprintf(&played, "step %d", i+1)
		for _, a := range step {
			fmt.Fprintf(&played, "\n  %s", a)
			if a.do(h) {
				h.counts.add(a.kind)
			} else {
				played.WriteString(" (found nothing to act on)")
				h.counts.add("other: an action found nothing to act on")
			}
			if h.T.Failed() {
				return
			}
		}
		played.WriteString("\n")
	}
}

// expect is every check of the oracle. It counts the check under its name, and fails the history unless it holds.
func (h *history) expect(check string, holds bool, format string, args ...any) {
	h.T.Helper()
	h.counts.add("check: " + check)
	if !holds {
		h.T.Errorf("not true that %s: %s", check, fmt.Sprintf(format, args...))
	}
}

// tally counts the actions and checks of all histories, so that a run shows what it has exercised.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what]++
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", t.counts[what], what)
	}
	return text.String()
}
