package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/source"
)

const oneAddon = "addons: {app: {manifests: [app.yml]}}"

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
}

func offline(choice Choice) Use {
	return Use{Cache: &download.Cache{Offline: true}, Choice: choice, Emit: func(event.Event) {}, Secrets: &redact.Redactor{}}
}

func mustRead(t *testing.T, files fstest.MapFS) *Project {
	t.Helper()
	p, err := Read(t.Context(), config.Input{Files: source.Files{FS: files}, Paths: []string{"cluster.yml"}}, func(e event.Event) { t.Errorf("Read emitted %+v", e) })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// expectError checks that err has the text, or for "" that it is nil.
func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || !strings.Contains(fmt.Sprint(err), text) {
		t.Fatalf("the error is %v, want %q", err, text)
	}
}

func expectInputError(t *testing.T, err error, text string) {
	t.Helper()
	expectError(t, err, text)
	if _, isInput := errors.AsType[*failure.InputError](err); !isInput {
		t.Fatalf("%v is not marked as an error of the input", err)
	}
}

func TestChoice(t *testing.T) {
	cfg := mustRead(t, fstest.MapFS{"cluster.yml": file("addons: {cache: {manifests: [a.yml]}, website: {manifests: [b.yml]}}")}).Config
	for _, c := range []struct {
		name     string
		choice   Choice
		has, err string
	}{
		{"the zero value has even addons that are only recorded", Choice{}, "cache website recorded", ""},
		{"only", Choice{Only: []string{"cache"}}, "cache", ""},
		{"skip", Choice{Skip: []string{"cache"}}, "website recorded", ""},
		{"skip comes before only", Choice{Only: []string{"cache", "website"}, Skip: []string{"cache"}}, "website", ""},
		{"a misspelt name gets a hint", Choice{Only: []string{"websit"}}, "", `cluster.yml lists no addon "websit"; did you mean`},
		{"each unknown name is reported", Choice{Only: []string{"x"}, Skip: []string{"y"}}, "", "\ncluster.yml lists no addon \"y\""},
	} {
		t.Run(c.name, func(t *testing.T) {
			has := slices.DeleteFunc([]string{"cache", "website", "recorded"}, func(addon string) bool { return !c.choice.Has(addon) })
			if got := strings.Join(has, " "); got != c.has {
				t.Errorf("it has %q, want %q", got, c.has)
			}
			expectError(t, c.choice.Check(cfg), c.err)
		})
	}
}

func TestRead(t *testing.T) {
	files := source.Files{FS: fstest.MapFS{
		"sub/cluster.yml": file(oneAddon), "-": file(oneAddon), "typo.yml": file("unknown: x\n" + oneAddon), "hosts.yml": file("hosts: []\n" + oneAddon),
	}}
	for _, c := range []struct {
		name, path string
		stdin      io.Reader
		file       string // "" if there is no project
		err        string
		warnings   []string
	}{
		{name: "a file, without its sources", path: "sub/cluster.yml", stdin: strings.NewReader("unread"), file: "sub/cluster.yml"},
		{name: "standard input", path: config.Stdin, stdin: strings.NewReader(oneAddon), file: "(standard input)"},
		{name: "with no standard input, a dash is a file", path: config.Stdin, file: "-"},
		{name: "a missing file gives no project", path: "missing.yml", err: "missing.yml"},
		{name: "a problem comes with what could be read", path: "typo.yml", file: "typo.yml", err: "typo.yml:1"},
		{name: "warnings are emitted", path: "hosts.yml", file: "hosts.yml", warnings: []string{"warning hosts.yml:1: ignoring hosts: hosts are not managed here, only addons"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var warnings []string
			p, err := Read(t.Context(), config.Input{Files: files, Paths: []string{c.path}, Stdin: c.stdin}, func(e event.Event) { warnings = append(warnings, string(e.Type)+" "+e.Message) })
			expectError(t, err, c.err)
			if (p == nil) != (c.file == "") || (p != nil && (p.Config.File != c.file || p.Config.Addon("app") == nil)) {
				t.Errorf("the project is %+v, want that of %q", p, c.file)
			}
			if !slices.Equal(warnings, c.warnings) {
				t.Errorf("it emitted %q, want %q", warnings, c.warnings)
			}
		})
	}
}

func TestLoadForgetsAFailureAndRemembersASuccess(t *testing.T) {
	files := fstest.MapFS{"cluster.yml": file(oneAddon)}
	p := mustRead(t, files)
	_, err := p.Load(t.Context(), offline(Choice{}))
	expectInputError(t, err, "app.yml")

	files["app.yml"] = file(configMap("a"))
	first, err := p.Load(t.Context(), offline(Choice{}))
	expectError(t, err, "")

	delete(files, "app.yml")
	second, err := p.Load(t.Context(), offline(Choice{}))
	expectError(t, err, "")
	if len(first.Addons) != 1 || !slices.Equal(first.Addons, second.Addons) {
		t.Errorf("the addons were %v, and then %v", first.Addons, second.Addons)
	}

	_, err = p.Load(t.Context(), offline(Choice{Only: []string{"unknown"}}))
	expectInputError(t, err, `lists no addon "unknown"`)
}

func TestLoadReportsTheProblemsOfEveryStepAtOnce(t *testing.T) {
	p := mustRead(t, fstest.MapFS{
		"cluster.yml": file("addons: {app: {manifests: [app.yml], recreate: [{name: unmatched}]}, broken: {manifests: [missing.yml]}}"),
		"app.yml":     file(configMap("a")),
	})
	_, err := p.Load(t.Context(), offline(Choice{Skip: []string{"unknown"}}))
	for _, text := range []string{`"unknown"`, "missing.yml", "matches no object"} {
		expectInputError(t, err, text)
	}
}

func TestAContextEndsTheWaitForAnotherLoad(t *testing.T) {
	p := mustRead(t, fstest.MapFS{"cluster.yml": file(oneAddon)})
	p.loading.TryAcquire(1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Load(ctx, offline(Choice{})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestARendererWarnsOnceHoweverOftenItRenders(t *testing.T) {
	p := mustRead(t, fstest.MapFS{
		"cluster.yml":          file("addons: {app: {chart: {path: app}}}"),
		"app/Chart.yaml":       file("{apiVersion: v2, name: app, version: 1.0.0}"),
		"app/templates/a.yaml": file("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: random\ndata:\n  a: x{{ randAlpha 20 }}"),
	})
	var events []event.Event
	use := offline(Choice{})
	use.Emit = func(e event.Event) { events = append(events, e) }
	r, err := p.Load(t.Context(), use)
	expectError(t, err, "")
	for range 2 {
		_, err := r.Graph(t.Context(), nil)
		expectError(t, err, "")
		if len(events) != 1 || events[0].Type != event.TypeWarning || events[0].Addon != "app" {
			t.Fatalf("the events are %+v, want one warning about the addon", events)
		}
	}
}
