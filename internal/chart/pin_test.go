package chart

import (
	"context"
	"io"
	"strings"
	"testing"

	"example.com/bootstrap/internal/download"
)

func TestStaleSHA256IsAnErrorWithAWarmCache(t *testing.T) {
	old, next := packaged(t, "shop", "1.0.0"), packaged(t, "shop", "2.0.0")
	const index = "entries: {shop: [{version: 1.0.0, urls: [1.tgz]}, {version: 2.0.0, urls: [2.tgz]}, {version: 3.0.0, urls: [1.tgz]}], cart: [{version: 1.0.0, urls: [2.tgz]}]}"
	files := site{
		"/index.yaml": index, "/1.tgz": old, "/2.tgz": next, "/v2/shop/tags/list": `{"tags": ["1.0.0", "2.0.0"]}`,
		"/mirror/index.yaml": index, "/mirror/1.tgz": old, "/fork/index.yaml": index, "/fork/1.tgz": next, "/empty/index.yaml": "entries: {}",
	}
	files.push("1.0.0", old)
	files.push("2.0.0", next)
	files.push("stable", next)
	host := files.serve(t)
	web, registry := "http://"+host, "oci://"+host
	const differs, stale = "error: has sha256", "error: is that of shop 1.0.0"
	for name, c := range map[string]struct {
		at              Location
		offline, online string
	}{
		"nothing changes":    {Location{Repo: web, Name: "shop", Version: "1.0.0"}, "1.0.0", "1.0.0"},
		"version":            {Location{Repo: web, Name: "shop", Version: "2.0.0"}, stale, differs},
		"range":              {Location{Repo: web, Name: "shop", Version: "^2"}, stale, differs},
		"range that fits":    {Location{Repo: web, Name: "shop", Version: "<3"}, "1.0.0", "1.0.0"},
		"name":               {Location{Repo: web, Name: "cart", Version: "1.0.0"}, stale, differs},
		"fork":               {Location{Repo: web + "/fork", Name: "shop", Version: "1.0.0"}, "1.0.0", differs},
		"repository lacks":   {Location{Repo: web + "/empty", Name: "shop", Version: "1.0.0"}, "1.0.0", "error: has no chart"},
		"mirror":             {Location{Repo: web + "/mirror", Name: "shop", Version: "1.0.0"}, "1.0.0", "1.0.0"},
		"mirror is locked":   {Location{Repo: web + "/locked", Name: "shop", Version: "1.0.0"}, "1.0.0", "1.0.0"},
		"locked and version": {Location{Repo: web + "/locked", Name: "shop", Version: "2.0.0"}, stale, "error: 401"},
		"relabelled":         {Location{Repo: web, Name: "shop", Version: "3.0.0"}, stale, "1.0.0"},
		"OCI mirror":         {Location{Repo: registry, Name: "shop", Version: "1.0.0"}, "1.0.0", "1.0.0"},
		"OCI version":        {Location{Repo: registry, Name: "shop", Version: "2.0.0"}, stale, differs},
		"OCI tag":            {Location{Repo: registry + "/shop:2.0.0"}, stale, differs},
		"OCI named tag":      {Location{Repo: registry + "/shop:stable"}, "1.0.0", differs},
		"URL":                {Location{Path: web + "/2.tgz"}, "1.0.0", differs},
	} {
		t.Run(name, func(t *testing.T) {
			cache, _ := newCache(t)
			c.at.SHA256, c.at.PlainHTTP = download.Sum([]byte(old)), true
			expectVersion(t, cache, Location{Repo: web, Name: "shop", Version: "1.0.0", SHA256: c.at.SHA256}, "1.0.0")
			cache.Offline = true
			expectVersion(t, cache, c.at, c.offline)
			cache.Offline = false
			if expectVersion(t, cache, c.at, c.online); c.online == "1.0.0" {
				cache.Offline = true
				expectVersion(t, cache, c.at, c.online)
			}
		})
	}
}

func TestDigestThatContradictsTheVersionIsAnErrorWithAWarmCache(t *testing.T) {
	old, files := packaged(t, "shop", "1.0.0"), site{}
	image := files.push("1.0.0", old)
	files.push("2.0.0", packaged(t, "shop", "2.0.0"))
	at := Location{Repo: "oci://" + files.serve(t) + "/shop@" + digestOf(image), Version: "2.0.0", PlainHTTP: true}

	// An earlier release stored the archive under this name without a check.
	cache, warnings := newCache(t)
	item := download.Item{Name: "chart " + at.Repo + " " + at.Version}
	item.Open = func(context.Context) (io.ReadCloser, int64, error) {
		return io.NopCloser(strings.NewReader(old)), -1, nil
	}
	if _, err := cache.Get(t.Context(), item); err != nil {
		t.Fatal(err)
	}
	expectVersion(t, cache, at, "error: contradicts the version 2.0.0")
	cache.Offline = true
	if expectVersion(t, cache, at, "1.0.0"); len(*warnings) != 1 {
		t.Errorf("offline, got the warnings %q", *warnings)
	}
	at.Version, at.SHA256 = "3.0.0", download.Sum([]byte(old))
	expectVersion(t, cache, at, "error: is that of shop 1.0.0")
}
