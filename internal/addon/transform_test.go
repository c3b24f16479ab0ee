package addon

import (
	"testing"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

func TestIncludeExcludeAndPatches(t *testing.T) {
	withData := func(stack *graph.Stack) (text string) {
		for _, o := range stack.Objects {
			text += o.GetName() + "=" + manifest.Text(o.Object, "data", "k") + ";"
		}
		return text
	}
	const inline = "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: inline}}]"
	for name, c := range map[string]struct{ keys, want string }{
		"include keeps its matches":      {"include: [{name: a}]", "a=;"},
		"exclude drops its matches":      {"exclude: [{name: a}]", "b=;"},
		"exclude beats include":          {"include: [{kind: ConfigMap}], exclude: [{name: b}]", "a=;"},
		"an inline object replaces one":  {"exclude: [{name: a}], " + inline, "b=;a=inline;"},
		"an inline object is included":   {"include: [{name: b}], " + inline, "b=;a=inline;"},
		"a patch with a target":          {"patches: [{target: {kind: ConfigMap}, patch: {data: {k: v}}}]", "a=v;b=v;"},
		"a patch that names its object":  {"patches: [{patch: {kind: ConfigMap, metadata: {name: b}, data: {k: v}}}]", "a=;b=v;"},
		"a patch as text":                {"patches: [{target: {name: a}, patch: '[{op: add, path: /data, value: {k: text}}]'}]", "a=text;b=;"},
		"a patch in a file":              {"patches: [{target: {name: a}, path: patch.yaml}]", "a=file;b=;"},
		"a later patch wins":             {"patches: [{target: {name: a}, path: patch.yaml}, {target: {name: a}, patch: {data: {k: v}}}]", "a=v;b=;"},
		"a patch deletes":                {"patches: [{target: {name: a}, patch: {$patch: delete}}]", "b=;"},
		"include must match":             {"include: [{name: c}]", `error: this target of include matches no object of addon "app"`},
		"a patch sees no excluded one":   {"exclude: [{name: a}], patches: [{target: {name: a}, path: patch.yaml}]", "error: this target of patches matches no object"},
		"something must remain":          {"exclude: [{kind: ConfigMap}]", `error: addon "app" has no object`},
		"a patch must have a target":     {"patches: [{path: patch.yaml}]", "error: this patch needs a `target`"},
		"a patch is a mapping or a list": {"patches: [{target: {name: a}, patch: word}]", "error: a patch is a mapping to merge"},
		"a patch file must exist":        {"patches: [{target: {name: a}, path: absent.yaml}]", "error: cluster.yml:1: cannot read absent.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			tree{
				"cluster.yml": "addons: {app: {manifests: [app.yaml], " + c.keys + "}}",
				"app.yaml":    configMap("a") + "---\n" + configMap("b"),
				"patch.yaml":  "data: {k: file}",
			}.expect(t, withData, c.want)
		})
	}
}

func TestUsersPatchComesAfterTheDefinitions(t *testing.T) {
	project := defined("patches: [{target: {name: a}, patch: {data: {both: user}}}]", "version: v1")
	project["addons/app/patches.yml.tmpl"] = "- {target: {name: a}, patch: {data: {both: definition, own: '{{ .Name }}'}}}"
	project.expect(t, func(stack *graph.Stack) string { return asJSON(stack.Objects[0].Object["data"]) }, `{"both":"user","own":"app"}`)
}

func TestImageRepositoryMovesDeclaredImagesToo(t *testing.T) {
	project := defined("image_repository: mirror.example.com", "images: ['example.org/helper:{{ .Version }}']\nversion: v1")
	project.expect(t, func(stack *graph.Stack) string { return stack.Images[0] }, "mirror.example.com/helper:v1")
}
