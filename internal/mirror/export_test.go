package mirror

import "time"

// Hurry shortens the pauses between attempts. Call it before any test runs.
func Hurry() { firstRetryDelay = time.Millisecond }

// SetStallLimit returns the function that undoes it.
func SetStallLimit(limit time.Duration) (undo func()) {
	earlier := stallLimit
	stallLimit = limit
	return func() { stallLimit = earlier }
}
