package engine

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/wait"
)

func TestSlotsGoToTheLongestChainAndCountLargeObjectsAsSeveral(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s slots
		granted := make(chan int, 10)
		ask := func(ctx context.Context, chain, size int) *task {
			asking := taskOf(&graph.Node{}, chain, size)
			go func() {
				if s.take(ctx, asking) == nil {
					granted <- chain
				}
			}()
			synctest.Wait()
			return asking
		}
		expect := func(want ...int) {
			t.Helper()
			synctest.Wait()
			var got []int
			for len(granted) > 0 {
				got = append(got, <-granted)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("slots went to %v, want %v", got, want)
			}
		}
		const huge = 1 << 20
		first := ask(t.Context(), 10, huge)
		ask(t.Context(), 11, huge)
		ask(t.Context(), 12, huge)
		ask(t.Context(), 1, 100)
		expect(10, 11)
		ask(t.Context(), 50, 100)
		expect(50)

		impatient, giveUp := context.WithCancel(t.Context())
		ask(impatient, 5, huge)
		s.free(first)
		expect(12)
		giveUp()
		expect(1)
	})
}

func TestCRDsGiveTheCNIAHeadStartUnlessItNeedsThem(t *testing.T) {
	for name, c := range map[string]struct {
		kind           schema.GroupKind
		chain          int
		cniComes, want time.Duration
	}{
		"a CRD":                    {manifest.CRD, 100, time.Millisecond, time.Millisecond},
		"a CRD, beside a slow CNI": {manifest.CRD, 100, time.Hour, maxHeadStart},
		"a CRD that the CNI needs": {manifest.CRD, 300, time.Hour, 0},
		"any other kind":           {manifest.ConfigMap, 100, time.Hour, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cni := taskOf(&graph.Node{IsCNI: true}, 200, 0)
				other := taskOf(&graph.Node{ID: manifest.NewID(c.kind, "", "a")}, c.chain, 0)
				var s slots
				s.giveHeadStart([]*task{other, cni})
				defer time.AfterFunc(c.cniComes, func() { _ = s.take(t.Context(), cni) }).Stop()
				start := time.Now()
				if err := s.take(t.Context(), other); err != nil || time.Since(start) != c.want {
					t.Fatalf("it got its slot after %s with error %v, want %s", time.Since(start), err, c.want)
				}
			})
		})
	}
}

func taskOf(n *graph.Node, chain, size int) *task {
	return &task{node: n, object: &apply.Object{Desired: &plan.Desired{Size: size}}, progress: &wait.Progress{}, rank: urgency{chain: chain}}
}
