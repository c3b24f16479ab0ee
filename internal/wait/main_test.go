package wait_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/wait"
)

func TestMain(m *testing.M) { ct.Main(m) }

// env adds checks of waits to a runtest.Env.
type env struct{ *runtest.Env }

func newEnv(t *testing.T) env { return env{runtest.New(t)} }

// awaiter is a wait under test. It ends with wait.ErrGaveUp once giveUp closes.
type awaiter func(w *wait.Waiter, giveUp <-chan struct{}) error

func (e env) gate(g wait.Gate) awaiter {
	return func(w *wait.Waiter, giveUp <-chan struct{}) error { return w.AwaitUntil(e.T.Context(), giveUp, g) }
}

// checkOnce makes one check, and returns "open", the failure, or the failure that a timeout would give.
func (e env) checkOnce(await awaiter) string {
	w := e.Runner.NewWaiter(e.T.Context(), "app")
	defer w.Close()
	giveUp := make(chan struct{})
	close(giveUp)
	err := await(w, giveUp)
	f, failed := errors.AsType[*event.Failure](err)
	switch {
	case err == nil:
		return "open"
	case errors.Is(err, wait.ErrGaveUp):
		f = &w.Timeouts(e.T.Context())[0]
	case !failed:
		return err.Error()
	}
	return fmt.Sprintf("%v: %s: %s; %s", f.Position, f.Message, f.Reason, f.Advice)
}

// expect checks once that the result of checkOnce has all the parts.
func (e env) expect(await awaiter, parts ...string) {
	e.T.Helper()
	got := e.checkOnce(await)
	for _, part := range parts {
		if !strings.Contains(got, e.Expand(part)) {
			e.T.Fatalf("got %q, want %q", got, e.Expand(part))
		}
	}
}

// expectSoon checks until the result of checkOnce has the part. The wait must not end in any other way.
func (e env) expectSoon(await awaiter, part string) {
	e.T.Helper()
	e.Eventually(part, func() bool {
		got := e.checkOnce(await)
		found := strings.Contains(got, e.Expand(part))
		if !found && !strings.Contains(got, "timed out waiting") {
			e.T.Fatalf("got %q, want %q", got, e.Expand(part))
		}
		return found
	})
}

// useUserWithoutRights makes the Runner act as a user who may read nothing but discovery.
func (e env) useUserWithoutRights() {
	client, err := kube.NewClient(e.UserConfig("$N"), kube.Hooks{})
	ct.Must(e.T, err)
	e.T.Cleanup(client.Close)
	e.Runner.Client = client
}

// written is what a run would have confirmed, had it just written the object.
func (e env) written(ref ct.Ref) wait.Written {
	live := e.Get(ref)
	return wait.Written{UID: live.GetUID(), Generation: live.GetGeneration(), Reply: live, At: time.Now()}
}

func nodeOf(g *graph.Graph, kind string) *graph.Node {
	for _, n := range g.Nodes() {
		if n.ID.Kind == kind {
			return n
		}
	}
	panic("the graph has no " + kind)
}
