package chart

import (
	"testing"

	"example.com/bootstrap/internal/source"
)

func TestARepositorysChartLoadsBesideAFileSystem(t *testing.T) {
	host := site{"/index.yaml": "entries: {shop: [{version: 1.0.0, urls: [1.tgz]}]}", "/1.tgz": packaged(t, "shop", "1.0.0")}.serve(t)
	cache, _ := newCache(t)
	files := source.Files{FS: mapFS(map[string]string{"cluster.yml": ""})}
	if loaded, err := Load(t.Context(), files, cache, Location{Repo: "http://" + host, Name: "shop", Version: "1.0.0"}); err != nil || loaded.Version != "1.0.0" {
		t.Errorf("got %v and the error %v", loaded, err)
	}
}
