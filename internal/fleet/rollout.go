package fleet

import (
	"sync"
	"time"
)

// Rollout tells a fleet's rollback how far the change that it undoes has got. It is safe for concurrent use, and its zero value is ready.
type Rollout struct {
	mu sync.Mutex
	// began is when the change first reached a cluster of firstWave. It is zero until one has been asked about.
	began     time.Time
	firstWave int
}

// Reached takes the time of a cluster's latest change, and reports whether that can be the one to undo. A change goes
// through the waves in order, so what a later wave had before the first got its own is an earlier change.
func (r *Rollout) Reached(wave int, changed time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.began.IsZero(), wave < r.firstWave, wave == r.firstWave && changed.Before(r.began):
		r.began, r.firstWave = changed, wave
	}
	return !changed.Before(r.began)
}
