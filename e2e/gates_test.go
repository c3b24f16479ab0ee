package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/bootstrap/e2e/testcluster"
)

func TestNoPodIsSentBeforeTheDefaultServiceAccount(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NoControllerManager: true})
	e.newNaive(e.cluster.Config, "naive").expectDefeat(`serviceaccount "default" not found`, namespace("naive"), pod("bare, namespace: naive", "web", ""))

	e.stack(pod("bare", "web", ""), deployment("web", "web"), configMap("free", ""))
	up := e.start("up").says("waiting for ServiceAccount $N/default", "kube-controller-manager")
	e.expectWrites("configmaps", 1)
	e.expectWrites("pods", 0)
	e.expectWrites("deployments", 0)

	must(t, e.cluster.StartControllerManager(t.Context()))
	up.expect(0)
	e.expectWrites("pods", 1)
	e.expectField(inNamespace(pods, "bare"), "Running", "status", "phase")
}

func TestNamespaceAndServiceAccountFromOutsideAreAwaited(t *testing.T) {
	e := newEnv(t)
	e.stack(pod("bare, namespace: $N-later", "web", "serviceAccountName: robot"))
	up := e.start("up").says("waiting for Namespace $N-later")
	e.create(namespace("$N-later"))
	up.says("waiting for ServiceAccount $N-later/robot")
	e.create(serviceAccount("robot, namespace: $N-later"))
	up.expect(0)
	e.expectWrites("pods", 1)
}

func TestTimeoutBlamesNoCRDThatIsSound(t *testing.T) {
	e := newEnv(t)
	stack := []string{configMap("stuck, namespace: $N-never", "")}
	for i := range 9 {
		stack = append(stack, crd(fmt.Sprint("Kind", i), fmt.Sprint("kind", i, "s"), "Namespaced", crdVersion("v1", true, "")))
	}
	e.config(e.addon("app", "timeout: 20s", stack...))
	e.run("up").expectFailure("app", "timed out waiting for Namespace $N-never").expectNot("timed out waiting for CustomResourceDefinition")
}

func TestTerminatingNamespaceAndCRDAreAwaitedAndMadeAnew(t *testing.T) {
	e := newEnv(t)
	stack := []string{widgetCRD, widget("one", ""), configMap("settings", "a: b")}
	e.stack(stack...)
	e.up()
	oldNamespace, oldCRD := e.get(inCluster(namespaces, "$N")).GetUID(), e.get(theWidgetCRD).GetUID()
	e.create(widget("held, finalizers: [$N.test/hold]", ""))
	e.startDeleting(inCluster(namespaces, "$N"))
	e.startDeleting(theWidgetCRD)
	e.eventually("the namespace to name what holds it", func() bool {
		return strings.Contains(fmt.Sprint(e.find(inCluster(namespaces, "$N")).Object["status"]), e.expand("$N.test/hold"))
	})

	e.config(e.addon("app", "timeout: 10s", stack...))
	e.run("up").expectFailure("app", "Namespace $N to finish terminating", "finalizers kubernetes", "$N.test/hold",
		"widgets.$N.test to finish terminating", "customresourcecleanup.apiextensions.k8s.io")

	e.stack(stack...)
	up := e.start("up").says("to finish terminating")
	e.patch("someone", inNamespace(widgets, "held"), "metadata: {finalizers: null}")
	up.expect(0, "4 created")
	if e.get(inCluster(namespaces, "$N")).GetUID() == oldNamespace || e.get(theWidgetCRD).GetUID() == oldCRD {
		t.Fatal("the old objects are still there")
	}
	e.get(inNamespace(widgets, "one"))
	e.get(inNamespace(configMaps, "settings"))
}

// Each supply is held at the proxy in turn, in an addon of its own, and nothing that depends on it may be sent.
func TestWorkloadWaitsForAllThatItsPodsNeed(t *testing.T) {
	t.Parallel()
	for resource, supply := range map[string]struct{ manifest, use string }{
		"priorityclasses": {object("scheduling.k8s.io/v1", "PriorityClass", "$N", "value: 1"), "priorityClassName: $N"},
		"runtimeclasses":  {object("node.k8s.io/v1", "RuntimeClass", "$N", "handler: runc"), "runtimeClassName: $N"},
		"serviceaccounts": {serviceAccount("robot"), "serviceAccountName: robot"},
		"configmaps":      {configMap("files", ""), "volumes: [{name: v, configMap: {name: files}}]"},
		"rolebindings":    {binding("Role", "read", "read", "kind: ServiceAccount, name: default"), ""},
		"limitranges":     {object("v1", "LimitRange", "limits", "spec: {limits: [{type: Container, default: {cpu: 10m}}]}"), ""},
		"resourcequotas":  {object("v1", "ResourceQuota", "quota", "spec: {hard: {pods: 5}}"), ""},
	} {
		t.Run(resource, func(t *testing.T) {
			e := newEnv(t)
			release := e.holdWrites(resource)
			e.config(e.addon("app", "", pod("bare", "web", supply.use), service("free", "none", "")), e.addon("supply", "", supply.manifest))
			up := e.start("up").says("app: waiting for", "of addon supply")
			e.expectWrites("pods", 0)
			release()
			up.expect(0)
			e.get(inNamespace(pods, "bare"))
		})
	}
}

