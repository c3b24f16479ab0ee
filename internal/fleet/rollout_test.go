package fleet

import (
	"testing"
	"time"
)

func TestAChangeOlderThanThatOfTheFirstWaveIsNotTheOneToUndo(t *testing.T) {
	type cluster struct {
		wave, minute int
		want         bool
	}
	for name, clusters := range map[string][]cluster{
		"a later wave that the change reached":     {{1, 10, true}, {2, 20, true}},
		"a later wave that it never reached":       {{1, 10, true}, {2, 5, false}},
		"the earliest of the first wave counts":    {{1, 10, true}, {1, 4, true}, {2, 5, true}, {2, 3, false}},
		"an earlier wave that is asked about late": {{2, 5, true}, {1, 10, true}, {2, 5, false}},
	} {
		t.Run(name, func(t *testing.T) {
			var rollout Rollout
			for _, c := range clusters {
				if got := rollout.Reached(c.wave, time.Unix(int64(c.minute)*60, 0)); got != c.want {
					t.Errorf("wave %d, changed in minute %d: reached is %t, want %t", c.wave, c.minute, got, c.want)
				}
			}
		})
	}
}
