package apply

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

func TestFilledSecretValueIsNoDriftAndSurvivesAnUpdate(t *testing.T) {
	e := newEnv(t)
	ref := ct.InNamespace(ct.Secrets, "a")
	e.install(secret("a", `data: {token: "", b: b2xk}`))
	e.Patch("kubectl-edit", ref, "data: {token: c2V0}")
	e.expectResult(e.install(secret("a", `data: {token: "", b: b2xk}`)), event.Unchanged, "")
	e.ExpectWrites("secrets", 1)
	e.install(secret("a", `data: {token: "", b: bmV3}`))
	e.ExpectField(ref, "map[b:bmV3 token:c2V0]", "data")
}

func TestBundleMayBeFilledByAControllerButNotByKubectl(t *testing.T) {
	for manager, want := range map[string]string{"injector": "bmV3", "kubectl-edit": "b2xk"} {
		t.Run(manager, func(t *testing.T) {
			e := newEnv(t)
			ref, document := ct.InCluster(ct.WebhookConfigs, "$N"), ct.Webhook("$N", "$N.test", "widgets", "b2xk")
			e.install(document)
			live := e.Get(ref)
			clientConfigOf(live)["caBundle"] = "bmV3"
			_, err := e.Client(ref).Update(t.Context(), live, metav1.UpdateOptions{FieldManager: manager})
			ct.Must(t, err)
			e.install(document)
			if got := clientConfigOf(e.Get(ref))["caBundle"]; got != want {
				t.Fatalf("the bundle is %s, want %s", got, want)
			}
		})
	}
}

func TestReplicasAreLeftOnlyToAnAutoscaler(t *testing.T) {
	for target, want := range map[string]string{"web": "2", "other": "0"} {
		t.Run("autoscaler of "+target, func(t *testing.T) {
			e := newEnv(t)
			ref, document := ct.InNamespace(ct.Deployments, "web"), ct.Workload("Deployment", "web", "web", "", "replicas: 0")
			e.install(document)
			e.Create(ct.Object("autoscaling/v2", "HorizontalPodAutoscaler", "a",
				"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}}"))
			e.Patch("scaler", ref, "spec: {replicas: 2}")
			e.install(document)
			e.ExpectField(ref, want, "spec", "replicas")
		})
	}
}

func clientConfigOf(configuration *unstructured.Unstructured) map[string]any {
	return manifest.Map(manifest.Maps(configuration.Object, "webhooks")[0], "clientConfig")
}
