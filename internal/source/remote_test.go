package source

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/download"
)

func TestRemoteFileWithNoExtensionGoesThroughTheCache(t *testing.T) {
	server := serve(t, map[string]string{"install": configMap("a"), "team/repo": "<html>"})
	files := Files{FS: mapFS(map[string]string{
		"file/kustomization.yaml":   "resources: ['" + server.URL + "/install']",
		"page/kustomization.yaml":   "resources: ['" + server.URL + "/team/repo']",
		"absent/kustomization.yaml": "resources: ['" + server.URL + "/absent']",
	})}
	cache := newCache(t)
	cache.MustStore = true
	for _, cache.Offline = range []bool{false, true} {
		for dir, want := range map[string]string{"file": "a", "page": "/team/repo is a git repository", "absent": "; or else it is a git repository"} {
			objects, err := files.Kustomize(t.Context(), cache, dir)
			if got := namesOrError(objects, err); !strings.Contains(got, want) || (err == nil) != (dir == "file") {
				t.Errorf("%s, offline %t: got %q, want %q", dir, cache.Offline, got, want)
			}
		}
		server.Close()
	}
}

func TestKustomizationWithAChartNamesTheChartKey(t *testing.T) {
	files := Files{FS: mapFS(map[string]string{
		"base/kustomization.yaml": "helmCharts: [{name: web}]",
		"prod/kustomization.yaml": "resources: [../base]",
		"old/kustomization.yaml":  "helmChartInflationGenerator: [{chartName: web}]",
	})}
	for _, dir := range []string{"base", "prod", "old"} {
		if got := namesOrError(files.Kustomize(t.Context(), &download.Cache{}, dir)); !strings.Contains(got, "give the addon a `chart`") {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}
