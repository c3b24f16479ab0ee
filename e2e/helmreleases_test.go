package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/e2e/testcluster/programs"
)

// helmFunc runs one version of Helm in the test's namespace, and expects it to succeed.
type helmFunc func(args ...string) *process

// withEachHelm runs a test with Helm 4 and with Helm 3.
func withEachHelm(t *testing.T, test func(*env, helmFunc)) {
	t.Parallel()
	for name, find := range map[string]func(context.Context) (string, error){"Helm 4": programs.FindHelm, "Helm 3": programs.FindHelm3} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			program, err := find(t.Context())
			must(t, err)
			test(e, func(args ...string) *process {
				t.Helper()
				p := e.prepare(append(args, "--namespace", "$N")...)
				p.cmd.Path = program
				return p.launch().expect(0)
			})
		})
	}
}

var (
	shopSettings = inNamespace(configMaps, "settings")
	shopExtra    = inNamespace(configMaps, "extra")
)

// shop writes a chart whose value `old` adds a field and an object, and a config with top-level keys that installs it as app.
func (e *env) shop(top, keys string, more ...string) {
	e.t.Helper()
	e.chart(keys, append(more,
		configMap("settings", `mode: "{{ .Values.mode }}", size: "{{ .Values.size }}" {{ if .Values.old }}, old: "yes" {{ end }}`),
		"{{ if .Values.old }}\n"+configMap("extra", "")+"\n{{ end }}")...)
	e.write("chart/values.yaml", "{size: small}")
	e.write("chart/templates/NOTES.txt", "The mode is {{ .Values.mode }}.")
	e.write("cluster.yml", "name: $N\n"+top+"\naddons: {app: {namespace: $N, chart: {path: chart}, "+keys+"}}")
}

const asReleases = "helm_releases: true"

