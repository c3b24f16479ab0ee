package fleet

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/internal/config"
)

// DefaultParallel is how many clusters run at once unless the user says.
const DefaultParallel = 10

// Schedule says how a command goes through its clusters, which are sorted by wave.
type Schedule struct {
	Clusters    []config.Cluster
	Parallel    int
	MaxFailures int
}

// AtOnce calls work with the index of each cluster, Parallel at a time and whatever their waves. Once ctx has ended it starts no more.
func (s Schedule) AtOnce(ctx context.Context, work func(i int)) {
	s.each(ctx, 0, len(s.Clusters), work)
}

func (s Schedule) each(ctx context.Context, from, to int, work func(i int)) {
	var running errgroup.Group
	running.SetLimit(s.Parallel)
	for i := from; i < to; i++ {
		running.Go(func() error {
			if ctx.Err() == nil {
				work(i)
			}
			return nil
		})
	}
	_ = running.Wait() // None fails.
}

// InWaves is AtOnce for one wave after another. If a wave has more than MaxFailures, it starts no further one, and says why.
// A wave itself always runs to its end, so that which clusters were tried doesn't depend on timing.
func (s Schedule) InWaves(ctx context.Context, work func(i int) (succeeded bool)) (stopped string) {
	for from, to := 0, 0; from < len(s.Clusters) && ctx.Err() == nil; from = to {
		wave := s.Clusters[from].Wave
		for to < len(s.Clusters) && s.Clusters[to].Wave == wave {
			to++
		}
		var failures atomic.Int64
		s.each(ctx, from, to, func(i int) {
			if !work(i) {
				failures.Add(1)
			}
		})
		if failed := int(failures.Load()); failed > s.MaxFailures && to < len(s.Clusters) && ctx.Err() == nil {
			return fmt.Sprintf("%d of the %d clusters of wave %d failed, and --max-failures is %d, so no later wave is started", failed, to-from, wave, s.MaxFailures)
		}
	}
	return ""
}
