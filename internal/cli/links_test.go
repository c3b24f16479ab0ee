package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLayersMayNameOneAddonFolderInTwoWays(t *testing.T) {
	inFolder(t, map[string]string{
		"base/c.yml":                "addon_paths: addons\naddons: {own: {}}",
		"base/addons/own/addon.yml": "manifests: ../../a.yml",
		"base/a.yml":                configMap("a"),
		"l.yml":                     "addon_paths: base/addons",
	})
	base, err := filepath.Abs("base/c.yml")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "validate -c "+base+" -c l.yml", 0)
}

func TestLayersAreFoundThroughALinkToTheirFolder(t *testing.T) {
	const chart = "{apiVersion: v2, name: c, version: 1.0.0}"
	inFolder(t, map[string]string{
		"repo/prod/cluster.yml": `{extends: ../base/cluster.yml, vars_files: ../vars.yml, addons: {a: {
  values: {v: "${v} ${file:../word}"}, edits: [{target: {kind: Node}, path: ../edit.yml}]}}}`,
		"repo/prod/single.yml":             "addons: {a: {manifests: ../beside.yml}}",
		"repo/prod/chart.yml":              "addons: {a: {chart: {path: ../only}}}",
		"repo/vars.yml":                    "v: real",
		"repo/word":                        "word",
		"repo/edit.yml":                    "metadata: {labels: {a: b}}",
		"repo/base/cluster.yml":            "addons: {a: {chart: {path: chart}}}",
		"repo/base/chart/Chart.yaml":       chart,
		"repo/base/chart/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: {{ .Values.v }} }}",
		"repo/only/Chart.yaml":             chart,
		"repo/only/templates/a.yaml":       configMap("only"),
		"base/cluster.yml":                 "addons: {decoy: {}}",
		"base/chart/Chart.yaml":            chart,
		"beside.yml":                       configMap("beside"),
	})
	live, err := filepath.Abs("live")
	if err == nil {
		err = os.Symlink("repo/prod", live)
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "render -c live/cluster.yml", 0, "v: real word")
	expect(t, "render -c live/single.yml", 0, "name: beside")
	t.Chdir(live)
	expect(t, "render", 0, "v: real word")
	expect(t, "config", 0, "path: ../base/chart")
	expect(t, "render -c chart.yml", 0, "name: only")
}