// revisions lists Helm's revisions in the test's namespace, as in "app.v1=superseded app.v2=deployed".
func (e *env) revisions() string {
	e.t.Helper()
	list, err := e.typed.CoreV1().Secrets(e.id).List(e.t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	must(e.t, err)
	var found []string
	for _, secret := range list.Items {
		found = append(found, strings.TrimPrefix(secret.Name, "sh.helm.release.v1.")+"="+secret.Labels["status"])
	}
	return strings.Join(found, " ")
}

func (e *env) expectRevisions(want string) {
	e.t.Helper()
	if got := e.revisions(); got != want {
		e.t.Fatalf("Helm's revisions are %q, want %q", got, want)
	}
}

func (e *env) expectData(r ref, want map[string]any) {
	e.t.Helper()
	if diff := cmp.Diff(want, e.get(r).Object["data"]); diff != "" {
		e.t.Fatalf("the data of %v differs:\n%s", r, diff)
	}
}

func (e *env) expectManagers(r ref, want ...string) {
	e.t.Helper()
	var got []string
	for _, entry := range e.get(r).GetManagedFields() {
		got = append(got, strings.ReplaceAll(entry.Manager, e.id, "$N"))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		e.t.Fatalf("the field managers of %v are %q, want %q", r, got, want)
	}
}

func TestHelmWorksOnOurRelease(t *testing.T) {
	withEachHelm(t, func(e *env, helm helmFunc) {
		hooks := []string{configMap("probe, annotations: {helm.sh/hook: test}", ""), configMap("welcome, annotations: {helm.sh/hook: pre-install}", "")}
		e.shop(asReleases, "values: {mode: first}", hooks...)
		e.run("plan").expect(0, "revision 1 of the Helm release app")
		e.up()
		e.shop(asReleases, "values: {mode: second, old: true}, patches: [{target: {name: settings}, patch: {data: {patched: here}}}]", hooks...)
		e.up()
		e.expectSettled()

		helm("list").expect(0, "app", "deployed", "shop-1.2.3")
		helm("status", "app").expect(0, "REVISION: 2", "The mode is second.")
		helm("history", "app").expect(0, "superseded", "Install complete", "Upgrade complete")
		helm("get", "manifest", "app").expect(0, "# Source: shop/templates/all.yaml", "patched: here").expectNot("probe")
		helm("get", "values", "app").expect(0, "mode: second").expectNot("size")
		helm("get", "values", "app", "--all").expect(0, "size: small")
		helm("test", "app")
		e.get(inNamespace(configMaps, "probe"))
		e.expectSettled()

		helm("upgrade", "app", "chart", "--reuse-values", "--set", "size=large,old=false")
		e.expectData(shopSettings, map[string]any{"mode": "second", "size": "large"})
		e.expectGone(shopExtra)
		if owner := e.get(shopSettings).GetAnnotations()["bootstrap/owner"]; owner != "" {
			e.t.Errorf("Helm has the object, but it is still marked as that of %s", owner)
		}
		e.run("status").expect(0, "Helm wrote revision 3 of the Helm release app")
		e.run("up").expect(1, "Helm wrote revision 3", "--adopt")

		// After this the objects look like ours again, and only the release tells.
		helm("rollback", "app", "1")
		e.expectData(shopSettings, map[string]any{"mode": "first", "size": "small"})
		e.run("plan").expect(1, "Helm wrote revision 4")
		e.run("rollback", "app", "-y").expect(1, "Helm wrote revision 4", "--adopt")
		e.up("--adopt")
		e.expectData(shopSettings, map[string]any{"mode": "second", "size": "small", "old": "yes", "patched": "here"})
		e.expectRevisions("app.v1=superseded app.v2=superseded app.v3=superseded app.v4=superseded app.v5=deployed")
		e.expectManagers(shopSettings, "helm")
		e.expectSettled()

		helm("uninstall", "app")
		e.expectGone(shopSettings, shopExtra)
		e.delete(inNamespace(configMaps, "welcome"))
		e.up()
		e.get(inNamespace(configMaps, "welcome"))
		e.expectRevisions("app.v1=deployed")
		e.run("down", "-y").expect(0)
		e.expectGone(shopSettings)
		e.expectRevisions("")
	})
}

func TestReleaseGoesFromHelmToUsAndBackWithNoPodReplaced(t *testing.T) {
	withEachHelm(t, func(e *env, helm helmFunc) {
		web, agent, filled := inNamespace(deployments, "web"), inNamespace(daemonSets, "agent"), inNamespace(secrets, "filled")
		e.shop(asReleases, "values: {mode: same}", deployment("web", "web"), workload("DaemonSet", "agent", "agent", "", ""),
			object("v1", "Secret", `filled, labels: {size: "{{ .Values.size }}"}`, `{{ if .Values.old }} data: {key: dmFsdWU=} {{ end }}`))
		helm("install", "app", "chart", "--create-namespace", "--set", "mode=same,old=true", "--labels", "team=shop")
		// A Deployment's generation also counts the changes of its annotations.
		workloads := func() []any {
			return []any{e.get(web).GetUID(), e.get(web).Object["spec"], e.get(agent).GetUID(), e.get(agent).GetGeneration()}
		}
		before := workloads()

		e.run("up").expect(1, "Helm wrote revision 1")
		e.up("--adopt").expect(0, "now in no release: ConfigMap extra").expectNot("still there")
		e.expectRevisions("app.v1=superseded app.v2=deployed")
		e.expectField(filled, "dmFsdWU=", "data", "key")
		e.expectSettled()
		helm("list", "--selector", "team=shop").expect(0, "deployed")

		helm("upgrade", "app", "chart", "--set", "mode=same,size=large")
		e.expectField(filled, "large", "metadata", "labels", "size")
		e.run("down", "-y").expect(0, "it now belongs to Helm")
		e.expectRevisions("app.v1=superseded app.v2=superseded app.v3=deployed")
		if diff := cmp.Diff(before, workloads()); diff != "" {
			e.t.Errorf("the workloads have changed:\n%s", diff)
		}
	})
}

func TestHelmTakesOverUnderHandover(t *testing.T) {
	withEachHelm(t, func(e *env, helm helmFunc) {
		more := []string{job(`migrate, annotations: {helm.sh/hook: "pre-upgrade, pre-delete"}`, "migrate", ""), configMap("untouched", "")}
		e.shop("", "handover: true, values: {mode: ours, old: true}", more...)
		e.up()
		e.expectSettled()
		uid := e.get(shopSettings).GetUID()

		helm("install", "app", "chart", "--set", "mode=ours,old=true")
		helm("upgrade", "app", "chart", "--set", "mode=helms", "--no-hooks")
		e.expectGone(shopExtra)

		e.shop("", "handover: true, values: {mode: changed, old: true}", more...)
		before := len(e.writes(""))
		e.up().expect(0, "handed over to Helm")
		e.run("down", "-y").expect(0, "it now belongs to Helm")
		e.expectWrites("", before)
		if e.expectData(shopSettings, map[string]any{"mode": "helms", "size": "small"}); e.get(shopSettings).GetUID() != uid {
			e.t.Error("the ConfigMap was made anew")
		}
	})
}

func TestHandoverOfAReleaseNeedsNoAdoption(t *testing.T) {
	e := newEnv(t)
	e.shop(asReleases, "handover: true, values: {mode: first}")
	e.up()
	e.shop(asReleases, "handover: true, values: {mode: second, old: true}")
	e.up().expectNot("handed over")
	e.helm("upgrade", "--install", "app", "chart", "--namespace", "$N", "--set", "mode=helms")
	e.up().expect(0, "handed over to Helm")
	e.expectData(shopSettings, map[string]any{"mode": "helms", "size": "small"})
	e.expectRevisions("app.v1=superseded app.v2=superseded app.v3=deployed")
}

func TestWhatTheReleasedVersionWroteUnderHandoverIsHandedOverCleanly(t *testing.T) {
	e := newEnv(t)
	e.shop("", "handover: true, values: {mode: ours, old: true}, create_only: [{name: once}]", configMap("once", `mode: "{{ .Values.mode }}"`))
	program, err := programs.BuildBootstrap(t.Context(), pastReleases[0].commit)
	must(t, err)
	released := e.prepare("up")
	released.cmd.Path = program
	released.launch().expect(0)
	e.up().expectNot("configured")
	e.expectSettled()
	e.helm("install", "app", "chart", "--namespace", "$N", "--set", "mode=helms")
	e.expectData(shopSettings, map[string]any{"mode": "helms", "size": "small"})
	e.expectField(inNamespace(configMaps, "once"), "helms", "data", "mode")
}

func TestReleaseFollowsTheConfig(t *testing.T) {
	e := newEnv(t)
	password := inNamespace(secrets, "password")
	more := []string{object("v1", "Secret", "password", `stringData: {value: "{{ randAlphaNum 20 }}"}`)}
	install := func(top, mode string) {
		t.Helper()
		e.shop(top, "create_only: [{name: password}], values: {mode: "+mode+"}", more...)
		e.up()
		e.expectSettled()
	}
	install("", "a")
	first := e.get(password).Object["data"].(map[string]any)

	install(asReleases, "a")
	e.expectRevisions("app.v1=deployed")
	for _, r := range []ref{shopSettings, password} {
		e.expectManagers(r, "helm")
		e.expectField(r, "app", "metadata", "annotations", "meta.helm.sh/release-name")
	}
	e.helm("get", "manifest", "app", "--namespace", "$N").expect(0, "value: "+first["value"].(string))

	e.delete(inNamespace(secrets, "sh.helm.release.v1.app.v1"))
	e.run("status").expect(0, "the Helm release app is missing")
	install(asReleases+"\nhistory: 2", "a")
	install(asReleases+"\nhistory: 2", "b")
	install(asReleases+"\nhistory: 2", "c")
	e.expectRevisions("app.v2=superseded app.v3=deployed")
	install(asReleases+"\nhistory: 0", "c")
	e.expectRevisions("app.v3=deployed")

	rename := func(addon, release string) {
		t.Helper()
		e.write("cluster.yml", fmt.Sprintf("{name: $N, %s, addons: {%s: {namespace: $N, chart: {path: chart, release: %s}, create_only: [{name: password}]}}}", asReleases, addon, release))
		e.up()
		e.expectSettled()
		e.expectField(password, release, "metadata", "annotations", "meta.helm.sh/release-name")
	}
	rename("app", "other")
	e.expectRevisions("other.v1=deployed")
	rename("renamed", "other")
	e.expectRevisions("other.v1=deployed")
	rename("app", "app")
	e.expectRevisions("app.v1=deployed")

	install("", "a")
	e.expectRevisions("")
	for _, r := range []ref{shopSettings, password} {
		e.expectManagers(r, "bootstrap/$N")
		if name := e.get(r).GetAnnotations()["meta.helm.sh/release-name"]; name != "" {
			e.t.Errorf("%v is still in the release %s", r, name)
		}
	}
	e.expectData(password, first)

	install(asReleases, "a")
	e.config(e.addon("plain", "", configMap("plain", "")))
	e.run("plan").expect(0, "the Helm release app, with all its revisions")
	e.up()
	e.expectRevisions("app.v1=deployed")
	e.up("-y")
	e.expectRevisions("")
}

func TestReleaseLeavesOutWhatIsNotItsOwn(t *testing.T) {
	e := newEnv(t)
	e.createAs("kubeadm", namespace("$N"), namespace("$N-other"), configMap("shared, namespace: $N", "theirs: kept"))
	e.shop(asReleases, "", configMap("shared", "ours: added"), configMap("twice", ""), object("v1", "Secret", "far, namespace: $N-other", "stringData: {a: hunter2}"))
	e.write("chart/crds/widget.yaml", widgetCRD)
	e.write("cluster.yml", "name: $N\n"+asReleases+"\naddons:\n  app: {namespace: $N, chart: {path: chart}}\n  "+e.addon("plain", "", configMap("twice", "")))
	e.up().expect(0, "its Helm release holds Secret $N-other/far")
	e.expectSettled()
	e.helm("uninstall", "app", "--namespace", "$N")
	e.expectGone(shopSettings)
	for _, r := range []ref{inNamespace(configMaps, "shared"), inNamespace(configMaps, "twice"), theWidgetCRD} {
		e.get(r)
	}
}

func TestRunIsAnInstallOnlyOnceTheReleaseAndItsObjectsAreGone(t *testing.T) {
	e := newEnv(t)
	welcome := inNamespace(configMaps, "welcome")
	e.createAs("kubeadm", namespace("$N"), configMap("shared, namespace: $N", ""))
	e.shop(asReleases, "", configMap("welcome, annotations: {helm.sh/hook: pre-install}", ""), configMap("other", ""),
		configMap("shared", ""), configMap("kept, annotations: {helm.sh/resource-policy: keep}", ""))
	e.up()
	for _, r := range []ref{welcome, inNamespace(configMaps, "other"), inNamespace(secrets, "sh.helm.release.v1.app.v1")} {
		e.delete(r)
	}
	e.up()
	e.expectGone(welcome)
	e.helm("uninstall", "app", "--namespace", "$N", "--keep-history")
	e.up()
	e.get(welcome)
	e.expectRevisions("app.v1=uninstalled app.v2=deployed")
}

func TestObjectsOfAReleaseAreStillOurs(t *testing.T) {
	e := newEnv(t)
	plain, filled := inNamespace(secrets, "plain"), inNamespace(secrets, "filled")
	e.shop(asReleases, "values: {mode: a, old: true}", object("v1", "Secret", "plain", "stringData: {a: value}"), object("v1", "Secret", "filled", ""), claim("data", ""))
	e.up("--no-wait")
	e.patch("kubectl-edit", shopSettings, "data: {mode: edited}")
	e.patch("issuer", filled, "data: {key: dmFsdWU=}")
	e.up("--no-wait").expect(0, "repaired: changed by kubectl-edit")
	e.expectRevisions("app.v1=deployed")

	e.shop(asReleases, "values: {mode: a}")
	e.up()
	e.expectData(shopSettings, map[string]any{"mode": "a", "size": "small"})
	e.expectGone(shopExtra, plain)
	e.helm("uninstall", "app", "--namespace", "$N")
	e.get(filled)
	if e.get(inNamespace(claims, "data")).GetDeletionTimestamp() != nil {
		t.Error("the claim that was kept went with the release")
	}
}

func TestLostRepliesLeaveOneDeployedRevision(t *testing.T) {
	e := newEnv(t)
	var failed sync.Map
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "secrets" && !isBookkeeping(r) {
			if _, again := failed.LoadOrStore(req.Method+req.URL.Path, true); !again {
				next.ServeHTTP(httptest.NewRecorder(), req)
				refuse(w, http.StatusBadGateway, "the reply was lost")
				return
			}
		}
		next.ServeHTTP(w, req)
	})
	for _, mode := range []string{"a", "b", "c"} {
		e.shop(asReleases+"\nhistory: 2", "values: {mode: "+mode+"}")
		e.up().expectNot("warning")
	}
	e.expectRevisions("app.v2=superseded app.v3=deployed")
}

