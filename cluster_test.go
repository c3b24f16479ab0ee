package bootstrap_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// The race detector is the judge of what the two runs share. Each cluster must also get a rendering of its own.
func TestOneProjectRunsOnTwoClustersAtOnce(t *testing.T) {
	t.Parallel()
	envs := []*clustertest.Env{clustertest.On(t, clustertest.SharedCluster(t)), clustertest.On(t, clustertest.StartCluster(t, testcluster.Options{}))}
	first := envs[0]
	envs[1].Name = first.Name
	for i, e := range envs {
		e.Create(clustertest.Namespace("$N"), clustertest.ConfigMap("site", fmt.Sprintf("name: site-%d", i)))
	}
	var progress strings.Builder
	events := 0
	project, err := bootstrap.LoadFS(t.Context(), filesOf(first,
		"cluster.yml", `
name: $N
addon_paths: [addons]
addons:
  cert-manager: {namespace: $N, self_signed_ca: {enabled: true}}
  folder: {namespace: $N}
  plain: {namespace: $N, manifests: [plain], patches: [{target: {kind: Deployment}, patch: {spec: {replicas: 2}}}]}
  charted: {namespace: $N, chart: {path: chart}, values: {seen: {}}}`,
		"plain/web.yml", clustertest.Deployment("web", "web"),
		"addons/folder/addon.yml", "message: installed on {{ .Cluster.Version }}",
		"addons/folder/resources/a.yml.tmpl", clustertest.ConfigMap("folder", `pods: "{{ first .Cluster.PodCIDRs }}"`),
		"chart/Chart.yaml", "{apiVersion: v2, name: charted, version: 1.0.0}",
		"chart/crds/widgets.yaml", clustertest.WidgetCRD,
		"chart/templates/hook.yaml", clustertest.Job("prepare, annotations: {helm.sh/hook: pre-install}", "prepare", ""),
		"chart/templates/seen.yaml", `{{ $_ := set .Values.seen (lookup "v1" "ConfigMap" .Release.Namespace "site").data.name true }}`+"\n"+
			clustertest.ConfigMap("seen", `sites: "{{ keys .Values.seen | join "," }}"`),
	), "cluster.yml", bootstrap.WithLazySources(), bootstrap.WithProgress(&progress), bootstrap.WithEvents(func(bootstrap.Event) { events++ }))
	must(t, err)

	var runs errgroup.Group
	summaries, plans := make([]*bootstrap.Summary, 2), make([]*bootstrap.Plan, 2)
	for i, e := range envs {
		runs.Go(func() error {
			cluster, err := project.On(e.Config)
			if err == nil {
				summaries[i], err = cluster.Up(t.Context())
			}
			if err == nil {
				plans[i], err = cluster.Plan(t.Context())
			}
			return err
		})
	}
	must(t, runs.Wait())
	for i, e := range envs {
		expectStates(t, summaries[i], "cert-manager ready, charted ready, folder ready, plain ready")
		e.ExpectField(configMap("seen"), fmt.Sprint("site-", i), "data", "sites")
		e.ExpectField(configMap("folder"), testcluster.PodCIDR, "data", "pods")
		e.ExpectField(clustertest.InNamespace(clustertest.Deployments, "web"), "2", "status", "readyReplicas")
		if plans[i].HasChanges() {
			t.Errorf("cluster %d still has changes after Up", i)
		}
	}
	if hooks := strings.Count(progress.String(), "ran as a pre-install hook"); hooks != 2 || events == 0 {
		t.Errorf("the progress shows %d hooks, want one for each cluster, and %d events came:\n%s", hooks, events, &progress)
	}
}

func TestCancellingEndsTheRunAndFreesTheLease(t *testing.T) {
	e := clustertest.New(t)
	release := e.Cluster.HoldImage(e.Name)
	cluster := bind(e, "name: $N\naddons: {web: {namespace: $N, objects: ["+clustertest.Deployment("web", "$N")+"]}}")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	summary, err := cluster.Up(ctx, bootstrap.WithEvents(func(event bootstrap.Event) {
		if event.Type == bootstrap.EventObject && event.Object.Kind == "Deployment" {
			cancel()
		}
	}))
	expectError[*bootstrap.RunError](t, err, "addon web was interrupted")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%v does not wrap context.Canceled", err)
	}
	expectStates(t, summary, "web interrupted")
	e.ExpectField(clustertest.Ref{Resource: clustertest.Leases, Namespace: "kube-system", Name: "bootstrap.$N"}, "", "spec", "holderIdentity")

	// The interrupted run has recorded what it wrote.
	release()
	if counts := up(e, cluster).Addons[0].Counts; counts[bootstrap.ResultUnchanged] != 2 || len(e.Writes("deployments")) != 1 {
		t.Errorf("the rerun counted %v, and the Deployment was written %d times", counts, len(e.Writes("deployments")))
	}
}

func TestContextThatHasEndedIsARunError(t *testing.T) {
	e := clustertest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	summary, err := bind(e, config("a"), bootstrap.WithLazySources()).Up(ctx)
	if expectError[*bootstrap.RunError](t, err, "canceled"); summary != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got the summary %v and the error %v", summary, err)
	}
	e.ExpectWrites("", 0)
}

