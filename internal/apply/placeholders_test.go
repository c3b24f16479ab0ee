package apply

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/event"
)

func TestPlaceholdersOfAManifest(t *testing.T) {
	const hookBundle = `.webhooks[name="a"].clientConfig.caBundle`
	for name, c := range map[string]struct {
		manifest      string
		bundleChanged bool
		want          string
	}{
		"a recorded bundle":  {webhooks("a", "caBundle: Y2E="), false, hookBundle},
		"a changed bundle":   {webhooks("a", "caBundle: Y2E="), true, ""},
		"an injected bundle": {webhooks("a, annotations: {cert-manager.io/inject-ca-from: a/b}", "caBundle: Y2E="), true, hookBundle},
		"an APIService":      {ct.Object("apiregistration.k8s.io/v1", "APIService", "a", "spec: {caBundle: Y2E=}"), false, ".spec.caBundle"},
		"a conversion webhook": {
			ct.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a", "spec: {conversion: {webhook: {clientConfig: {caBundle: Y2E=}}}}"),
			false, ".spec.conversion.webhook.clientConfig.caBundle",
		},
		"a Secret's empty values":   {secret("a", `data: {a: "", b: null, c: b2xk}`), false, ".data.a .data.b"},
		"a ConfigMap's empty value": {configMap("a", `data: {a: ""}`), false, ""},
		"replicas":                  {deployment("replicas: 0"), false, ".spec.replicas"},
		"no replicas":               {deployment(""), false, ""},
	} {
		d := Prepare(parse(t, c.manifest))
		if !c.bundleChanged {
			d.RecordedBundles = d.Bundles
		}
		var paths []string
		for _, p := range placeholdersOf(d, d.Unstructured) {
			paths = append(paths, p.fieldPath().String())
		}
		slices.Sort(paths)
		if got := strings.Join(paths, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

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
			caBundleHolders(live)[0].content["caBundle"] = "bmV3"
			_, err := e.Client(ref).Update(t.Context(), live, metav1.UpdateOptions{FieldManager: manager})
			ct.Must(t, err)
			e.install(document)
			if got := caBundleHolders(e.Get(ref))[0].content["caBundle"]; got != want {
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
