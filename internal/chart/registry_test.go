package chart

import (
	"fmt"
	"strings"
	"testing"
)

func TestOCIChartIsChosenAsHelmChoosesIt(t *testing.T) {
	files := site{}
	images := map[string]string{}
	for tag, version := range map[string]string{
		"1.0.0": "1.0.0", "2.0.0": "2.0.0", "1.5.0_b": "1.5.0+b", "4821937": "0.0.1", "2026.1": "0.0.2", "v3.0.0": "3.0.0", "latest": "2.0.0",
	} {
		images[tag] = files.push(tag, packaged(t, "shop", version))
	}
	files["/v2/shop/tags/list"] = `{"tags": ["1.0.0", "2.0.0", "1.5.0_b", "4821937", "2026.1", "v3.0.0", "latest"]}`
	const indexType = "application/vnd.oci.image.index.v1+json"
	index := func(tag string, children ...string) string {
		text := fmt.Sprintf(`{"mediaType": %q, "manifests": [%s]}`, indexType, strings.Join(children, ","))
		files["/v2/shop/manifests/"+tag], files["/v2/shop/manifests/"+digestOf(text)] = text, text
		return text
	}
	other := fmt.Sprintf(`{"mediaType": %q, "layers": []}`, imageType)
	files["/v2/shop/manifests/"+digestOf(other)] = other
	inner := index("indexed", descriptor(imageType, other), descriptor(imageType, images["1.0.0"]))
	index("nested", descriptor(indexType, inner))
	index("image", descriptor(imageType, other))
	address, first := "oci://"+files.serve(t)+"/shop", "@"+digestOf(images["1.0.0"])
	for _, c := range []struct{ suffix, version, want string }{
		{"", "", "2.0.0"},
		{"", ">=1", "2.0.0"},
		{"", "^1", "1.5.0+b"},
		{"", "^3", "3.0.0"},
		{"", ">4000", "error: no version fits"},
		{"", "4821937", "0.0.1"},
		{"", "latest", "2.0.0"},
		{":1.0.0", "2.0.0", "error: contradicts"},
		{":1.0.0", "^2", "error: contradicts"},
		{":latest", "1.0.0", "error: contradicts"},
		{":1.0.0", "1.0.0", "1.0.0"},
		{":1.0.0", "^1", "1.0.0"},
		{":1.5.0_b", "1.5.0+b", "1.5.0+b"},
		{":1.5.0+b", "", "1.5.0+b"},
		{first, "", "1.0.0"},
		{first, "1.0.0", "1.0.0"},
		{first, "9.0.0", "1.0.0"},
		{first, "2.0.0", "error: contradicts"},
		{":2.0.0" + first, "", "error: contradicts"},
		{":1.0.0" + first, "2.0.0", "error: contradicts"},
		{":latest" + first, "", "1.0.0"},
		{":indexed", "", "1.0.0"},
		{":nested", "", "1.0.0"},
		{"@" + digestOf(inner), "", "1.0.0"},
		{":image", "", "error: not a Helm chart"},
	} {
		t.Run(fmt.Sprintf("%.16s %s", c.suffix, c.version), func(t *testing.T) {
			cache, _ := newCache(t)
			expectVersion(t, cache, Location{Repo: address + c.suffix, Version: c.version, PlainHTTP: true}, c.want)
		})
	}
}
