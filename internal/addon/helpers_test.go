package addon

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/source"
)

// tree is the files of a project, by path. It has a cluster.yml.
type tree map[string]string

func (tr tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range tr {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (tr tree) config(t *testing.T) *config.Config {
	t.Helper()
	cfg, err := config.Parse("cluster.yml", []byte(tr["cluster.yml"]), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func isEnabled(entry *config.Addon) bool { return entry.Enabled }

func (tr tree) loadFrom(t *testing.T, files source.Files) ([]*Addon, error) {
	t.Helper()
	return Loader{Config: tr.config(t), Cache: &download.Cache{Offline: true}, Files: files}.Load(t.Context(), isEnabled)
}

func (tr tree) mustLoad(t *testing.T) []*Addon {
	t.Helper()
	addons, err := tr.loadFrom(t, source.Files{FS: tr.fs()})
	if err != nil {
		t.Fatal(err)
	}
	return addons
}

// render loads the project and renders it offline.
func (tr tree) render(t *testing.T) ([]*graph.Stack, error) {
	t.Helper()
	addons, loadErr := tr.loadFrom(t, source.Files{FS: tr.fs()})
	stacks, err := Render(t.Context(), addons, OfflineContext())
	return stacks, errors.Join(loadErr, err)
}

// expect renders the project, and compares the result of describe for its first addon with want.
// A want of the form "error: TEXT" asks for an error that contains TEXT.
func (tr tree) expect(t *testing.T, describe func(*graph.Stack) string, want string) {
	t.Helper()
	stacks, err := tr.render(t)
	text, wantsError := strings.CutPrefix(want, "error: ")
	switch {
	case wantsError && (err == nil || !strings.Contains(err.Error(), text)):
		t.Errorf("got error %v, want %s", err, text)
	case wantsError:
	case err != nil:
		t.Error(err)
	case describe(stacks[0]) != want:
		t.Errorf("got  %s\nwant %s", describe(stacks[0]), want)
	}
}

func messageOf(stack *graph.Stack) string { return stack.Message }

func names(stack *graph.Stack) string {
	var all []string
	for _, o := range stack.Objects {
		all = append(all, o.GetName())
	}
	return strings.Join(all, " ")
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// snapshot is all that rendering decides, as text.
func snapshot(stacks []*graph.Stack, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var all []any
	for _, stack := range stacks {
		all = append(all, stack.Name, stack.Version, stack.Message, stack.Warning, stack.Images, stack.Release)
		for _, o := range stack.Objects {
			all = append(all, o.Position.String(), o.Object)
		}
	}
	return asJSON(all)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func chartYAML(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

// crd defines a kind in the group example.com.
func crd(kind string) string {
	plural := strings.ToLower(kind) + "s"
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: " + plural + ".example.com}\n" +
		"spec: {group: example.com, names: {kind: " + kind + ", plural: " + plural + "}, versions: [{name: v1, served: true}]}\n"
}

// answers is a ClusterReader that gives fixed answers.
type answers struct {
	objects map[string]map[string]any // by KIND/NAME
	inHelm  bool
	err     error
}

func (a answers) Lookup(_ context.Context, _, kind, _, name string) (map[string]any, error) {
	if found := a.objects[kind+"/"+name]; found != nil {
		return found, a.err
	}
	return map[string]any{}, a.err
}

func (a answers) HelmHas(context.Context, string, string) (bool, error) { return a.inHelm, nil }

func (a answers) LacksRelease(context.Context, string, string) bool { return !a.inHelm }

func onCluster(cluster answers, installed bool) RenderContext {
	renderCtx := OfflineContext()
	renderCtx.Cluster, renderCtx.Installed = cluster, func(string) bool { return installed }
	return renderCtx
}