func TestRollbackWritesAHelmRevision(t *testing.T) {
	e := newEnv(t)
	probe := configMap("probe, annotations: {helm.sh/hook: test}", "")
	e.shop("", "values: {mode: before}", probe)
	e.up()
	e.shop(asReleases, "values: {mode: good}", probe)
	e.up()
	e.shop(asReleases, "values: {mode: bad}", probe, service("broken", "broken", "type: Nonsense"))
	e.run("up", "--rollback-on-failure").expect(1)
	e.expectRevisions("app.v1=superseded app.v2=failed app.v3=deployed")
	e.helm("get", "all", "app", "--namespace", "$N").expect(0, "mode: good", "The mode is good.", "name: probe").expectNot("broken")
	e.helm("history", "app", "--namespace", "$N").expect(0, "Rollback to 1")

	e.run("rollback", "app", "--to", "1", "-y").expect(0, "no Helm revision has the chart and values")
	e.helm("get", "manifest", "app", "--namespace", "$N").expect(0, "mode: before")
	e.helm("list", "--namespace", "$N").expect(0, "deployed", "shop-1.2.3")
	e.expectManagers(shopSettings, "helm")
	e.run("status", "--name", "$N").expect(0).expectNot("Helm release")

	e.shop(asReleases, "values: {mode: before}", probe)
	e.up()
	e.helm("get", "values", "app", "--namespace", "$N").expect(0, "mode: before")
	e.run("down", "--name", "$N", "-y").expect(0)
	e.expectRevisions("")
}

