package chart

import (
	"bytes"
	"encoding/json"
	"log"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/fstest"

	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/bootstrap/internal/source"
)

// captureLog collects what is written to the standard log, and so to slog's default logger.
func captureLog(t *testing.T) *bytes.Buffer {
	var logged bytes.Buffer
	previous := log.Writer()
	log.SetOutput(&logged)
	t.Cleanup(func() { log.SetOutput(previous) })
	return &logged
}

func mapFS(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func mustLoad(t *testing.T, files map[string]string) *Chart {
	t.Helper()
	c, err := Load(t.Context(), source.Files{FS: mapFS(files)}, nil, Location{Path: "."})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func mustParse(t *testing.T, text string) map[string]any {
	t.Helper()
	values, err := parseValues("values", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// outcome is what the values decide: the enabled charts, and what their templates see.
type outcome struct {
	Charts []string
	Values map[string]any
	Failed bool
}

func helmsOutcome(c *Chart, values map[string]any) (o outcome) {
	enabled := clone(c.loaded)
	if helmchart.ProcessDependencies(enabled, values) != nil {
		return outcome{Failed: true}
	}
	merged, err := helmvalues.CoalesceValues(enabled, values)
	if err != nil {
		return outcome{Failed: true}
	}
	for _, part := range withSubcharts(enabled) {
		o.Charts = append(o.Charts, part.ChartFullPath())
	}
	o.Values = merged
	return o
}

func ourOutcome(c *Chart, values map[string]any) (o outcome) {
	configured, _, err := c.Configure([]map[string]any{values})
	if err != nil {
		return outcome{Failed: true}
	}
	for _, part := range withSubcharts(configured.enabled) {
		o.Charts = append(o.Charts, part.ChartFullPath())
	}
	o.Values, err = helmvalues.CoalesceValues(configured.defaults, configured.values)
	o.Failed = err != nil
	return o
}

func TestConflictingValuesMergeAsInHelmButAreNotLogged(t *testing.T) {
	c := mustLoad(t, map[string]string{
		"Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, dependencies: [
			{name: db, version: 1.0.0, condition: db.enabled, import-values: [{child: auth, parent: imported}]},
			{name: db, version: 1.0.0, alias: cache, tags: [caching]}]}`,
		"values.yaml":           "{plain: text, auth: {password: default, tls: {key: default}}, db: {size: {disk: 1}}}",
		"templates/values.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {all: {{ toJson .Values | quote }} }}",
		"charts/db/Chart.yaml":  "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.yaml": "{enabled: true, auth: {user: default, roles: {admin: true}}}",
	})
	for name, text := range map[string]string{
		"a mapping over text at the top":  "plain: {a: b}",
		"a mapping over nested text":      "auth: {password: {from: vault}}",
		"text over a nested mapping":      "auth: {tls: none}",
		"a list over a mapping":           "auth: {tls: [a]}",
		"over a subchart's default":       "db: {auth: {user: {name: a}}}",
		"over what the parent gives it":   "db: {size: {disk: {gb: 1}}}",
		"over an aliased subchart's":      "cache: {auth: {roles: none}}",
		"over an imported value":          "imported: {roles: none}",
		"over a value that is imported":   "db: {auth: none}",
		"in a subchart that is off":       "db: {enabled: false, auth: {roles: none}}",
		"in a subchart that a tag is off": "{tags: {caching: false}, cache: {auth: {roles: none}}}",
	} {
		t.Run(name, func(t *testing.T) {
			logged, values := captureLog(t), mustParse(t, text)
			want := helmsOutcome(c, values)
			if logged.Len() == 0 || want.Failed {
				t.Fatalf("Helm logs no conflict for this case, or fails: %+v", want)
			}
			logged.Reset()
			if got := ourOutcome(c, values); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
			configured, _, _ := c.Configure([]map[string]any{values})
			rendering, err := configured.Render(t.Context(), RenderOptions{Name: "app", KubeVersion: "v1.34.3"})
			if err != nil {
				t.Fatal(err)
			}
			encoded, _ := json.Marshal(want.Values)
			if got := rendering.Objects[0].Object["data"].(map[string]any)["all"]; got != string(encoded) {
				t.Errorf("the template sees %s, want %s", got, encoded)
			}
			if logged.Len() > 0 {
				t.Errorf("logged:\n%s", logged)
			}
		})
	}
}

// randomValues draws from few keys, so that the layers of values often meet.
func randomValues(random *rand.Rand, depth int) map[string]any {
	values := map[string]any{}
	for _, key := range []string{"a", "b", "run", "mid", "twin", "leaf", "global", "tags"} {
		isChart := key == "mid" || key == "twin" || key == "leaf"
		switch n := random.IntN(16); {
		case n < 6 && depth > 0:
			values[key] = randomValues(random, depth-1)
		case n == 6 && (!isChart || random.IntN(8) == 0):
			values[key] = nil
		case n > 6 && n < 11 && !isChart:
			values[key] = []any{true, false, "text", []any{"item"}}[n-7]
		}
	}
	return values
}

func TestArbitraryValuesMergeAsInHelm(t *testing.T) {
	captureLog(t)
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(depth int) string {
		text, _ := json.Marshal(randomValues(random, depth))
		return string(text)
	}
	compared := 0
	for i := range 100 {
		files := map[string]string{
			"Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, dependencies: [
				{name: mid, version: 1.0.0, condition: "mid.run,global.run", import-values: [{child: a, parent: b}]},
				{name: mid, version: 1.0.0, alias: twin, tags: [run]}]}`,
			"charts/mid/Chart.yaml":              "{apiVersion: v2, name: mid, version: 1.0.0, dependencies: [{name: leaf, version: 1.0.0, condition: leaf.run}]}",
			"charts/mid/charts/leaf/Chart.yaml":  "{apiVersion: v2, name: leaf, version: 1.0.0}",
			"values.yaml":                        draw(3),
			"charts/mid/values.yaml":             draw(2),
			"charts/mid/charts/leaf/values.yaml": draw(2),
		}
		if i%3 == 0 { // Helm treats subcharts that Chart.yaml doesn't list differently.
			files["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
		}
		c, text := mustLoad(t, files), draw(3)
		got, want := ourOutcome(c, mustParse(t, text)), helmsOutcome(c, mustParse(t, text))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("chart %v\nvalues %s\ngot  %v\nwant %v", files, text, got, want)
		}
		if !want.Failed {
			compared++
		}
	}
	if compared < 50 {
		t.Errorf("Helm accepted only %d of the cases", compared)
	}
}
