package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

const shop = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, labels: {tier: web}}, spec: {template: {spec: {containers: [
  {name: main, image: nginx, env: [{name: A, value: a}]}, {name: side, image: "quay.io/team/side:1"}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, annotations: {optional: "true"}}, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: shop, namespace: other}, stringData: {password: hunter2}}
---
{apiVersion: x.test/v1, kind: Widget, metadata: {name: one}, spec: {list: [{name: a}], keep: 1, drop: 2}}
`

// tailored renders the addon shop with further keys, as compact JSON.
func tailored(t *testing.T, keys string, status int, texts ...string) string {
	t.Helper()
	inFolder(t, map[string]string{
		"cluster.yml": "addons:\n  shop: {manifests: [shop.yml], " + keys + "}", "shop.yml": strings.Replace(shop, "\n", "# shop\n", 1),
		"patch.yml": "{kind: ConfigMap, metadata: {name: shop}, data: {from: file}}",
	})
	var document any
	_ = json.Unmarshal([]byte(expect(t, "render -o json", status, texts...)), &document) // The callers compare it.
	compact, _ := json.Marshal(document)
	return string(compact)
}

func TestPatches(t *testing.T) {
	for patch, want := range map[string]string{
		`{target: {labelSelector: tier=web}, patch: {spec: {template: {spec: {containers: [{name: main, env: [{name: B, value: b}]}]}}}}}`: `"env":[{"name":"B","value":"b"},{"name":"A","value":"a"}],"image":"nginx","name":"main"},{"image":"quay.io`,
		`{target: {kind: Deployment}, patch: {spec: {template: {spec: {containers: [{name: main, $patch: delete}]}}}}}`:                    `"containers":[{"image":"quay.io/team/side:1","name":"side"}]`,
		`{target: {group: x.test, version: v1}, patch: {metadata: {name: ignored}, spec: {list: [{name: b}], drop: null}}}`:                `"name":"one","namespace":"default"},"spec":{"keep":1,"list":[{"name":"b"}]}`,
		`{target: {kind: Widget, namespace: default}, patch: [{op: add, path: /spec/list/-, value: 9007199254}]}`:                          `"list":[{"name":"a"},9007199254]`,
		`{target: {kind: Widget}, patch: "- {op: replace, path: /metadata/name, value: renamed}"}`:                                         `"name":"renamed"`,
		`{path: patch.yml}, {target: {annotationSelector: optional}, patch: [{op: copy, from: /data/from, path: /data/then}]}`:             `"data":{"a":"b","from":"file","then":"file"}`,
	} {
		if got := tailored(t, "patches: ["+patch+"]", 0); !strings.Contains(got, want) {
			t.Errorf("%s gave\n%s\nwhich lacks %s", patch, got, want)
		}
	}
	if got := tailored(t, "patches: [{target: {kind: Secret}, patch: {$patch: delete}}]", 0); strings.Contains(got, "Secret") || !strings.Contains(got, "Widget") {
		t.Errorf("a deletion left %s", got)
	}
}

func TestBadPatchesAndTargets(t *testing.T) {
	for keys, want := range map[string]string{
		`patches: [{target: {kind: Pod}, patch: {a: b}}]`: `cluster.yml:2: this target of patches matches no object of addon "shop"`,
		`include: [{kind: Secret}, {name: sho}]`:          "this target of include matches no object",
		`exclude: [{kind: Secret, namespace: default}]`:   "this target of exclude matches no object",
		`exclude: [{}]`:                           `addon "shop" has no object`,
		`patches: [{patch: {a: b}}]`:              "needs a `target`",
		`patches: [{target: {}}]`:                 "needs either `patch` or `path`",
		`patches: [{target: {}, patch: 3}]`:       "a patch is a mapping to merge, or a list",
		`patches: [{target: {}, path: absent}]`:   "cannot read absent",
		`image_repository: "https://mirror.test"`: "must be a registry's host",
		`values: {a: b}`:                          "has values, but no chart",
		`patches: [{target: {kind: Secret}, patch: [{op: remove, path: /absent}]}]`:                                            "cluster.yml:2: cannot patch Secret other/shop",
		`patches: [{target: {kind: Secret}, patch: [{op: remove, path: /kind}]}]`:                                              "has no kind",
		`patches: [{target: {kind: Deployment}, patch: {spec: {template: {spec: {containers: [{args: [hunter2]}]}}}}}]`:        "merge key: name",
		`patches: [{target: {kind: Deployment}, patch: {spec: {template: {spec: {containers: [{name: [a]}, {name: [a]}]}}}}}]`: "cannot patch Deployment shop",
	} {
		if got := tailored(t, keys, 2, want); strings.Contains(got, "hunter2") {
			t.Errorf("%s printed a secret: %s", keys, got)
		}
	}
}

