package payload

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/manifest"
)

func parse(t *testing.T, document string) *manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("app.yml", []byte(document))
	ct.Must(t, err)
	return objects[0]
}

func configMap(metadata, rest string) string { return ct.Object("v1", "ConfigMap", metadata, rest) }
func secret(metadata, rest string) string    { return ct.Object("v1", "Secret", metadata, rest) }
func deployment(spec string) string {
	return ct.Object("apps/v1", "Deployment", "a", "spec: {"+spec+"}")
}

func webhooks(metadata, clientConfig string) string {
	return ct.Object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", metadata, "webhooks: [{name: a, clientConfig: {"+clientConfig+"}}]")
}

func TestPrepareGivesWhatIsSentAndLeavesTheManifestAlone(t *testing.T) {
	clusterRole := func(rest string) string { return ct.Object(ct.RBACV1, "ClusterRole", "a", rest) }
	for name, c := range map[string]struct{ manifest, want string }{
		"exported fields": {
			configMap(`a, uid: x, resourceVersion: "7", generation: 2, creationTimestamp: null, managedFields: [], selfLink: /a`, "status: {a: b}"),
			configMap("a", ""),
		},
		"the owner annotation":    {configMap("a, annotations: {bootstrap/owner: other, a: b}", ""), configMap("a, annotations: {a: b}", "")},
		"empty maps":              {configMap("a, labels: {}, annotations: null", "data: {}, binaryData: null"), configMap("a", "")},
		"a template's empty maps": {deployment("strategy: {}, template: {metadata: {labels: {}}}"), deployment("strategy: {}, template: {metadata: {}}")},
		"an empty bundle":         {webhooks("a", `caBundle: ""`), webhooks("a", "")},
		"kubebuilder's bundle":    {webhooks("a", "caBundle: Cg=="), webhooks("a", "")},
		"a real bundle":           {webhooks("a", "caBundle: Y2E="), webhooks("a", "caBundle: Y2E=")},
		"aggregated rules":        {clusterRole("aggregationRule: {}, rules: []"), clusterRole("aggregationRule: {}")},
		"plain rules":             {clusterRole("rules: []"), clusterRole("rules: []")},
		"stringData":              {secret("a", "data: {a: b2xk, b: b2xk}, stringData: {a: new, c: null}"), secret("a", `data: {a: bmV3, b: b2xk, c: ""}`)},
		"a Secret with no values": {secret("a", "data: {}, stringData: {}"), secret("a", "")},
		"malformed data":          {secret("a", "data: text, stringData: {a: new}"), secret("a", "data: text, stringData: {a: new}")},
	} {
		t.Run(name, func(t *testing.T) {
			o := parse(t, c.manifest)
			if got, want := Prepare(o).Object, parse(t, c.want).Object; !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if !reflect.DeepEqual(o.Object, parse(t, c.manifest).Object) {
				t.Errorf("the manifest has become %v", o.Object)
			}
		})
	}
}

// Records in users' clusters hold these hashes, which commit 5e6bb63 computed. With others, every object would look changed.
func TestPrepareKeepsTheReleasedHashes(t *testing.T) {
	for _, c := range []struct{ manifest, hash, bundles string }{
		{
			configMap("a, namespace: web, labels: {}, uid: x", `data: {page: "<b>é & ü</b>"}, binaryData: {}`),
			"0570a85eff7b6bf1d04c1727d696ab3f", "",
		}, {
			secret("a", `data: {old: b2xk}, stringData: {password: hunter2, empty: ""}`),
			"accf23132362dc1384e4347029e974bc", "",
		}, {
			ct.Object("apps/v1", "Deployment", "a",
				"spec: {replicas: 2, template: {metadata: {annotations: {}}, spec: {containers: [{name: main, resources: {limits: {cpu: 0.5}}}]}}}, status: {replicas: 1}"),
			"ee4c12dfe48103730f18268f0933ce4f", "",
		}, {
			ct.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "a",
				"webhooks: [{name: a, clientConfig: {caBundle: Cg==}}, {name: b, clientConfig: {caBundle: Y2E=}}]"),
			"f2c6a1f666992b87f762c12c9ecaed1d", "319f5dca76cc54bd49d264b17001df0d",
		},
	} {
		if d := Prepare(parse(t, c.manifest)); d.Hash != c.hash || d.Bundles != c.bundles {
			t.Errorf("the %s has the hashes %q and %q, want %q and %q", d.GetKind(), d.Hash, d.Bundles, c.hash, c.bundles)
		}
	}
}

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