func TestForbiddenThatTimeCuresIsRetried(t *testing.T) {
	t.Parallel()
	t.Run("classes that someone else brings", func(t *testing.T) {
		e := newEnv(t)
		e.stack(pod("a", "web", "priorityClassName: $N"), pod("b", "web", "runtimeClassName: $N"))
		up := e.start("up").says("no PriorityClass with name $N", `RuntimeClass "$N" not found`)
		e.create(object("scheduling.k8s.io/v1", "PriorityClass", "$N", "value: 1"), object("node.k8s.io/v1", "RuntimeClass", "$N", "handler: runc"))
		up.expect(0)
	})
	t.Run("a claim straight after a quota", func(t *testing.T) {
		e := newEnvWith(t, testcluster.Options{NoControllerManager: true})
		quota := object("v1", "ResourceQuota", "quota", "spec: {hard: {persistentvolumeclaims: 5}}")
		// The quota controller first sets the limits, and only later the usage.
		e.create(namespace("$N"), quota)
		e.patch("controller", inNamespace("/v1/resourcequotas", "quota"), `status: {hard: {persistentvolumeclaims: "5"}}`, "status")
		e.stack(claim("data", ""), quota)
		up := e.start("up", "--no-wait").says("status unknown for quota")
		must(t, e.cluster.StartControllerManager(t.Context()))
		up.expect(0)
		e.expectOrder("patch", "resourcequotas", "persistentvolumeclaims")
	})
}

// confinedUser may manage its own namespace, and nothing else. It holds the least RBAC that docs/record.md states.
func (e *env) confinedUser(rules ...string) {
	e.as("$N-user", namespace("$N"),
		role("Role", "user", append(rules, rule(`""`, "secrets", "list, create, patch, delete"), rule("coordination.k8s.io", "leases", "get, create, update"))...),
		binding("Role", "user", "user", "kind: User, name: $N-user"))
	e.eventually("the user's rights", func() bool {
		e.write("probe.yml", "name: probe\nstate_namespace: $N\naddons: {x: {objects: ["+configMap("x", "")+"]}}")
		return e.run("down", "-y", "-c", "probe.yml").cmd.ProcessState.Success()
	})
}

func TestBindingWaitsForItsRoleAsAUserWhoIsNoAdmin(t *testing.T) {
	e := newEnv(t)
	e.confinedUser(rule("rbac.authorization.k8s.io", "roles, rolebindings", "get, create, patch, delete"), rule("apps", "deployments", "get, create, patch, delete"))
	stack := []string{binding("Role", "read", "read", "kind: ServiceAccount, name: default"), role("Role", "read", rule("apps", "deployments", "get")), deployment("web", "web")}
	config, err := clientcmd.BuildConfigFromFlags("", e.kubeconfig)
	must(t, err)
	e.newNaive(config, "naive").expectDefeat("not found", stack...)

	e.write("cluster.yml", "name: $N\nstate_namespace: $N\naddons:\n  "+e.addon("app", "", stack...))
	e.up("--debug").expectNot("retry:")
	e.get(inNamespace(roleBindings, "read"))
	e.run("plan", "--exit-code").expect(0)
	e.run("down", "-y").expect(0)
	e.expectGone(inNamespace(deployments, "web"), inNamespace(roles, "read"))
}

func TestNeedsWaitsForReadinessEvenUnderNoWait(t *testing.T) {
	e := newEnv(t)
	release := e.cluster.HoldImage(e.expand("$N-db"))
	e.config(e.addon("app", "needs: [db]", configMap("settings", "")), e.addon("db", "", deployment("db", "$N-db")))
	up := e.start("up", "--no-wait").says("app: waiting for addon db to be ready")
	e.expectWrites("configmaps", 0)
	release()
	up.expect(0, "app: applied", "db: ready")
}

func TestObjectThatKeepsFailingStarvesNoOther(t *testing.T) {
	e := newEnv(t)
	var mended atomic.Bool
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "cursed" && !mended.Load() {
			refuse(w, http.StatusServiceUnavailable, "not now")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.stack(configMap("cursed", ""), configMap("plain", ""), widgetCRD, widget("one", ""), pod("bare", "web", ""))
	up := e.start("up").says("waiting for the server to accept ConfigMap $N/cursed: not now", "created Widget $N/one", "created Pod $N/bare")
	mended.Store(true)
	up.expect(0)
	confirmed := 0
	for _, r := range e.writes("configmaps") {
		if r.Name == "plain" {
			confirmed++
		}
	}
	if confirmed != 1 {
		t.Fatalf("a confirmed object was sent %d times", confirmed)
	}
}