func TestRollbackUndoesHelmsChangeAndNoMore(t *testing.T) {
	e := newEnv(t)
	for _, mode := range []string{"first", "second"} {
		e.shop(asReleases, "values: {mode: "+mode+"}")
		e.up()
	}
	e.helm("upgrade", "app", "chart", "--namespace", "$N", "--set", "mode=hotfix")
	e.run("rollback", "app", "-y").expect(1, "--adopt")
	e.run("rollback", "app", "-y", "--adopt").expect(0)
	e.expectField(shopSettings, "second", "data", "mode")
}

func TestRollbackLeavesAHandedOverChartAlone(t *testing.T) {
	e := newEnv(t)
	for _, values := range []string{"mode: first, old: true", "mode: second"} {
		e.shop("", "handover: true, values: {"+values+"}")
		e.up()
	}
	e.delete(shopExtra)
	e.helm("install", "app", "chart", "--namespace", "$N", "--set", "mode=helms")
	e.run("rollback", "app", "-y").expect(0, "handed over to Helm")
	e.expectField(shopSettings, "helms", "data", "mode")
	e.expectGone(shopExtra)
}

func TestReleaseThatCannotBeStoredIsAWarning(t *testing.T) {
	t.Parallel()
	for reason, prepare := range map[string]func(*env){
		"too large": func(e *env) {
			var noise strings.Builder
			for noise.Len() < 1400<<10 {
				noise.WriteString(rand.Text())
			}
			e.write("chart/noise.txt", noise.String())
		},
		"exceeded quota": func(e *env) {
			e.create(namespace("$N"), object("v1", "ResourceQuota", "none, namespace: $N", `spec: {hard: {secrets: "0"}}`))
			e.patch("test", inNamespace("/v1/resourcequotas", "none"), `status: {hard: {secrets: "0"}, used: {secrets: "0"}}`, "status")
			e.eventually("the quota to hold", func() bool { return strings.Contains(e.run("plan").wait().output(), "exceeded quota") })
		},
		"forbidden": func(e *env) {
			e.create(namespace("$N"))
			e.as("$N", role("Role", "$N, namespace: kube-system", rule(`"", coordination.k8s.io`, "secrets, leases", "get, list, create, update, patch, delete")),
				binding("Role", "$N, namespace: kube-system", "$N", "kind: User, name: $N"),
				role("Role", "$N, namespace: $N", rule(`""`, "configmaps", "get, create, patch, delete")),
				binding("Role", "$N, namespace: $N", "$N", "kind: User, name: $N"))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			e := newEnv(t)
			e.shop(asReleases, "values: {mode: a}")
			prepare(e)
			e.up().expect(0, "its Helm release app can't be stored", reason)
			e.expectField(shopSettings, "a", "data", "mode")
			e.expectRevisions("")
			e.run("plan", "--exit-code").expect(0, reason)
			e.run("down", "-y").expect(0)
			e.expectGone(shopSettings)
		})
	}
}

