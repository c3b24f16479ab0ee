package addon

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// chartRepository serves three versions of the chart web, whose CRD serves v1, then v1 and v2, and then v2.
func chartRepository(t *testing.T) (url string, sums map[string]string) {
	t.Helper()
	site, sums := tree{"index.yaml": "apiVersion: v1\nentries:\n  web:\n"}, map[string]string{}
	for version, served := range map[string]string{"1.9.0": "v1", "1.10.0": "v1, served: true}, {name: v2", "2.0.0": "v2"} {
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		files := tar.NewWriter(zipped)
		if err := errors.Join(files.AddFS(tree{
			"web/Chart.yaml":       "apiVersion: v2\nname: web\nversion: " + version,
			"web/crds/a.yaml":      strings.Replace(crd("Widget"), "name: v1", "name: "+served, 1),
			"web/templates/a.yaml": configMap("{{ .Release.Name }}-{{ .Chart.Version }}"),
		}.fs()), files.Close(), zipped.Close()); err != nil {
			t.Fatal(err)
		}
		site[version+".tgz"], sums[version] = archive.String(), download.Sum(archive.Bytes())
		site["index.yaml"] += fmt.Sprintf("    - {apiVersion: v2, name: web, version: %s, urls: [%[1]s.tgz]}\n", version)
	}
	server := httptest.NewServer(http.FileServerFS(site.fs()))
	t.Cleanup(server.Close)
	return server.URL, sums
}

func TestADefinitionsChartTakesAnotherVersion(t *testing.T) {
	url, sums := chartRepository(t)
	for addons, want := range map[string]string{
		"app: {}":                        "[v7 app-1.9.0 [v1]]",
		"app: {chart: {version: 1.9.0}}": "[v7 app-1.9.0 [v1]]",
		"app: {chart: {release: mine}}":  "[v7 mine-1.9.0 [v1]]",
		"app: {chart: {version: 2.0.0}}": "[2.0.0 app-2.0.0 [v2]]",
		"app: {chart: {version: 2.0.0, sha256: " + sums["2.0.0"] + "}}": "[2.0.0 app-2.0.0 [v2]]",
		"app: {chart: {version: 2.0.0, sha256: " + sums["1.9.0"] + "}}": "sha256",
		"app: {chart: {version: 3.0.0}}":                                "cluster.yml:2: ",

		"app: {}, b: {from: app, chart: {version: 1.10.0}}": "[v7 app-1.9.0 [v1 v2] 1.10.0 b-1.10.0 [v1 v2]]",
		"app: {}, b: {from: app, chart: {version: 2.0.0}}":  "chart 2.0.0 no longer serves its version v1, as chart 1.9.0 does; give both the same `chart.version`",
	} {
		project := withApp(addons, fmt.Sprintf("{version: v7, chart: {repo: '%s', name: web, version: 1.9.0, sha256: %s}}", url, sums["1.9.0"]), nil)
		cache := &download.Cache{Dir: t.TempDir(), Info: func(string) {}, Warn: func(string) {}}
		loaded, loadErr := Loader{Config: project.config(t), Cache: cache, Files: source.Files{FS: project.fs()}}.Load(t.Context(), isEnabled)
		stacks, renderErr := Render(t.Context(), loaded, OfflineContext())
		g, err := graph.Build(stacks, graph.Discovery{}, nil)
		got := fmt.Sprint(errors.Join(loadErr, renderErr, err))
		if got == "<nil>" {
			var facts []any
			for _, a := range g.Addons {
				facts = append(facts, a.Version, a.Objects[1].GetName(), manifest.ServedVersions(a.Objects[0].Object))
			}
			got = fmt.Sprint(facts)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", addons, got, want)
		}
	}
}

func TestOnlyAnotherVersionDropsWhatPinsTheDefinitions(t *testing.T) {
	for _, c := range []struct{ repo, name, version, want string }{
		{"https://a.test:8443", "web", "v1.0.0", "https://a.test:8443 web 1.0.0 sum"},
		{"https://a.test:8443", "web", "2.0.0", "https://a.test:8443 web 2.0.0 "},
		{"oci://a.test:5000", "web:1.0.0", "2.0.0", "oci://a.test:5000 web 2.0.0 "},
		{"oci://a.test:5000/web@sha256:abc", "", "2.0.0", "oci://a.test:5000/web  2.0.0 "},
	} {
		d := &definition.Definition{Sources: config.Sources{Chart: &config.Chart{Repo: c.repo, Name: c.name, Version: "1.0.0", SHA256: "sum"}}}
		got, err := overrideChart(d, &config.Chart{Version: c.version})
		if err != nil || strings.Join([]string{got.Repo, got.Name, got.Version, got.SHA256}, " ") != c.want {
			t.Errorf("got %+v and %v, want %s", got, err, c.want)
		}
	}
}

func TestAVersionWithNoChartToTakeItIsRefused(t *testing.T) {
	for _, c := range []struct{ name, addonYML, want string }{
		{"app", "version: v1", "cluster.yml:2: the definition addons/app has no chart"},
		{"app", "chart: {path: web}", "cluster.yml:2: the definition addons/app names its chart by a path"},
		{"app", "chart: {version: 1.0.0}", "addons/app/addon.yml:1: chart must be {repo: URL"},
		{"apq", "version: v1", `cluster.yml:2: chart must be ` + config.ChartForms + `, as addon "apq" has no definition that names one; did you mean "app"?`},
	} {
		withApp(c.name+": {chart: {version: 2.0.0}}", c.addonYML, oneConfigMap).expect(t, names, "error: "+c.want)
	}
}
