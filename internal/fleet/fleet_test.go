package fleet

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/event"
)

var clusters = []config.Cluster{
	{Name: "lab", Wave: 1},
	{Name: "staging", Wave: 1, Labels: map[string]string{"env": "staging"}},
	{Name: "edge-01", Wave: 2, Labels: map[string]string{"env": "prod", "zone": "north"}},
	{Name: "edge-02", Wave: 2, Labels: map[string]string{"env": "prod"}},
	{Name: "core", Wave: 7, Labels: map[string]string{"env": "prod"}},
}

func TestChoice(t *testing.T) {
	for _, c := range []struct {
		choice Choice
		want   string
	}{
		{Choice{All: true}, "lab staging edge-01 edge-02 core"},
		{Choice{Names: []string{"core", "edge-*", "edge-01"}}, "edge-01 edge-02 core"},
		{Choice{Selector: "env=prod,!zone"}, "edge-02 core"},
		{Choice{Selector: "env!=prod"}, "lab staging"},
		{Choice{Names: []string{"edge-*", "lab"}, Selector: "zone"}, "edge-01"},
		{Choice{}, "error: this config has `clusters`"},
		{Choice{All: true, Names: []string{"lab"}}, "error: --all-clusters can't go with"},
		{Choice{Names: []string{"lab", "stagin"}}, `error: no cluster matches "stagin"; did you mean "staging"?`},
		{Choice{Names: []string{""}}, `error: no cluster matches ""`},
		{Choice{Names: []string{"["}}, `error: no cluster matches "["`},
		{Choice{Selector: " "}, "error: the cluster selector is empty"},
		{Choice{Selector: "env in"}, `error: the cluster selector "env in"`},
		{Choice{Names: []string{"lab"}, Selector: "env=prod"}, "error: no chosen cluster has the labels env=prod"},
	} {
		chosen, err := c.choice.Of(clusters)
		var names []string
		for _, cluster := range chosen {
			names = append(names, cluster.Name)
		}
		if got := strings.Join(names, " "); (err == nil && got != c.want) || (err != nil && (!strings.HasPrefix("error: "+err.Error(), c.want) || got != "")) {
			t.Errorf("%+v: got %q and %v, want %s", c.choice, got, err, c.want)
		}
	}
}

func TestAWaveWithTooManyFailuresStopsTheLaterOnes(t *testing.T) {
	for _, c := range []struct {
		failing     string
		maxFailures int
		started     int
		stoppedBy   string
	}{
		{"", 0, 5, ""},
		{"lab", 0, 2, "1 of the 2 clusters of wave 1"},
		{"lab edge-01", 1, 5, ""}, // Each wave is counted by itself.
		{"edge-01 edge-02", 1, 4, "2 of the 2 clusters of wave 2"},
		{"core", 0, 5, ""},
	} {
		started := 0
		stopped := Schedule{Clusters: clusters, Parallel: 1, MaxFailures: c.maxFailures}.InWaves(t.Context(), func(i int) bool {
			started++
			return !strings.Contains(c.failing, clusters[i].Name)
		})
		if started != c.started || !strings.HasPrefix(stopped, c.stoppedBy) || (stopped == "") != (c.stoppedBy == "") {
			t.Errorf("%+v: %d started, and it says %q", c, started, stopped)
		}
	}
}

func TestAWaveRunsAtOnceAndNoClusterStartsAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var together sync.WaitGroup
	together.Add(2)
	Schedule{Clusters: clusters, Parallel: 10}.InWaves(ctx, func(i int) bool {
		if clusters[i].Wave != 1 {
			t.Errorf("%s was started", clusters[i].Name)
			return true
		}
		together.Done()
		together.Wait()
		interrupt()
		return true
	})
}

func TestASharedFailureStandsOnce(t *testing.T) {
	var failures Failures
	failures.Add("a", event.Failure{Message: "shared"}, event.Failure{Message: "shared"})
	failures.Add("b", event.Failure{Message: "own"}, event.Failure{Message: "shared"})
	if got := fmt.Sprint(len(failures.List), failures.List[0].Clusters, failures.List[1].Clusters); got != "2 [a b] [b]" {
		t.Errorf("got %s", got)
	}
}

func TestEqualDiffsAreHeldOnce(t *testing.T) {
	var diffs Diffs
	fieldOf := func(path string) *event.FieldChange {
		plan := &event.Plan{Addons: []*event.AddonPlan{{Changes: []event.Change{{Fields: []event.FieldChange{{Path: path}}}}}}}
		diffs.Share(plan)
		return &plan.Addons[0].Changes[0].Fields[0]
	}
	if first, same, other := fieldOf("spec"), fieldOf("spec"), fieldOf("data"); first != same || other.Path != "data" {
		t.Errorf("got %p, %p and %+v", first, same, other)
	}
}
