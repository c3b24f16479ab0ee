package chart

import (
	"strings"
	"testing"
)

func TestIndexIsReadAsHelmReadsIt(t *testing.T) {
	first, second := packaged(t, "shop", "1.0.0"), packaged(t, "shop", "2.0.0")
	for name, c := range map[string]struct{ index, warning string }{
		"JSON with a surrogate pair": {index: `{"entries": {"shop": [{"description": "\ud83d\ude80 a\/b", "version": "1.0.0", "urls": ["1.tgz"]}]}}`},
		"a version listed twice":     {index: "entries: {shop: [{version: 1.0.0, urls: [1.tgz]}, {version: 1.0.0, urls: [2.tgz]}]}"},
		"an empty entry":             {index: "entries: {shop: [null, {version: 1.0.0, urls: [1.tgz]}]}"},
		"an OCI address with no tag": {index: "entries: {shop: [{version: 1.0.0, urls: ['oci://HOST/shop']}]}"},
		"the right digest":           {index: "entries: {shop: [{version: 1.0.0, urls: [1.tgz], digest: '" + digestOf(first) + "'}]}"},
		"another digest":             {"entries: {shop: [{version: 1.0.0, urls: [1.tgz], digest: '" + digestOf(second) + "'}]}", "index gives the digest"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := site{"/v2/shop/tags/list": `{"tags": ["1.0.0", "2.0.0"]}`}
			registry.push("1.0.0", first)
			registry.push("2.0.0", second)
			files := site{"/index.yaml": strings.ReplaceAll(c.index, "HOST", registry.serve(t)), "/1.tgz": first, "/2.tgz": second}
			cache, warnings := newCache(t)
			expectVersion(t, cache, Location{Repo: "http://" + files.serve(t), Name: "shop", Version: "1.0.0", PlainHTTP: true}, "1.0.0")
			if got := strings.Join(*warnings, "\n"); !strings.Contains(got, c.warning) || (c.warning == "" && got != "") {
				t.Errorf("got warnings %q, want %q", got, c.warning)
			}
		})
	}
}
