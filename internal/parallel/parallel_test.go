package parallel

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestEachKeepsToTheLimitAndGoesOnAfterAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := errors.New("failed")
		var started atomic.Int64
		release, result := make(chan struct{}), make(chan error)
		go func() {
			result <- Each(make([]int, 3*Limit), func(int) error {
				started.Add(1)
				<-release
				return failed
			})
		}()
		if synctest.Wait(); started.Load() != Limit {
			t.Errorf("%d calls run at once, want %d", started.Load(), Limit)
		}
		close(release)
		if err := <-result; !errors.Is(err, failed) || started.Load() != 3*Limit {
			t.Errorf("got the error %v after %d calls", err, started.Load())
		}
	})
}
