package hook

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// env is a cluster and the record of the addon "app", which last from one round to the next.
type env struct {
	*runtest.Env
	state  *runtest.MemoryState
	record *record.Record
}

func newEnv(t *testing.T) env {
	return env{runtest.New(t), &runtest.MemoryState{}, record.New("demo", "app")}
}

func (e env) applier() *apply.Applier { return &apply.Applier{Client: e.Runner.Client, Owner: demo} }

// prepare gives a function that runs both phases of a chart that has only hooks, and records the round.
func (e env) prepare(release graph.Release, documents ...string) func(context.Context) error {
	g := e.Graph(e.Chart("app", release, documents...))
	round := NewRound(g.Addons[0], e.record.Chart)
	round.Decide(e.record, nil, plan.Policy{Owner: demo})
	executor := Executor{Applier: e.applier(), State: e.state, Gates: wait.Gatekeeper{Waiter: e.Waiter("app"), Tracker: wait.NewTracker(g)}, Emit: e.Runner.Emit}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, ct.Timeout)
		defer cancel()
		round.RecordIntent(e.record)
		for _, phase := range [][]*Hook{round.Pre, round.Post} {
			if err := executor.RunPhase(ctx, phase); err != nil {
				return err
			}
		}
		round.RecordSuccess(e.record)
		return nil
	}
}

func (e env) run(release graph.Release, documents ...string) error {
	return e.prepare(release, documents...)(e.T.Context())
}

// start is run in the background.
func (e env) start(ctx context.Context, release graph.Release, documents ...string) <-chan error {
	run, done := e.prepare(release, documents...), make(chan error, 1)
	go func() { done <- run(ctx) }()
	return done
}

// awaitWatch waits until a run follows a hook of the resource, and so has placed that hook.
func (e env) awaitWatch(resource string, since int) {
	e.T.Helper()
	e.Eventually("a watch of "+resource, func() bool {
		return slices.ContainsFunc(e.Proxy.Requests()[since:], func(r testcluster.Request) bool { return r.IsWatch && r.Resource == resource })
	})
}

func (e env) failureOf(err error) *event.Failure {
	e.T.Helper()
	f, ok := errors.AsType[*event.Failure](err)
	if !ok {
		e.T.Fatalf("got %v, want a failure", err)
	}
	return f
}

func TestHooksRunByWeightAndEachWaitsForTheJobBeforeIt(t *testing.T) {
	e := newEnv(t)
	startPod := e.Cluster.HoldImage(e.Expand("$N-job"))
	done := e.start(t.Context(), install,
		ct.ConfigMap(hookNamed("post", "post-install", -9), ""),
		ct.ConfigMap(hookNamed("heavy", "pre-install", 10), ""),
		ct.Job(hookNamed("migrate", "pre-install", 2), "$N-job", ""),
		ct.ConfigMap(hookNamed("other-phase", "pre-upgrade", 0), ""),
		ct.ConfigMap(hookNamed("light", "pre-install", -1), ""))

	e.awaitWatch("jobs", 0)
	e.ExpectLines("the writes while the Job runs", e.WriteLog(), "write configmaps/light", "write jobs/migrate")
	startPod()
	ct.Must(t, <-done)
	e.ExpectLines("the later writes", e.WriteLog()[2:], "write configmaps/heavy", "write configmaps/post")
	e.ExpectLines("the remarks", e.Events.Messages(event.TypeInfo), "ran as a pre-install hook")
}

func TestAHookCanUseTheKindThatAnEarlierHookDefines(t *testing.T) {
	e := newEnv(t)
	crd := strings.Replace(ct.WidgetCRD, "widgets.$N.test", hookNamed("widgets.$N.test", "pre-install", 0, "hook-succeeded"), 1)
	ct.Must(t, e.run(install, crd, ct.Widget(hookNamed("one", "pre-install", 1), "size: 1")))
	e.ExpectLines("the writes", e.WriteLog(), "write customresourcedefinitions/widgets.$N.test", "write widgets/one")
}

func TestSucceededHooksAreDeletedLastFirstOnceTheirPhaseEnds(t *testing.T) {
	e := newEnv(t)
	ct.Must(t, e.run(install,
		ct.ConfigMap(hookNamed("a", "pre-install", 1, "hook-succeeded"), ""),
		ct.ConfigMap(hookNamed("b", "pre-install", 2, "hook-failed"), ""),
		ct.Claim(hookNamed("data", "pre-install", 3, "hook-succeeded"), ""),
		ct.ConfigMap(hookNamed("c", "pre-install", 4, "hook-succeeded"), ""),
		ct.ConfigMap(hookNamed("d", "post-install", 0), "")))

	e.ExpectLines("the writes", e.WriteLog(), "write configmaps/a", "write configmaps/b", "write persistentvolumeclaims/data", "write configmaps/c",
		"delete configmaps/c", "delete configmaps/a", "write configmaps/d")
	e.ExpectLines("the record", entriesOf(e.record), "b (hook)", "d (hook)", "data (hook)")
	if want := (record.Chart{Installed: true, Rounds: 1, Inputs: "inputs"}); !reflect.DeepEqual(e.record.Chart, want) {
		t.Errorf("the record has %+v, want %+v", e.record.Chart, want)
	}
}

