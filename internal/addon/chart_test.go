package addon

import (
	"errors"
	"strings"
	"testing"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// charted is a project with one addon, app, whose chart has one template.
func charted(keys, template string) tree {
	return tree{
		"cluster.yml":          "addons: {app: {chart: {path: web}, " + keys + "}}",
		"web/Chart.yaml":       chartYAML("web"),
		"web/templates/a.yaml": template,
	}
}

// ifServed wraps a template in a test for a kind in the group example.com.
func ifServed(kind, template string) string {
	return `{{ if .Capabilities.APIVersions.Has "example.com/v1/` + kind + `" }}` + "\n" + template + "{{ end }}"
}

var namespaceExists = map[string]map[string]any{"Namespace/default": {"kind": "Namespace"}}

func TestValuesAreLayeredFromChartToDefinitionToFilesToEntry(t *testing.T) {
	project := defined("values_files: [values.yaml], values: {d: entry}", "chart: {path: web}")
	project["addons/app/web/Chart.yaml"] = chartYAML("web")
	project["addons/app/web/templates/NOTES.txt"] = "{{ toJson .Values }}"
	project["addons/app/web/values.yaml"] = "{a: chart, b: chart, c: chart, d: chart}"
	project["addons/app/values.yml.tmpl"] = "{b: definition, c: definition, d: definition}"
	project["values.yaml"] = "{c: file, d: file}"
	project.expect(t, messageOf, `{"a":"chart","b":"definition","c":"file","d":"entry"}`)
}

func TestValueThatTheChartsSchemaRejectsIsReportedAtItsLine(t *testing.T) {
	project := charted("values: {\n  replicas: many}", configMap("a"))
	project["web/values.schema.json"] = `{"properties": {"replicas": {"type": "integer"}}}`
	project.expect(t, names, "error: cluster.yml:2: values.replicas: must be of type integer, found string")
}

func TestChartSeesTheKindsThatTheRunAdds(t *testing.T) {
	addons := tree{
		"cluster.yml":             "addons: {app: {chart: {path: app}}, middle: {chart: {path: middle}}, plain: {manifests: [first.yaml]}}",
		"first.yaml":              crd("First"),
		"middle/Chart.yaml":       chartYAML("middle"),
		"middle/templates/a.yaml": configMap("middle") + "---\n" + ifServed("First", crd("Second")),
		"app/Chart.yaml":          chartYAML("app"),
		"app/templates/a.yaml":    configMap("app") + "---\n" + ifServed("Second", configMap("second")),
	}.mustLoad(t)
	for leftOut, want := range map[string]string{"": "app second", "middle": "app", "plain": "app", "app middle": "app second"} {
		renderCtx := OfflineContext()
		renderCtx.Chosen = func(name string) bool { return !strings.Contains(leftOut, name) }
		stacks, err := Render(t.Context(), addons, renderCtx)
		if err != nil {
			t.Fatal(err)
		}
		if got := names(stacks[0]); got != want {
			t.Errorf("without %q: got %q, want %q", leftOut, got, want)
		}
	}
}

func TestCRDThatAChartRendersOnlyWhileMissingIsKept(t *testing.T) {
	charted("", ifServed("Own", configMap("a")+"{{ else }}\n"+crd("Own"))).expect(t, names, "a owns.example.com")
}

func TestCheckSkipsTheTemplatesOfCharts(t *testing.T) {
	if stacks, err := charted("", `{{ fail "no cluster" }}`).mustLoad(t)[0].Check(t.Context(), OfflineContext()); len(stacks) != 0 || err != nil {
		t.Errorf("got %v, with error %v", stacks, err)
	}
}

func TestRunIsAnUpgradeOnlyOfAReleaseThatIsThere(t *testing.T) {
	terminating := map[string]map[string]any{"Namespace/default": {"metadata": map[string]any{"deletionTimestamp": "2026-01-01T00:00:00Z"}}}
	for name, c := range map[string]struct {
		keys      string
		cluster   answers
		installed bool
		want      manifest.Phase
	}{
		"new":                        {"", answers{objects: namespaceExists}, false, manifest.PreInstall},
		"installed":                  {"", answers{objects: namespaceExists}, true, manifest.PreUpgrade},
		"its namespace is gone":      {"", answers{}, true, manifest.PreInstall},
		"its namespace is going":     {"", answers{objects: terminating}, true, manifest.PreInstall},
		"adopted from Helm":          {"adopt: true", answers{inHelm: true}, false, manifest.PreUpgrade},
		"in Helm, but isn't adopted": {"", answers{inHelm: true}, false, manifest.PreInstall},
	} {
		stacks, err := Render(t.Context(), charted(c.keys, configMap("upgrade-{{ .Release.IsUpgrade }}")).mustLoad(t), onCluster(c.cluster, c.installed))
		if err != nil {
			t.Fatal(err)
		}
		if got := stacks[0]; got.Release.Pre != c.want || (names(got) == "upgrade-true") != (c.want == manifest.PreUpgrade) {
			t.Errorf("%s: got %s and %s, want %s", name, got.Release.Pre, names(got), c.want)
		}
	}
}

func TestFailedLookupIsTheClustersFault(t *testing.T) {
	down := errors.New("down")
	_, err := Render(t.Context(), charted("", `{{ lookup "v1" "Secret" "default" "a" }}`).mustLoad(t), onCluster(answers{err: down}, false))
	if _, ok := errors.AsType[ClusterError](err); !ok || !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}

func TestRandomValuesAreWarnedOfUnlessCreateOnly(t *testing.T) {
	advice := func(stack *graph.Stack) string {
		_, after, _ := strings.Cut(stack.Warning, "create_only: ")
		return after
	}
	template := configMap("a") + "data: {k: {{ randAlpha 20 }}}\n---\n" + configMap("b")
	charted("", template).expect(t, advice, "[{kind: ConfigMap, name: a}]`")
	charted("create_only: [{name: a}]", template).expect(t, advice, "")
}

func TestHandoverMarksObjectsForHelm(t *testing.T) {
	charted("handover: true", configMap("a")).expect(t, func(stack *graph.Stack) string { return asJSON(stack.Objects[0].Object["metadata"]) },
		`{"annotations":{"meta.helm.sh/release-name":"app","meta.helm.sh/release-namespace":"default"},"labels":{"app.kubernetes.io/managed-by":"Helm"},"name":"a"}`)
}

func TestDeleteHooksAreRenderedAloneAndOnlyWhileTheNamespaceExists(t *testing.T) {
	app := charted("", configMap("a")+"---\n"+configMap("hook")+"  annotations: {helm.sh/hook: pre-delete}").mustLoad(t)[0]
	stack, err := RenderDeleteHooks(t.Context(), app, onCluster(answers{objects: namespaceExists}, true))
	if err != nil || names(stack) != "hook" || stack.Release.Pre != manifest.PreDelete || stack.Release.Post != manifest.PostDelete {
		t.Errorf("got %+v, with error %v", stack, err)
	}
	if stack, err := RenderDeleteHooks(t.Context(), app, onCluster(answers{}, true)); stack != nil || err != nil {
		t.Errorf("without the namespace, got %+v, with error %v", stack, err)
	}
}

func TestStackKeepsRollbackHooksWhichCanFailNothing(t *testing.T) {
	hook := func(name, phases string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {helm.sh/hook: " + phases + "}}}\n"
	}
	template := "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b}}\n" +
		hook("undo", "pre-rollback") + hook("probe", "test") + hook("[broken]", "post-rollback")
	tr := charted("patches: [{target: {kind: ConfigMap}, patch: [{op: remove, path: /data/a}]}]", template)
	tr.expect(t, names, "app undo")
	tr.expect(t, func(stack *graph.Stack) string { return names(&graph.Stack{Objects: stack.Active()}) }, "app")
}

func TestHelmReleasesNeedANameThatHelmTakes(t *testing.T) {
	name := strings.Repeat("a", 54)
	tr := charted("", configMap("app"))
	tr["cluster.yml"] = "{addons: {" + name + ": {chart: {path: web}}}}"
	tr.expect(t, names, "app")
	tr["cluster.yml"] = "{helm_releases: true, addons: {" + name + ": {chart: {path: web}}}}"
	tr.expect(t, names, "error: cluster.yml:1: Helm takes no release named")
}
