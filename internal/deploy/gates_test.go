package deploy_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func TestNoPodIsSentBeforeTheDefaultServiceAccount(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NoControllerManager: true})
	e.NewApplier(e.Cluster.Config, "naive").ExpectError(`serviceaccount "default" not found`, ct.Namespace("naive"), ct.Pod("bare, namespace: naive", "web", ""))

	e.WriteStack(ct.Pod("bare", "web", ""), ct.Deployment("web", "web"), ct.ConfigMap("free", ""))
	up := e.startUp().says("waiting for ServiceAccount $N/default", "kube-controller-manager")
	e.ExpectWrites("configmaps", 1)
	e.ExpectWrites("pods", 0)
	e.ExpectWrites("deployments", 0)

	ct.Must(t, e.Cluster.StartControllerManager(t.Context()))
	up.expectSuccess()
	e.ExpectWrites("pods", 1)
	e.ExpectField(ct.InNamespace(ct.Pods, "bare"), "Running", "status", "phase")
}

func TestNamespaceAndServiceAccountFromOutsideAreAwaited(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Pod("bare, namespace: $N-later", "web", "serviceAccountName: robot"))
	up := e.startUp().says("waiting for Namespace $N-later")
	e.Create(ct.Namespace("$N-later"))
	up.says("waiting for ServiceAccount $N-later/robot")
	e.Create(ct.ServiceAccount("robot, namespace: $N-later"))
	up.expectSuccess()
	e.ExpectWrites("pods", 1)
}

func TestTimeoutBlamesNoCRDThatIsSound(t *testing.T) {
	e := newEnv(t)
	stack := []string{ct.ConfigMap("stuck, namespace: $N-never", "")}
	for i := range 9 {
		stack = append(stack, ct.CRD(fmt.Sprint("Kind", i), fmt.Sprint("kind", i, "s"), "Namespaced", ct.CRDVersion("v1", true, "")))
	}
	e.WriteConfig(e.Addon("app", "timeout: 20s", stack...))
	e.startUp().expectFailure("app", "timed out waiting for Namespace $N-never").expectNot("timed out waiting for CustomResourceDefinition")
}

func TestTerminatingNamespaceAndCRDAreAwaitedAndMadeAnew(t *testing.T) {
	e := newEnv(t)
	stack := []string{ct.WidgetCRD, ct.Widget("one", ""), ct.ConfigMap("settings", "a: b")}
	e.WriteStack(stack...)
	e.up()
	oldNamespace, oldCRD := e.Get(ct.InCluster(ct.Namespaces, "$N")).GetUID(), e.Get(ct.TheWidgetCRD).GetUID()
	e.Create(ct.Widget("held, finalizers: [$N.test/hold]", ""))
	e.StartDeleting(ct.InCluster(ct.Namespaces, "$N"))
	e.StartDeleting(ct.TheWidgetCRD)
	e.Eventually("the namespace to name what holds it", func() bool {
		return strings.Contains(fmt.Sprint(e.Find(ct.InCluster(ct.Namespaces, "$N")).Object["status"]), e.Expand("$N.test/hold"))
	})

	e.WriteConfig(e.Addon("app", "timeout: 10s", stack...))
	e.startUp().expectFailure("app", "Namespace $N to finish terminating", "finalizers kubernetes", "$N.test/hold",
		"widgets.$N.test to finish terminating", "customresourcecleanup.apiextensions.k8s.io")

	e.WriteStack(stack...)
	up := e.startUp().says("to finish terminating")
	e.Patch("someone", ct.InNamespace(ct.Widgets, "held"), "metadata: {finalizers: null}")
	up.expectSuccess("4 created")
	if e.Get(ct.InCluster(ct.Namespaces, "$N")).GetUID() == oldNamespace || e.Get(ct.TheWidgetCRD).GetUID() == oldCRD {
		t.Fatal("the old objects are still there")
	}
	e.Get(ct.InNamespace(ct.Widgets, "one"))
	e.Get(ct.InNamespace(ct.ConfigMaps, "settings"))
}