func TestFailedAddonIsAnErrorBesideTheSummary(t *testing.T) {
	e := clustertest.New(t)
	cluster := bind(e, config("good")+"  bad: {namespace: $N, objects: ["+clustertest.ConfigMap("bad", "not valid: x")+"]}")
	summary, err := cluster.Up(t.Context())
	failures := expectError[*bootstrap.RunError](t, err, e.Expand("cluster.yml:4: ConfigMap $N/bad: "))
	expectStates(t, summary, "bad failed, good ready")
	if f := failures[0]; len(failures) != 1 || f.Object.Name != "bad" || f.Position.Line != 4 || f.Advice == "" {
		t.Errorf("the failures are %+v", failures)
	}

	// Plan and Status have an answer, so what is wrong is in their results.
	plan, err := cluster.Plan(t.Context())
	must(t, err)
	status, err := cluster.Status(t.Context())
	must(t, err)
	if plan.Succeeds() || status.Addons[0].Health != bootstrap.Unhealthy || status.Addons[1].Health != bootstrap.Healthy {
		t.Errorf("the plan succeeds: %t; the addons are %s and %s", plan.Succeeds(), status.Addons[0].Health, status.Addons[1].Health)
	}
}

func TestTimeoutSaysWhatWasWaitedFor(t *testing.T) {
	e := clustertest.New(t)
	err := bootstrap.Wait(t.Context(), e.Config, []string{"configmap/never"}, bootstrap.WithTimeout(2*time.Second), bootstrap.WithDefaultNamespace(e.Name))
	expectError[*bootstrap.RunError](t, err, "timed out waiting for")
}

func TestWholeAddonIsRemovedOnlyWithAYes(t *testing.T) {
	e := clustertest.New(t)
	up(e, bind(e, config("a", "b", "c")))
	var asked []bootstrap.Deletion
	answer := func(yes bool) bootstrap.Option {
		return bootstrap.WithConfirm(func(_ context.Context, deletions []bootstrap.Deletion) bool {
			asked = deletions
			return yes
		})
	}

	cluster := bind(e, config("a", "b"))
	expectStates(t, up(e, cluster), "a ready, b ready, c left")
	expectStates(t, up(e, cluster, answer(false)), "a ready, b ready, c left")
	if want := (bootstrap.Deletion{Addon: "c", Object: bootstrap.Object{Kind: "ConfigMap", Namespace: e.Name, Name: "c"}}); len(asked) != 1 || asked[0] != want {
		t.Errorf("was asked about %v, want %v", asked, want)
	}
	e.Get(configMap("c"))
	expectStates(t, up(e, cluster, answer(true)), "a ready, b ready, c removed")
	expectStates(t, up(e, bind(e, config("a")), bootstrap.WithYes(), answer(false)), "a ready, b removed")
	e.ExpectGone(configMap("b"), configMap("c"))

	_, err := cluster.Down(t.Context(), answer(false))
	if expectError[*bootstrap.RunError](t, err, "nothing was removed"); !errors.Is(err, bootstrap.ErrDeclined) {
		t.Errorf("%v does not wrap ErrDeclined", err)
	}
	e.Get(configMap("a"))
}

func TestDownTakesTheChosenAddonsAndNeedsNoSources(t *testing.T) {
	e := clustertest.New(t)
	up(e, bind(e, config("a", "b", "c")))
	cluster := bind(e, "name: $N\naddons: {a: {manifests: [gone.yml]}}", bootstrap.WithLazySources())
	_, err := cluster.Up(t.Context())
	expectError[*bootstrap.InputError](t, err, "cannot read gone.yml")

	down := func(want string, options ...bootstrap.Option) {
		t.Helper()
		summary, err := cluster.Down(t.Context(), options...)
		must(t, err)
		expectStates(t, summary, want)
	}
	_, err = cluster.Down(t.Context(), bootstrap.WithOnly())
	expectError[*bootstrap.InputError](t, err, "WithOnly names no addon")
	down("b removed", bootstrap.WithOnly("b"))
	down("a removed", bootstrap.WithSkip("c"))
	e.Get(configMap("c"))
	down("c removed")
	namespace := clustertest.InCluster(clustertest.Namespaces, "$N")
	e.Get(namespace)
	down("a removed, b removed, c removed", bootstrap.WithPurge())
	e.ExpectGone(namespace)
}

func TestApplyWaitsUnlessToldNotTo(t *testing.T) {
	e := clustertest.New(t)
	e.Create(clustertest.Namespace("$N"))
	release := e.Cluster.HoldImage(e.Name)
	manifests := bootstrap.Manifests{
		FS:    filesOf(e, "app/deep/web.yml", clustertest.Deployment("web", "$N"), "overlay/kustomization.yaml", "configMapGenerator: [{name: built, options: {disableNameSuffixHash: true}}]"),
		Paths: []string{"app"}, Recursive: true, Kustomize: "overlay", YAML: []byte(clustertest.ConfigMap("inline", "")),
	}
	web := clustertest.InNamespace(clustertest.Deployments, "web")

	must(t, bootstrap.Apply(t.Context(), e.Config, manifests, bootstrap.WithNamespace(e.Name), bootstrap.WithoutWait()))
	e.Get(configMap("built"))
	e.Get(configMap("inline"))
	e.ExpectField(web, "<nil>", "status", "readyReplicas")

	// The image is released only once Apply has said that it waits for it.
	must(t, bootstrap.Apply(t.Context(), e.Config, manifests, bootstrap.WithNamespace(e.Name), bootstrap.WithEvents(func(event bootstrap.Event) {
		if event.Type == bootstrap.EventWaiting {
			release()
		}
	})))
	e.ExpectField(web, "1", "status", "readyReplicas")
}
