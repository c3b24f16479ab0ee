package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"example.com/bootstrap/internal/download"
)

const chartFile = "{apiVersion: v2, name: shop, version: 1.0.0}"

func archiveOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var data bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(zipped)
	var problems []error
	for name, text := range files {
		problems = append(problems, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
		_, err := archive.Write([]byte(text))
		problems = append(problems, err)
	}
	if err := errors.Join(append(problems, archive.Close(), zipped.Close())...); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestFetchedCacheIsEnoughOffline(t *testing.T) {
	served := map[string]string{"/pinned.yaml": configMap("pinned"), "/loose.yaml": configMap("loose"), "/base.yaml": configMap("base"), "/note.txt": "noted", "/schema.json": `{"type": "integer"}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, served[r.URL.Path]) }))
	defer server.Close()
	served["/shop.tgz"] = archiveOf(t, map[string]string{
		"shop/Chart.yaml": chartFile, "shop/templates/a.yaml": configMap("charted"),
		"shop/values.schema.json": `{"properties": {"replicas": {"$ref": "` + server.URL + `/schema.json"}}}`,
	})
	inFolder(t, map[string]string{
		"cluster.yml": fmt.Sprintf("addons: {app: {kustomize: overlay, chart: {path: '%s/shop.tgz'}, manifests: ['%[1]s/loose.yaml', {url: '%[1]s/pinned.yaml', sha256: '%s'}]}}",
			server.URL, download.Sum([]byte(configMap("pinned")))),
		"overlay/kustomization.yaml": "namePrefix: our-\nresources: ['" + server.URL + "/base.yaml']\n" +
			"configMapGenerator: [{name: made, files: ['" + server.URL + "/note.txt', 'other=" + server.URL + "/note.txt']}]",
		"ssh.yml": "addons: {app: {kustomize: ssh}}", "ssh/kustomization.yaml": "resources: ['deploy@127.0.0.1:org/repo']",
		"git.yml": "addons: {app: {kustomize: git}}", "git/kustomization.yaml": "resources: ['" + server.URL + "/repo.git//dir?ref=v1']",
	})
	t.Setenv("BOOTSTRAP_CACHE_DIR", "cache")
	expect(t, "render --offline", 2, "loose.yaml is not in the cache", "pinned.yaml is not in the cache", "base.yaml is not in the cache", "shop.tgz is not in the cache")
	expect(t, "fetch", 0, "files: 7", "loose.yaml is not pinned", download.Sum([]byte(configMap("loose"))))
	server.Close()
	expect(t, "render --offline", 0, "name: pinned", "name: loose", "name: our-base", "name: charted", "note.txt: noted", "other: noted")
	expect(t, "render --offline -c ssh.yml", 2, "is a git repository")
	expect(t, "fetch -c git.yml", 2, "is a git repository, which can't be cached")
}

func TestUnsoundArchivesAreRefused(t *testing.T) {
	nested := archiveOf(t, map[string]string{"shop/Chart.yaml": chartFile})
	for range 21 {
		nested = archiveOf(t, map[string]string{"shop/Chart.yaml": chartFile, "shop/charts/inner.tgz": nested})
	}
	large := archiveOf(t, map[string]string{"shop/Chart.yaml": chartFile, "shop/padding": strings.Repeat("0", 4<<20)})
	bomb := map[string]string{"shop/Chart.yaml": chartFile}
	for i := range 26 {
		bomb[fmt.Sprintf("shop/charts/%d.tgz", i)] = large
	}
	for want, archive := range map[string]string{
		"references parent directory": archiveOf(t, map[string]string{"shop/Chart.yaml": chartFile, "shop/../../escaped": "x"}),
		"absolute paths":              archiveOf(t, map[string]string{"shop/Chart.yaml": chartFile, "shop//escaped": "x"}),
		"deeper than the limit of 20": nested,
		"limit of 100 MiB":            archiveOf(t, bomb),
		"not a sound archive":         "<html>",
		"lacks its subchart db":       archiveOf(t, map[string]string{"shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}"}),
	} {
		inFolder(t, map[string]string{"deep/cluster.yml": "addons: {app: {chart: {path: shop.tgz}}}", "deep/shop.tgz": archive})
		expect(t, "render -c deep/cluster.yml", 2, "deep/cluster.yml:1", want)
		if entries, err := os.ReadDir("."); err != nil || len(entries) != 1 {
			t.Errorf("the archive wrote %v, %v", entries, err)
		}
	}
}

func TestValuesAreCheckedBeforeAClusterIsLookedFor(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": `addons:
  app:
    chart: {path: chart}
    values:
      replicas: many
      db:
        password: hunter2
  files:
    chart: {path: chart}
    values_files: [absent.yaml, broken.yaml, sealed.yaml, list.yaml, {path: flux.yaml, key: spec.values}]
  loop: {chart: {path: loop}}
`,
		"chart/Chart.yaml": chartFile, "chart/values.schema.json": `{"properties": {"replicas": {"type": "integer"}}}`,
		"chart/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "chart/charts/db/values.schema.json": `{"properties": {"password": {"pattern": "^.{12}"}}}`,
		"loop/Chart.yaml": "{apiVersion: v2, name: loop, version: 1.0.0, dependencies: [{name: loop, version: 1.0.0, repository: 'file://.'}]}",
		"broken.yaml":     "a: b\nc: [hunter2\nd: e", "sealed.yaml": "sops: {mac: x}", "list.yaml": "[hunter2]", "flux.yaml": "spec: {}",
	})
	out := expect(t, "up -o json", 2, "cluster.yml:5: values.replicas: must be of type integer", "cluster.yml:7: values.db.password: must match",
		"cluster.yml:10: cannot read absent.yaml", "broken.yaml:2: invalid YAML", "sealed.yaml is still encrypted", "list.yaml must be a mapping",
		"flux.yaml must have one mapping under spec.values", "cluster.yml:11: subchart loop of loop: subcharts nest deeper")
	if strings.Contains(out, "hunter2") {
		t.Errorf("a value was printed: %s", out)
	}
}

func TestDefinitionWrapsAChart(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml":                        "addon_paths: [addons]\naddons: {shop: {size: large, values: {color: red}}}",
		"addons/shop/addon.yml":              "chart: {path: chart}\noptions: {properties: {size: {type: string}}}",
		"addons/shop/values.yml.tmpl":        "size: {{ toJson .Options.size }}\ncolor: blue",
		"addons/shop/patches.yml.tmpl":       "- target: {kind: ConfigMap}\n  patch: {data: {addon: {{ toJson .Name }} }}",
		"addons/shop/chart/Chart.yaml":       chartFile,
		"addons/shop/chart/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values }} }",
	})
	expect(t, "render", 0, "addon: shop\n  color: red\n  size: large")
}