// Each supply is held at the proxy in turn, in an addon of its own, and nothing that depends on it may be sent.
func TestWorkloadWaitsForAllThatItsPodsNeed(t *testing.T) {
	t.Parallel()
	for resource, supply := range map[string]struct{ manifest, use string }{
		"priorityclasses": {ct.Object("scheduling.k8s.io/v1", "PriorityClass", "$N", "value: 1"), "priorityClassName: $N"},
		"runtimeclasses":  {ct.Object("node.k8s.io/v1", "RuntimeClass", "$N", "handler: runc"), "runtimeClassName: $N"},
		"serviceaccounts": {ct.ServiceAccount("robot"), "serviceAccountName: robot"},
		"configmaps":      {ct.ConfigMap("files", ""), "volumes: [{name: v, configMap: {name: files}}]"},
		"rolebindings":    {ct.Binding("Role", "read", "read", "kind: ServiceAccount, name: default"), ""},
		"limitranges":     {ct.Object("v1", "LimitRange", "limits", "spec: {limits: [{type: Container, default: {cpu: 10m}}]}"), ""},
		"resourcequotas":  {ct.Object("v1", "ResourceQuota", "quota", "spec: {hard: {pods: 5}}"), ""},
	} {
		t.Run(resource, func(t *testing.T) {
			e := newEnv(t)
			release := e.HoldWrites(resource)
			e.WriteConfig(e.Addon("app", "", ct.Pod("bare", "web", supply.use), ct.Service("free", "none", "")), e.Addon("supply", "", supply.manifest))
			up := e.startUp().says("app: waiting for", "of addon supply")
			e.ExpectWrites("pods", 0)
			release()
			up.expectSuccess()
			e.Get(ct.InNamespace(ct.Pods, "bare"))
		})
	}
}

func TestForbiddenThatTimeCuresIsRetried(t *testing.T) {
	t.Parallel()
	t.Run("classes that someone else brings", func(t *testing.T) {
		e := newEnv(t)
		e.WriteStack(ct.Pod("a", "web", "priorityClassName: $N"), ct.Pod("b", "web", "runtimeClassName: $N"))
		up := e.startUp().says("no PriorityClass with name $N", `RuntimeClass "$N" not found`)
		e.Create(ct.Object("scheduling.k8s.io/v1", "PriorityClass", "$N", "value: 1"), ct.Object("node.k8s.io/v1", "RuntimeClass", "$N", "handler: runc"))
		up.expectSuccess()
	})
	t.Run("a claim straight after a quota", func(t *testing.T) {
		e := newEnvWith(t, testcluster.Options{NoControllerManager: true})
		quota := ct.Object("v1", "ResourceQuota", "quota", "spec: {hard: {persistentvolumeclaims: 5}}")
		// The quota controller first sets the limits, and only later the usage.
		e.Create(ct.Namespace("$N"), quota)
		e.Patch("controller", ct.InNamespace("/v1/resourcequotas", "quota"), `status: {hard: {persistentvolumeclaims: "5"}}`, "status")
		e.WriteStack(ct.Claim("data", ""), quota)
		up := e.startUp(noWait).says("status unknown for quota")
		ct.Must(t, e.Cluster.StartControllerManager(t.Context()))
		up.expectSuccess()
		e.ExpectOrder("patch", "resourcequotas", "persistentvolumeclaims")
	})
}

func TestBindingWaitsForItsRoleAsAUserWhoIsNoAdmin(t *testing.T) {
	e := newEnv(t)
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule("rbac.authorization.k8s.io", "roles, rolebindings", "get, create, patch, delete"),
		ct.Rule("apps", "deployments", "get, create, patch, delete")))
	stack := []string{ct.Binding("Role", "read", "read", "kind: ServiceAccount, name: default"), ct.Role("Role", "read", ct.Rule("apps", "deployments", "get")), ct.Deployment("web", "web")}
	e.NewApplier(e.Config, "naive").ExpectError("not found", stack...)

	e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N\naddons:\n  "+e.Addon("app", "", stack...))
	e.up(debug).expectNot("retry:")
	e.Get(ct.InNamespace(ct.RoleBindings, "read"))
	e.expectEmptyPlan()
	e.down()
	e.ExpectGone(ct.InNamespace(ct.Deployments, "web"), ct.InNamespace(ct.Roles, "read"))
}

func TestObjectThatKeepsFailingStarvesNoOther(t *testing.T) {
	e := newEnv(t)
	var mended atomic.Bool
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "cursed" && !mended.Load() {
			ct.Refuse(w, http.StatusServiceUnavailable, "not now")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.WriteStack(ct.ConfigMap("cursed", ""), ct.ConfigMap("plain", ""), ct.WidgetCRD, ct.Widget("one", ""), ct.Pod("bare", "web", ""))
	up := e.startUp().says("waiting for the server to accept ConfigMap $N/cursed: not now", "created Widget $N/one", "created Pod $N/bare")
	mended.Store(true)
	up.expectSuccess()
	confirmed := 0
	for _, r := range e.Writes("configmaps") {
		if r.Name == "plain" {
			confirmed++
		}
	}
	if confirmed != 1 {
		t.Fatalf("a confirmed object was sent %d times", confirmed)
	}
}
