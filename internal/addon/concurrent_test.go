package addon

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// mutating has templates that change everything within their reach, according to the cluster.
var mutating = tree{
	"cluster.yml": `
addon_paths: [addons]
image_repository: mirror.example.com
addons:
  app:
    handover: true
    values: {user: {list: [{a: b}]}}
    patches: [{target: {name: plain}, patch: {data: {user: patched}}}]
`,
	"addons/app/addon.yml": `
chart: {path: web}
message: '{{ include "nested" 60 }} {{ toJson .Options }}'
images: ['example.org/a:{{ .Cluster.Version }}', 'example.org/b:{{ .Cluster.Version }}']
options: {properties: {seen: {type: object, default: {a: b}}}}
`,
	"addons/app/resources/a.yaml":      configMap("plain"),
	"addons/app/resources/_help.tmpl":  `{{ define "nested" }}{{ if . }}{{ include "nested" (sub . 1) }}{{ end }}{{ end }}`,
	"addons/app/resources/b.yaml.tmpl": `{{ $_ := set .Options.seen .Cluster.Version (sortAlpha .Cluster.PodCIDRs) }}`,
	"addons/app/patches.yml.tmpl":      "- {target: {kind: CustomResourceDefinition}, patch: {metadata: {labels: {version: {{ .Cluster.Version }}}}}}",
	"addons/app/values.yml.tmpl":       `{db: {enabled: {{ hasSuffix "0" .Cluster.Version }}}, seen: {{ toJson .Options.seen }}}`,

	"addons/app/web/Chart.yaml":         chartYAML("web") + "dependencies: [{name: db, version: 1.0.0, condition: db.enabled, import-values: [{child: own, parent: imported}]}, {name: db, version: 1.0.0, alias: cache}]",
	"addons/app/web/values.yaml":        "{own: {list: [{a: b}]}, global: {deep: {a: b}}}",
	"addons/app/web/values.schema.json": `{"required": ["seen"]}`,
	"addons/app/web/crds/a.yaml":        crd("Web"),
	"addons/app/web/templates/a.yaml":   mutateValues + `{{ $_ := set (first .Values.user.list) $version 1 }}` + printValues,

	"addons/app/web/charts/db/Chart.yaml":       chartYAML("db"),
	"addons/app/web/charts/db/values.yaml":      "own: {list: [{a: b}]}",
	"addons/app/web/charts/db/crds/a.yaml":      crd("Database"),
	"addons/app/web/charts/db/templates/a.yaml": mutateValues + printValues,
}

const (
	mutateValues = `{{ $version := .Capabilities.KubeVersion.Version }}{{ $_ := set .Values $version 1 }}{{ $_ := set (first .Values.own.list) $version 1 }}
{{ $_ := merge .Values.global (dict "deep" (dict $version 1)) }}{{ $_ := set .Chart $version 1 }}{{ $_ := set (lookup "v1" "Namespace" "" "default") $version 1 }}`
	printValues = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }}}, data: {all: {{ list .Values .Chart .Release | toJson | quote }} }}`
)

func TestLoadedAddonsRenderForManyClustersAtOnce(t *testing.T) {
	project := maps.Clone(mutating)
	project["cluster.yml"] += "  flannel: {}\n  local-path-storage: {}\n  metrics-server: {tolerate_control_plane: true}\n"
	if !testing.Short() { // These have large CRDs.
		project["cluster.yml"] += "  cert-manager: {}\n  prometheus: {}\n  traefik: {}\n"
	}
	const clusters = 3
	contextOf := func(i int) RenderContext {
		renderCtx := onCluster(answers{objects: namespaceExists}, i == 1)
		renderCtx.Version, renderCtx.PodCIDRs = fmt.Sprintf("v1.34.%d", i), []string{"fd00::/56", fmt.Sprintf("10.%d.0.0/16", i)}
		return renderCtx
	}
	var alone [clusters]string
	for i := range alone {
		if alone[i] = snapshot(Render(t.Context(), project.mustLoad(t), contextOf(i))); strings.HasPrefix(alone[i], "error") || slices.Contains(alone[:i], alone[i]) {
			t.Fatalf("cluster %d needs a valid result of its own, but has %.2000s", i, alone[i])
		}
	}
	shared := project.mustLoad(t)
	var group sync.WaitGroup
	for i, want := range alone {
		renderCtx := contextOf(i)
		for range 2 {
			group.Go(func() {
				if _, err := collect(t.Context(), startBuilders(t.Context(), shared, renderCtx), renderCtx); err != nil {
					t.Error(err)
				}
				if got := snapshot(Render(t.Context(), shared, renderCtx)); got != want {
					t.Errorf("cluster %d gets\n%.3000s\nbut alone\n%.3000s", i, got, want)
				}
			})
		}
	}
	group.Wait()
}