func TestIncludeAndExcludeSpareInlineObjects(t *testing.T) {
	got := tailored(t, "include: [{name: shop}], exclude: [{kind: Secret|ConfigMap}], objects: ["+strings.TrimSpace(configMap("shop"))+"]", 0)
	if strings.Count(got, `"apiVersion"`) != 3 || !strings.Contains(got, "Deployment") || !strings.Contains(got, "ConfigMap") || strings.Contains(got, "optional") {
		t.Errorf("got %s", got)
	}
}

func TestImagesAreFoundAndMoved(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	files := map[string]string{"app.yml": `
apiVersion: batch/v1
kind: CronJob
metadata: {name: a, annotations: {image: "not.test/an/image:1"}}
spec: {jobTemplate: {spec: {template: {spec: {
  initContainers: [{name: init, image: busybox}],
  volumes: [{name: v, image: {reference: "localhost:5000/data"}}],
  containers: [{name: main, image: "registry.k8s.io/main:1` + digest + `",
    args: [--solver-image=team/solver:2, --reloader=quay.io/team/reloader:3, --helper-image, "helper:4",
      --listen=0.0.0.0:80, --url=https://a.test/b:1, --peer, "db:5432", --class=k8s.io/ingress-nginx, --image-pull-policy=Always, "--taint=a.test/role:NoSchedule"],
    env: [{name: RELATED_IMAGE_DB, value: "postgres:5"}, {name: HOST, value: "redis:6379"}]}]}}}}}
---
{apiVersion: x.test/v1, kind: Database, metadata: {name: a}, spec: {imageName: "ghcr.io/team/db:6", machine: {image: ubuntu}, containers: [{name: no-image}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {pod.yaml: "containers:\n- image: \"alpine:7\"\n  name: a\n"}}
`}
	for repository, want := range map[string]string{
		"": "alpine:7 busybox ghcr.io/team/db:6 helper:4 localhost:5000/data postgres:5 quay.io/team/reloader:3 registry.k8s.io/main:1" + digest + " team/solver:2",
		"mirror.test/k8s": "M/data M/library/alpine:7 M/library/busybox M/library/helper:4 M/library/postgres:5 M/main:1" + digest +
			" M/team/db:6 M/team/reloader:3 M/team/solver:2",
	} {
		files["cluster.yml"] = "image_repository: '" + repository + "'\naddons: {app: {manifests: [app.yml]}}"
		inFolder(t, files)
		if got := strings.Join(strings.Fields(expect(t, "images", 0)), " "); got != strings.ReplaceAll(want, "M/", repository+"/") {
			t.Errorf("with %q:\n got %s\nwant %s", repository, got, want)
		}
		expect(t, "render", 0, "db:5432", "redis:6379", "--class=k8s.io/ingress-nginx", "image: ubuntu", "image: not.test/an/image:1")
	}
}

func TestEveryImageOfTheBuiltInAddonsMoves(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": "image_repository: mirror.test\nnetwork: {provider: flannel}\n" +
		"addons: {cert-manager: {}, prometheus: {image_repository: own.test}, local-path-storage: {}, metrics-server: {}, traefik: {}}"})
	rendered := expect(t, "render -o json", 0, "=mirror.test/jetstack/cert-manager-acmesolver", "=own.test/prometheus-operator/prometheus-config-reloader", "mirror.test/library/busybox")
	for _, registry := range []string{"quay.io/", "ghcr.io/", "docker.io/", "registry.k8s.io/"} {
		if i := strings.Index(rendered, registry); i >= 0 {
			t.Errorf("still there: %s", rendered[i:i+60])
		}
	}
}

func TestControlCharactersInAnOptionSurvive(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": `addons: {traefik: {extra_args: ["--x=a\u007f\u0085\u2028b"]}}`, "tabs.yml": "addons:\n\ta: {}"})
	expect(t, "render -o json", 0, `"--x=a\u007f\u0085\u2028b"`)
	expect(t, "render -c tabs.yml", 2, "tabs.yml:2", "not tabs")
}
