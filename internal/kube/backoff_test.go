package kube

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestBackoffGrowsToItsCapAndStartsOver(t *testing.T) {
	backoff := Backoff{Start: 100 * time.Millisecond, Cap: 2 * time.Second}
	near := func(got, want time.Duration) bool { return got >= want*3/4 && got <= want*5/4 }
	first, last := backoff.Next(nil), time.Duration(0)
	for range 20 {
		last = backoff.Next(nil)
	}
	backoff.Reset()
	if again := backoff.Next(nil); !near(first, backoff.Start) || !near(last, backoff.Cap) || !near(again, backoff.Start) {
		t.Fatalf("the delays are %s, %s and %s", first, last, again)
	}
}

func TestBackoffHonoursRetryAfterBeyondItsCap(t *testing.T) {
	backoff := Backoff{Start: time.Millisecond, Cap: time.Second}
	if got := backoff.Next(apierrors.NewTooManyRequests("slow down", 3)); got != 3*time.Second {
		t.Fatalf("the delay is %s, want 3s", got)
	}
}

func TestRetryBestEffortRetriesOnlyTransientErrors(t *testing.T) {
	for name, c := range map[string]struct {
		err   error
		calls int
	}{
		"success":   {nil, 1},
		"transient": {status(503, "busy"), 8},
		"permanent": {status(403, "no"), 1},
		"absent":    {apierrors.NewNotFound(configMaps, "a"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := 0
				err := RetryBestEffort(t.Context(), func(context.Context) error { calls++; return c.err })
				if calls != c.calls || !errors.Is(err, c.err) {
					t.Fatalf("got %v after %d calls, want %v after %d", err, calls, c.err, c.calls)
				}
			})
		})
	}
}

func TestRetryBestEffortEndsAReadThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := RetryBestEffort(t.Context(), func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != BestEffortTimeout {
			t.Fatalf("got %v after %s", err, time.Since(start))
		}
	})
}
