package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
)

// writeStrictStack is WriteStack with `strict_readiness`, and with the record in the test's own namespace.
func (e env) writeStrictStack(documents ...string) {
	e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N\nstrict_readiness: true\naddons:\n  "+e.Addon("app", "", documents...))
}

func (e env) setWidgetCondition(name, condition string) {
	e.Patch("operator", ct.InNamespace(ct.Widgets, name), "status: {conditions: ["+condition+"]}", "status")
}

func TestSummaryAndStatusNameWhatIsNotReady(t *testing.T) {
	e := newEnv(t)
	stack := []string{ct.WidgetCRD, ct.Service("edge", "none", "type: LoadBalancer")}
	for i := range 20 {
		stack = append(stack, ct.Widget(fmt.Sprint("w", i), ""))
	}
	e.WriteStack(stack...)
	e.up().expectSuccess("1 not ready", "app has objects that are not ready", "Service $N/edge: it has no external address")
	if app := e.status().Addons[0]; app.Health != event.Healthy || len(app.Notes) != 1 || app.Notes[0].Object.Name != "edge" {
		t.Fatalf("the status is %+v", app)
	}

	e.setWidgetCondition("w1", `{type: Ready, status: "False", reason: NoDisk}`)
	e.setWidgetCondition("w2", `{type: Stalled, status: "True", reason: BadSpec}`)
	e.setWidgetCondition("w3", `{type: Ready, status: "True"}`)
	before := len(e.Proxy.Requests())
	outcome := e.up().expectSuccess("Widget $N/w1: Ready is False: NoDisk", "Widget $N/w2: it is Stalled: BadSpec").summary.Addons[0]
	if outcome.State != event.Ready || len(outcome.NotReady) != 3 {
		t.Fatalf("the outcome is %+v", outcome)
	}
	reads := 0
	for _, r := range e.Proxy.Requests()[before:] {
		if r.Resource == "widgets" && !slices.Contains([]string{"w1", "w2", "w3"}, r.Name) { // Those three were written to.
			reads++
		}
	}
	if reads > 2 {
		t.Errorf("%d requests for the Widgets, want the snapshot's list and one more", reads)
	}
	if app := e.status().Addons[0]; app.Health != event.Unhealthy || len(app.Problems) != 2 {
		t.Fatalf("the status is %+v", app)
	}
}

func TestStrictReadinessAwaitsCustomObjectsAndAddressesWithTheLeastRBAC(t *testing.T) {
	e := newEnv(t)
	withColumn := strings.Replace(ct.CRDVersion("v1", true, ct.SizeField), "served:",
		`additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}], served:`, 1)
	e.Create(ct.CRD("Widget", "widgets", "Namespaced", withColumn), ct.CRD("Gizmo", "gizmos", "Namespaced"))
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule(`"", $N.test`, "services, widgets, gizmos", "get, create, patch, delete")))
	rest := []string{ct.Object("$N.test/v1", "Gizmo", "a", ""), ct.Object("$N.test/v1", "Gizmo", "b", ""), ct.Service("edge", "none", "type: LoadBalancer")}
	e.writeStrictStack(append(rest, ct.Widget("a", "size: 1"))...)
	e.up(noWait).expectNot("not ready")
	if app := e.status().Addons[0]; app.Health != event.Unhealthy || len(app.Problems) != 2 {
		t.Fatalf("the status is %+v", app)
	}

	up := e.startUp().says("Widget $N/a to be ready: it has no status yet", "Service $N/edge to be ready: it has no external address", "NodePort")
	e.Patch("balancer", ct.InNamespace(ct.Services, "edge"), "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", "status")
	e.setWidgetCondition("a", `{type: Stalled, status: "True", reason: BadSpec}`)
	up.says("it is Stalled: BadSpec")
	e.setWidgetCondition("a", `{type: Ready, status: "True", observedGeneration: 1}`)
	up.expectSuccess().expectNot("not ready", "waiting for Gizmo")
	e.expectSettled()

	e.writeStrictStack(append(rest, ct.Widget("a", "size: 2"))...)
	up = e.startUp().says("its Ready condition is about an earlier version")
	e.setWidgetCondition("a", `{type: Ready, status: "True", observedGeneration: 2}`)
	up.expectSuccess()
}

func TestWaitForIgnoresTheStateBeforeOurWrite(t *testing.T) {
	t.Parallel()
	for name, condition := range map[string]string{"a name": "widget.$N.test/a={.status.phase}=Up", "a selector": "widgets.$N.test={.status.phase}=Up -l app=a"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			ref := ct.InNamespace(ct.Widgets, "a")
			e.WriteConfig(e.Addon("other", "", ct.WidgetCRD, ct.Widget("a, labels: {app: a}", "size: 1")))
			e.up()
			e.Patch("operator", ref, "status: {phase: Up, observedGeneration: 1}", "status")

			// The watch starts before the write, and then never delivers.
			e.Hold(func(r testcluster.Request) bool { return r.IsWatch && r.Resource == "widgets" })
			release := e.HoldWrites("widgets")
			e.WriteConfig(e.Addon("other", "", ct.WidgetCRD, ct.Widget("a, labels: {app: a}", "size: 2")),
				e.Addon("app", "wait_for: ['"+condition+"']", ct.ConfigMap("a", "")))
			up := e.startUp().says("this run has yet to write Widget $N/a")
			release()
			up.says("its status is about an earlier version")
			e.Patch("operator", ref, "status: {observedGeneration: 2}", "status")
			up.expectSuccess()
		})
	}
}

