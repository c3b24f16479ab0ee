package project

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
)

// graphOf loads and renders a project, and returns the warnings too.
func graphOf(ctx context.Context, p *Project, use Use) (_ *graph.Graph, warnings []string, _ error) {
	var mu sync.Mutex
	use.Emit = func(e event.Event) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, e.Message)
	}
	r, err := p.Load(ctx, use)
	if err != nil {
		return nil, warnings, err
	}
	g, err := r.Graph(ctx, nil)
	return g, warnings, err
}

// withB is a project of the sound addons a and c, and of b with the given keys.
func withB(keys string) fstest.MapFS {
	return fstest.MapFS{
		"cluster.yml":            file("{addons: {a: {manifests: [a.yml]}, b: {" + keys + "}, c: {manifests: [c.yml]}}}"),
		"a.yml":                  file(configMap("a")),
		"c.yml":                  file(configMap("c")),
		"chart/Chart.yaml":       file("{apiVersion: v2, name: b, version: 1.0.0}"),
		"chart/templates/a.yaml": file(`{{ fail "it needs a host" }}`),
	}
}

func TestAnAddonThatIsNotChosenMayBeBroken(t *testing.T) {
	for _, c := range []struct{ name, keys, problem string }{
		{"a missing file", "manifests: [missing.yml]", "missing.yml"},
		{"a download that can't be had", "manifests: ['http://127.0.0.1/b.yml']", "not in the cache"},
		{"an unset variable", `chart: {path: "${BOOTSTRAP_TEST_UNSET}"}`, "BOOTSTRAP_TEST_UNSET is not set"},
		{"no definition", "", "has no definition"},
		{"a patch that matches nothing", "manifests: [c.yml], patches: [{target: {name: x}, patch: {}}]", "matches no object"},
		{"a target that matches nothing", "manifests: [c.yml], recreate: [{name: x}]", "matches no object"},
		{"a template that fails", "chart: {path: chart}", "it needs a host"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := mustRead(t, withB(c.keys))
			for _, choice := range []Choice{{Only: []string{"a"}}, {Skip: []string{"b", "c"}}} {
				g, warnings, err := graphOf(t.Context(), p, offline(choice))
				expectError(t, err, "")
				if len(g.Addons) != 1 || len(g.Others) != 1 || !slices.Equal(g.Unread, []string{"b"}) {
					t.Errorf("the graph has %d addons, %d others and the unread %q", len(g.Addons), len(g.Others), g.Unread)
				}
				if len(warnings) != 1 || !strings.Contains(warnings[0], "without addon b") || !strings.Contains(warnings[0], c.problem) {
					t.Errorf("the warnings are %q", warnings)
				}
			}
			// The partial loads must not have passed for the whole one.
			for _, choice := range []Choice{{}, {Only: []string{"b"}}} {
				_, _, err := graphOf(t.Context(), p, offline(choice))
				expectError(t, err, c.problem)
			}
		})
	}
}

func TestAClashWithAChosenAddonIsStillAnError(t *testing.T) {
	p := mustRead(t, withB("objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {x: z}}]"))
	_, _, err := graphOf(t.Context(), p, offline(Choice{Only: []string{"a"}}))
	expectError(t, err, "with different content")
}

func TestAnAddonThatWasUnreadIsReadOnceItCanBe(t *testing.T) {
	files := withB("manifests: [b.yml]")
	p := mustRead(t, files)
	_, _, err := graphOf(t.Context(), p, offline(Choice{Only: []string{"a"}}))
	expectError(t, err, "")

	files["b.yml"] = file(configMap("b"))
	delete(files, "a.yml")
	g, _, err := graphOf(t.Context(), p, offline(Choice{}))
	if expectError(t, err, ""); len(g.Addons) != 3 || len(g.Unread) > 0 {
		t.Errorf("the graph has %d addons and the unread %q", len(g.Addons), g.Unread)
	}
}

func TestARepositoryThatHangsDoesNotHoldARunWithoutIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	use := offline(Choice{Only: []string{"a"}})
	use.Cache = &download.Cache{Dir: t.TempDir(), Info: func(string) {}, Warn: func(string) {}}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	text := "addons: {a: {objects: [" + configMap("a") + "]}, b: {chart: {repo: '" + server.URL + "', name: b, version: 1.0.0}}}"
	p, err := Read(ctx, config.Input{Paths: []string{config.Stdin}, Stdin: strings.NewReader(text)}, use.Emit)
	expectError(t, err, "")
	g, warnings, err := graphOf(ctx, p, use)
	if expectError(t, err, ""); !slices.Equal(g.Unread, []string{"b"}) || len(warnings) != 1 || !strings.Contains(warnings[0], "had not arrived") {
		t.Errorf("the unread are %q, and the warnings %q", g.Unread, warnings)
	}
}
