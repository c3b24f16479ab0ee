package engine

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"bootstrap/internal/apply"
)

func TestSlotsGoToTheLongestChainAndCountLargeObjectsAsSeveral(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s slots
		granted := make(chan int, 10)
		ask := func(ctx context.Context, chain, size int) *task {
			asking := &task{chain: chain, desired: &apply.Desired{Size: size}}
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