func TestWaitForDoesNotAwaitTheWritesThatItHoldsBack(t *testing.T) {
	e := newEnv(t)
	e.CreateAs("kubectl", ct.Namespace("$N"), ct.ConfigMap("a", "a: old"))
	e.WriteConfig(e.Addon("first", "wait_for: [configmap/a]", ct.ConfigMap("b", "")), e.Addon("second", "needs: [first]", ct.ConfigMap("a", "a: new")))
	e.up()
}

func TestKindThatNoCRDCanSupplyFailsAtOnce(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("typo", "", ct.Object("v1", "Configmap", "a", "")), e.Addon("old", "", ct.Object("policy/v1beta1", "PodDisruptionBudget", "a", "")))
	e.startUp().expectFailure("typo", "the nearest is ConfigMap in v1").expectFailure("old", "it has that kind in policy/v1").expectNot("timed out")
}

func TestNodeIsAwaitedUntilItJoins(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NoControllerManager: true})
	e.WriteStack(ct.Object("v1", "Node", "late, labels: {pool: a}", ""))
	up := e.startUp(noWait).says("waiting for Node late to join the cluster")
	e.ExpectWrites("nodes", 0)
	e.CreateAs("kubelet", ct.Object("v1", "Node", "late", ""))
	up.expectSuccess()
	e.ExpectField(ct.InCluster("/v1/nodes", "late"), "a", "metadata", "labels", "pool")
}

func TestWorkloadThatStartsNoPodPasses(t *testing.T) {
	e := newEnv(t)
	const absent = "serviceAccountName: absent"
	job := "template: {spec: " + ct.PodSpec("web", "restartPolicy: Never, "+absent) + "}"
	e.WriteStack(ct.Workload("Deployment", "none", "web", absent, "replicas: 0"), ct.Workload("StatefulSet", "none", "web", absent, "replicas: 0"),
		ct.Workload("Deployment", "paused", "web", "", "paused: true"), ct.Object("batch/v1", "Job", "later", "spec: {suspend: true, "+job+"}"),
		ct.Object("batch/v1", "CronJob", "later", `spec: {suspend: true, schedule: "@daily", jobTemplate: {spec: {`+job+"}}}"))
	e.up().expectSuccess("Deployment $N/paused: it is paused")
}

func TestStatefulSetStuckOnARevertedRevisionNamesThePod(t *testing.T) {
	e := newEnv(t)
	write := func(image string) { e.WriteStack(ct.Workload("StatefulSet", "db", image, "", "")) }
	write("good")
	e.up()
	write(testcluster.ImageMissing)
	e.up(noWait)
	pod := ct.InNamespace(ct.Pods, "db-0")
	e.Eventually("the bad pod", func() bool { return strings.Contains(fmt.Sprint(e.Find(pod)), "ImagePullBackOff") })
	write("good")
	up := e.startUp().says("pod db-0 still has the earlier revision", "kubectl delete pod -n $N db-0")
	e.StartDeleting(pod)
	up.expectSuccess()
}

func TestHooksWaitHoldsPostHooksUntilTheChartIsReady(t *testing.T) {
	e := newEnv(t)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.WriteFile("chart/templates/all.yaml", ct.Deployment("web", "$N"), ct.ConfigMap("a", ""), ct.Job("seed, annotations: {helm.sh/hook: post-install}", "seed", ""))
	e.WriteConfig("app: {namespace: $N, chart: {path: ./chart, hooks_wait: true}}")
	release := e.Cluster.HoldImage(e.Name)
	up := e.startUp(noWait).says("waiting for Deployment $N/web to be ready")
	e.ExpectWrites("jobs", 0)
	release()
	up.expectSuccess("ran as a post-install hook")
}

func TestPolicyThatLacksItsParametersIsRetried(t *testing.T) {
	t.Parallel()
	const admission = "admissionregistration.k8s.io/v1"
	for name, c := range map[string]struct{ kind, want string }{
		"the kind":   {"{apiVersion: $N.test/v1, kind: Absent}", "failed to find resource referenced by paramKind"},
		"the object": {"{apiVersion: v1, kind: ServiceAccount}", "no params found"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Create(ct.Namespace("$N"), ct.Object(admission, "ValidatingAdmissionPolicy", "$N", `spec: {paramKind: `+c.kind+`, validations: [{expression: "true"}], matchConstraints: `+
				`{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}, resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]}}`),
				ct.Object(admission, "ValidatingAdmissionPolicyBinding", "$N", "spec: {policyName: $N, validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Deny}}"))
			probe, tries := e.NewApplier(e.Cluster.Config, "probe"), 0
			e.Eventually("the policy's effect", func() bool { tries++; return probe.Apply(ct.ConfigMap(fmt.Sprint("probe", tries), "")) != nil })

			e.WriteStack(ct.ConfigMap("a", ""))
			up := e.startUp().says("waiting for the server to accept ConfigMap $N/a", c.want)
			e.Delete(ct.InCluster(admission+"/validatingadmissionpolicybindings", "$N"))
			up.expectSuccess()
		})
	}
}

func TestWebhooksOwn500IsRetried(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(append([]string{ct.Webhook("$N", "", "configmaps", e.CABundle())}, ct.WebhookBackend...)...)
	e.up()
	e.Cluster.ServeService(e.Name, "hook", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Code: 500, Message: "cache not synced"}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	e.WriteStack(append([]string{ct.Webhook("$N", "", "configmaps", e.CABundle()), ct.ConfigMap("a", "")}, ct.WebhookBackend...)...)
	up := e.startUp().says("waiting for the server to accept ConfigMap $N/a", "denied the request: cache not synced")
	e.Delete(ct.InCluster(ct.WebhookConfigs, "$N"))
	up.expectSuccess()
}
