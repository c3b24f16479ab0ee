package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

func TestAPIServerStartsLateAndRestartsMidRun(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	// Like kubeadm's administrator, this one has its rights through RBAC, which a starting server has not loaded.
	e.as("admin", binding("ClusterRole", "$N", "cluster-admin", "kind: User, name: admin"))
	release := e.cluster.HoldImage("db")
	e.config(e.addon("app", "needs: [db]", widgetCRD, widget("one", ""), pod("bare", "web", "")), e.addon("db", "", deployment("db", "db")))

	e.cluster.StopAPIServer()
	up := e.start("up").says("waiting for the API server", "connection refused")
	must(t, e.cluster.StartAPIServer(t.Context()))
	up.says("db: waiting for Deployment $N/db to be ready")

	e.cluster.StopAPIServer()
	must(t, e.cluster.StartAPIServer(t.Context()))
	release() // Only a watch that has resumed sees this.
	up.expect(0)
	e.get(inNamespace(widgets, "one"))
}

func TestRetryAfterIsHonoured(t *testing.T) {
	e := newEnv(t)
	var tries atomic.Int32
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "configmaps" && tries.Add(1) == 1 {
			w.Header().Set("Retry-After", "3")
			refuse(w, http.StatusTooManyRequests, "slow down")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.stack(configMap("settings", ""))
	e.up()
	e.expectWrites("configmaps", 2)
	// A slow machine can only lengthen the pause.
	if writes := e.writes("configmaps"); writes[1].Start.Sub(writes[0].Start) < 3*time.Second {
		t.Fatalf("tried again after %s", writes[1].Start.Sub(writes[0].Start))
	}
}

func TestThousandObjectsConvergeWhileThirtyPercentOfRequestsFail(t *testing.T) {
	e := newEnv(t)
	stack := []string{namespace("$N"), widgetCRD, deployment("web", "web")}
	for i := len(stack); i < 1000; i++ {
		if name := fmt.Sprintf("o%d, labels: {ours: all}", i); i%10 == 0 {
			stack = append(stack, widget(name, "size: 1"))
		} else {
			stack = append(stack, configMap(name, "a: b"))
		}
	}
	e.stack(stack...)
	stop := e.proxy.Chaos(1, 0.3)
	e.up().expect(0, "1000 created")
	stop()

	found, faults := 0, 0
	for _, resource := range []string{configMaps, widgets} {
		list, err := e.client(inNamespace(resource, "")).List(t.Context(), metav1.ListOptions{LabelSelector: "ours"})
		must(t, err)
		found += len(list.Items)
	}
	for _, n := range e.proxy.Faults() {
		faults += n
	}
	if requests := len(e.proxy.Requests()); found != 997 || faults*4 < requests {
		t.Fatalf("found %d of 997 objects, after %d faults in %d requests", found, faults, requests)
	}
	e.expectSettled()
}

func TestPermanentErrorsFailWithNoRetryAndSpareOtherAddons(t *testing.T) {
	t.Parallel()
	const deploymentHead = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: bad}\nspec:\n  selector: {matchLabels: {a: b}}\n  template:\n" +
		"    metadata: {labels: {a: b}}\n    spec:\n      containers:\n        - name: main\n          image: web\n"
	for name, c := range map[string]struct {
		manifest string
		says     []string
	}{
		"a misplaced field":      {deploymentHead + "          replicas: 2", []string{"bad.yml:12: Deployment $N/bad", `containers[name="main"].replicas: field not declared`}},
		"an invalid value":       {deploymentHead + "  replicas: -1", []string{"bad.yml:12: Deployment $N/bad", "spec.replicas: Invalid value: -1"}},
		"a value of wrong type":  {deploymentHead + "  replicas: two", []string{"bad.yml:12: Deployment $N/bad", "spec.replicas: expected numeric"}},
		"a malformed quantity":   {deploymentHead + "          resources: {limits: {cpu: lots}}", []string{"Deployment $N/bad", "quantities must match"}},
		"a number out of range":  {deploymentHead + "  replicas: 1.5", []string{"Deployment $N/bad"}},
		"malformed base64":       {object("v1", "Secret", "bad", "data: {a: '!!'}"), []string{"bad.yml:1: Secret $N/bad", "base64"}},
		"a custom unknown field": {widget("bad", "colour: red") + "\n---\n" + widgetCRD, []string{"bad.yml:1: Widget $N/bad", "spec.colour"}},
		"an object too large":    {configMap("bad", "a: "+fmt.Sprintf("x%04000000d", 0)), []string{"bad.yml:1: ConfigMap $N/bad", "split the object"}},
		"a denial by policy":     {pod("bad", "web", "hostPID: true") + "\n---\n" + namespace("$N, labels: {pod-security.kubernetes.io/enforce: baseline}"), []string{"bad.yml:1: Pod $N/bad", "violates PodSecurity"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.write("good.yml", deployment("web", "web"))
			e.config(e.addon("bad", "", c.manifest), "good: {namespace: $N-good, manifests: [good.yml]}", e.addon("later", "needs: [bad]", configMap("later", "")))
			e.run("up", "--debug").expectFailure("bad", c.says...).expect(1, "good: ready", "later: blocked").expectNot("bad: retry")
			sent := 0
			for _, r := range e.writes("") {
				if r.Name == "bad" {
					sent++
				}
			}
			if sent != 1 {
				t.Fatalf("the bad object was sent %d times", sent)
			}
			e.expectGone(inNamespace(configMaps, "later"))
		})
	}
}

func TestMissingPermissionFailsWithNoRetry(t *testing.T) {
	e := newEnv(t)
	e.kubeconfig = e.base().ConfinedKubeconfig(rule(`""`, "configmaps", "get, create, patch"))
	addons := "addons:\n  " + e.addon("allowed", "", configMap("settings", "")) + "\n  " + e.addon("denied", "", service("web", "web", ""))
	e.write("cluster.yml", "name: $N\n"+addons)
	e.run("up").expect(1, "cannot keep the record and the Lease in namespace kube-system", "set state_namespace")

	e.write("cluster.yml", "name: $N\nstate_namespace: $N\n"+addons)
	e.run("up", "--debug").expectFailure("denied", "denied.yml:1: Service $N/web", `cannot get resource "services"`, "grant this user").
		expect(1, "allowed: ready").expectNot("retry:")
}

func TestInterruptStopsCleanlyAndFreesTheLease(t *testing.T) {
	e := newEnv(t)
	release := e.cluster.HoldImage(e.expand("$N-web"))
	e.stack(deployment("web", "$N-web"))
	e.start("up").says("waiting for Deployment").interrupt().expect(130, "app: interrupted").expectNot("failed", "goroutine")
	e.expectField(ref{leases, "kube-system", "bootstrap.$N"}, "", "spec", "holderIdentity")
	release()
	e.up().expect(0, "2 unchanged")
}
