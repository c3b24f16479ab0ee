package cli

import (
	"strings"
	"testing"
)

// aliasing returns a document in which aliases repeat a value.
func aliasing(value string, times int) string {
	return "{apiVersion: example.com/v1, kind: Big, metadata: {name: a}, spec: [&s " + value + strings.Repeat(", *s", times) + "]}\n"
}

func TestAliasesAreLimitedByTheBytesThatTheyExpandTo(t *testing.T) {
	long := `"` + strings.Repeat("x", 100<<10) + `"`
	t.Setenv("LONG", long)
	large := aliasing(long, 700)
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"cluster.yml": {map[string]string{"cluster.yml": "addons: {a: {objects: [" + large + "]}}"}, "cluster.yml:1: the file's aliases"},
		"a variable":  {map[string]string{"cluster.yml": "addons: {a: {objects: [" + aliasing(`"${LONG}"`, 700) + "]}}"}, "cluster.yml:1: the file's variables"},
		"addon.yml": {map[string]string{
			"cluster.yml": "{addon_paths: [defs], addons: {a: {}}}", "defs/a/addon.yml": "options: {default: " + large + "}",
		}, "addon.yml:1: the file's aliases"},
		"a manifest": {map[string]string{"cluster.yml": "addons: {a: {manifests: a.yml}}", "a.yml": large}, "a.yml:1: the file's aliases"},
		"two documents together": {map[string]string{
			"cluster.yml": "addons: {a: {manifests: a.yml}}", "a.yml": aliasing(long, 350) + "---\n" + aliasing(long, 350),
		}, "a.yml:3: the file's aliases"},
		"a values file": {map[string]string{
			"cluster.yml": "addons: {a: {chart: {path: c}, values_files: [a.yml]}}", "c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "a.yml": large,
		}, "a.yml:1: the file's aliases"},
		"a kustomization's resource": {map[string]string{
			"cluster.yml": "addons: {a: {kustomize: k}}", "k/kustomization.yaml": "resources: [a.yml]", "k/a.yml": large,
		}, "a.yml:1: the file's aliases"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, c.files)
			expect(t, "validate", 2, c.want+" expand to more than 64 MiB")
		})
	}
	inFolder(t, map[string]string{"cluster.yml": "addons: {a: {manifests: a.yml, objects: [" + aliasing(long, 5) + "]}}", "a.yml": aliasing(long, 5)})
	expect(t, "validate", 0)
}