func TestTheNextRoundReplacesOrUpdatesEachHookAsItsPolicySays(t *testing.T) {
	e := newEnv(t)
	const phases = "pre-install,pre-upgrade"
	hooks := []string{
		ct.ConfigMap(hookNamed("replaced", phases, 1), ""),
		ct.ConfigMap(hookNamed("updated", phases, 2, "hook-failed"), ""),
		ct.Job(hookNamed("job", phases, 3, "hook-failed"), "job", ""),
	}
	ct.Must(t, e.run(install, hooks...))
	changed := upgrade
	changed.Inputs = "changed"
	ct.Must(t, e.run(changed, hooks...))
	e.ExpectLines("the upgrade's writes", e.WriteLog()[3:],
		"delete configmaps/replaced", "write configmaps/replaced", "write configmaps/updated", "delete jobs/job", "write jobs/job")
}

func TestARerunJoinsTheRunningJobOfItsRound(t *testing.T) {
	e := newEnv(t)
	startPod := e.Cluster.HoldImage(e.Expand("$N-job"))
	job := ct.Job(hookNamed("migrate", "pre-install", 0, "before-hook-creation", "hook-failed"), "$N-job", "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := e.start(ctx, install, job)
	e.awaitWatch("jobs", 0)
	interrupt()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run ended with %v", err)
	}

	e.Runner.Client.Close()
	e.Env = runtest.On(e.Env.Env)
	since := len(e.Proxy.Requests())
	done = e.start(t.Context(), install, job)
	e.awaitWatch("jobs", since)
	startPod()
	ct.Must(t, <-done)
	e.ExpectLines("the writes of both runs", e.WriteLog(), "write jobs/migrate")
}

func TestAFailedHookEndsItsPhaseAndIsCleanedUpByItsPolicy(t *testing.T) {
	for policy, cleanUp := range map[string][]string{
		"hook-failed":    {"delete jobs/migrate", "delete configmaps/first"},
		"hook-succeeded": {"delete configmaps/first"},
	} {
		t.Run(policy, func(t *testing.T) {
			e := newEnv(t)
			f := e.failureOf(e.run(install,
				ct.ConfigMap(hookNamed("first", "pre-install", 1, "hook-succeeded"), ""),
				ct.Job(hookNamed("migrate", "pre-install", 2, policy), testcluster.ImageFailing, ""),
				ct.ConfigMap(hookNamed("never", "pre-install", 3), "")))

			e.ExpectLines("the failure's place", []string{fmt.Sprint(f.Position, " ", f.Object)}, "app.yml:3 Job $N/migrate")
			e.ExpectLines("the failure's log", f.Log, testcluster.CrashLog...)
			e.ExpectLines("the writes", e.WriteLog(), append([]string{"write configmaps/first", "write jobs/migrate"}, cleanUp...)...)
		})
	}
}

func TestARerunReplacesTheFailedJobOfItsRound(t *testing.T) {
	e := newEnv(t)
	metadata := hookNamed("migrate", "pre-install", 0)
	if err := e.run(install, ct.Job(metadata, testcluster.ImageFailing, "")); err == nil {
		t.Fatal("the failing Job succeeded")
	}
	ct.Must(t, e.run(install, ct.Job(metadata, "job", "")))
	e.ExpectLines("the writes", e.WriteLog(), "write jobs/migrate", "delete jobs/migrate", "write jobs/migrate")
}

func TestAHookNeverTouchesSomeoneElsesObject(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.ConfigMap("taken", ""))
	f := e.failureOf(e.run(install, ct.ConfigMap(hookNamed("taken", "pre-install", 0, "before-hook-creation", "hook-failed"), "")))
	e.ExpectLines("the failure", []string{f.Message}, "it is a hook of the chart, but an object that is not ours has its name")
	e.ExpectWrites("", 0)
}

func TestNoHookIsWrittenOnceTheLeaseIsLost(t *testing.T) {
	e := newEnv(t)
	e.state.LeaseErr = &event.Failure{Message: "the Lease is lost"}
	f := e.failureOf(e.run(install, ct.ConfigMap(hookNamed("hook", "pre-install", 0), "")))
	e.ExpectLines("the failure", []string{f.Message}, "the Lease is lost")
	e.ExpectWrites("", 0)
}

func TestADeletePhaseRecordsItsOwnHooksAndThenRunsThem(t *testing.T) {
	for _, phase := range []manifest.Phase{manifest.PreDelete, manifest.PostDelete} {
		t.Run(string(phase), func(t *testing.T) {
			e := newEnv(t)
			g := e.Graph(e.Chart("app", removal, ct.ConfigMap(hookNamed("pre-delete", "pre-delete", 0), ""), ct.ConfigMap(hookNamed("post-delete", "post-delete", 0), "")))
			release, done := e.HoldWrites("configmaps"), make(chan error, 1)
			go func() { done <- RunDeletePhase(t.Context(), e.Runner, e.applier(), e.state, g, e.record, phase) }()

			e.Eventually("the hook's write", func() bool { return len(e.WriteLog()) > 0 })
			e.ExpectLines("the saved record", entriesOf(e.state.Load().Ensure("demo", "app")), string(phase))
			release()
			ct.Must(t, <-done)
			e.ExpectLines("the writes", e.WriteLog(), "write configmaps/"+string(phase))
		})
	}
}

func TestAPodHookMustSucceedAndNotOnlyBeReady(t *testing.T) {
	for phase, want := range map[string]health.State{"Running": health.Pending, "Succeeded": health.Ready, "Failed": health.Failed} {
		objects, err := manifest.Parse("pod.yml", []byte(ct.Object("v1", "Pod", "hook",
			"spec: "+ct.PodSpec("job", "restartPolicy: Never")+", status: {phase: "+phase+", conditions: [{type: Ready, status: 'True'}]}")))
		ct.Must(t, err)
		if got := judgeEnd(t.Context(), objects[0].Unstructured); got.State != want {
			t.Errorf("a Pod in the phase %s is judged %+v, want the state %v", phase, got, want)
		}
	}
}
