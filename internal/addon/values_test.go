package addon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/source"
)

func TestKeysOfValuesAreReadAsHelmReadsThem(t *testing.T) {
	for _, c := range []struct{ defaults, values, want string }{
		{"at: {x: 0, y: 0}", "{at: {x: 1, y: 2}}", `{"at":{"true":2,"x":1}}`},
		{"", "{list: [{off: y, 0x10: b, 80: c}]}", `{"list":[{"16":"b","80":"c","false":true}]}`},
		{"", `{"y": 1, 'on': 2, !!str no: 3}`, `{"no":3,"on":2,"y":1}`},
		{`at: {"y": 0}`, "{at: {y: 2}}", `{"at":{"y":2}}`},
	} {
		inline := charted("values: "+c.values, configMap("a"))
		inline["web/values.yaml"], inline["web/templates/NOTES.txt"] = c.defaults, "{{ toJson .Values }}"
		var warnings []string
		cache := &download.Cache{Warn: func(text string) { warnings = append(warnings, text) }}
		addons, err := Loader{Config: inline.config(t), Cache: cache, Files: source.Files{FS: inline.fs()}}.Load(t.Context(), isEnabled)
		if err != nil {
			t.Fatal(err)
		}
		stacks, err := Render(t.Context(), addons, OfflineContext())
		if err != nil {
			t.Fatal(err)
		}
		if stacks[0].Message != c.want {
			t.Errorf("%s: got %s, want %s", c.values, stacks[0].Message, c.want)
		}
		if got := strings.Join(warnings, "\n"); strings.Contains(got, "in quotes") != strings.Contains(c.want, "true") {
			t.Errorf("%s: got warnings %q", c.values, got)
		}

		wrapped := defined("", "chart: {path: web}")
		wrapped["addons/app/web/Chart.yaml"], wrapped["addons/app/values.yml.tmpl"] = chartYAML("web"), c.values
		wrapped["addons/app/web/values.yaml"], wrapped["addons/app/web/templates/NOTES.txt"] = c.defaults, "{{ toJson .Values }}"
		wrapped.expect(t, messageOf, c.want)
	}
}

func TestValuesFileAtAURLGoesThroughTheCache(t *testing.T) {
	server := httptest.NewServer(http.FileServerFS(tree{"a.yaml": "{a: 1, b: 1}", "flux.yaml": "spec: {values: {b: 2}}", "broken.yaml": "a: ["}.fs()))
	defer server.Close()
	base := strings.Replace(server.URL, "://", "://reader:hunter2@", 1)
	var warnings []string
	cache := &download.Cache{Dir: t.TempDir(), Info: func(string) {}, Warn: func(text string) { warnings = append(warnings, text) }}
	expect := func(entries, want string) {
		t.Helper()
		project := charted("values_files: ["+strings.ReplaceAll(entries, "BASE", base)+"]", configMap("a"))
		project["web/templates/NOTES.txt"] = "{{ toJson .Values }}"
		addons, err := Loader{Config: project.config(t), Cache: cache, Files: source.Files{FS: project.fs()}}.Load(t.Context(), isEnabled)
		got := fmt.Sprint(err)
		if err == nil {
			stacks, err := Render(t.Context(), addons, OfflineContext())
			if err != nil {
				t.Fatal(err)
			}
			got = stacks[0].Message
		}
		if !strings.Contains(got, want) || strings.Contains(fmt.Sprint(got, warnings), "hunter2") {
			t.Errorf("%s: got %s with warnings %q, want %s and no password", entries, got, warnings, want)
		}
	}
	const both = "'BASE/a.yaml?token=hunter2', {path: 'BASE/flux.yaml', key: spec.values}"
	if expect(both, `{"a":1,"b":2}`); len(warnings) != 2 {
		t.Errorf("got warnings %q, want one for each URL", warnings)
	}
	expect("'BASE/broken.yaml'", "invalid YAML")
	expect("'BASE/absent.yaml'", "404")
	server.Close()
	cache.Offline = true
	expect(both, `{"a":1,"b":2}`)
	expect("'BASE/absent.yaml'", "bootstrap fetch")
}