// Each run is killed at one of its writes to the release or to the chart's objects, after the server has accepted it.
// That is the same as a kill just before the next write.
func TestKilledRunsLeaveOneDeployedRevision(t *testing.T) {
	t.Parallel()
	const limited, byHelm = asReleases + "\nhistory: 1", "# Helm installs it."
	for name, story := range map[string]struct {
		before, after string
		args          []string
		want          string
	}{
		"turned on":  {"", limited, []string{"up"}, "app.v1=deployed"},
		"upgrade":    {limited, limited, []string{"up"}, "app.v2=deployed"},
		"adoption":   {byHelm, limited, []string{"up", "--adopt"}, "app.v2=deployed"},
		"turned off": {limited, "", []string{"up"}, ""},
		"down":       {limited, limited, []string{"down", "-y"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for point := 1; ; point++ {
				e := envOn(t, sharedCluster(t))
				once := configMap("once", "")
				e.shop(story.before, "create_only: [{name: once}], values: {mode: a}", once)
				if story.before == byHelm {
					e.helm("install", "app", "chart", "--namespace", "$N", "--create-namespace", "--set", "mode=a")
				} else {
					e.up()
				}
				e.shop(story.after, "create_only: [{name: once}], values: {mode: b}", once)
				counts := func(r testcluster.Request) bool { return r.IsWrite && !isBookkeeping(r) }
				if e.killAtMatch(counts, point, true, story.args...).cmd.ProcessState.ExitCode() != -1 {
					if point < 3 {
						t.Fatalf("the run made only %d writes", point-1)
					}
					return
				}
				if got := e.revisions(); strings.Contains(got, "pending") || (name == "upgrade" && !strings.Contains(got, "deployed")) {
					t.Fatalf("a kill at write %d left %q", point, got)
				}
				e.delete(ref{leases, "kube-system", "bootstrap.$N"}) // The rerun need not sit it out.
				e.run(story.args...).expect(0)
				if e.expectRevisions(story.want); story.args[0] == "down" {
					e.expectGone(shopSettings)
					continue
				}
				manager := map[bool]string{true: "bootstrap/$N", false: "helm"}[story.want == ""]
				e.expectManagers(shopSettings, manager)
				e.expectManagers(inNamespace(configMaps, "once"), manager)
				e.expectField(shopSettings, "b", "data", "mode")
			}
		})
	}
}
