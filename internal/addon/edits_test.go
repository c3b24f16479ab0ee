package addon

import (
	"fmt"
	"testing"

	"example.com/bootstrap/internal/graph"
)

func TestEditsOfAnAddonFolderReachTheStack(t *testing.T) {
	describe := func(s *graph.Stack) string {
		all := []any{len(s.Objects), s.Message}
		for _, edit := range s.Edits {
			all = append(all, edit.Position.String(), edit.In, len(edit.Restart), asJSON(edit.Body))
		}
		return fmt.Sprint(all)
	}
	const node = "{target: {kind: Node}, patch: {a: 1}}"
	for name, c := range map[string]struct{ entry, addonYML, template, want string }{
		"addon.yml alone": {"", "edits: [" + node + "]", "", `[0  addons/app/addon.yml:1  0 {"a":1}]`},
		"a patch file":    {"", "edits: [{target: {kind: Node}, path: patch.yaml}]", "", `[0  addons/app/addon.yml:1  0 {"file":1}]`},
		"a template alone": {
			"mode: ipvs", "options: {properties: {mode: {}}}", "- {target: {kind: ConfigMap}, in: conf, restart: [{kind: DaemonSet}], patch: {mode: {{ .Options.mode }} }}",
			`[0  addons/app/edits.yml.tmpl (rendered):1 conf 1 {"mode":"ipvs"}]`,
		},
		"the user's come last": {
			"edits: [" + node + "]", "edits: [" + node + "]", "- " + node,
			`[0  addons/app/addon.yml:1  0 {"a":1} addons/app/edits.yml.tmpl (rendered):1  0 {"a":1} cluster.yml:2  0 {"a":1}]`,
		},
		"an option of that name wins": {
			"edits: [a, b]", "edits: [" + node + "]\nmessage: '{{ .Options.edits }}'\noptions: {properties: {edits: {type: array}}}", "",
			`[0 [a b] addons/app/addon.yml:1  0 {"a":1}]`,
		},

		"nothing at all":    {"", "version: v1", "{{ if false }}- a{{ end }}", `error: cluster.yml:2: addon "app" has no object`},
		"no kind":           {"", "\nedits: [{target: {name: a}, patch: {a: 1}}]", "", "error: addons/app/addon.yml:2: an entry of edits needs a target with a kind"},
		"a misplaced in":    {"", "version: v1", "- " + node + "\n- {target: {kind: Node}, in: a, patch: {a: 1}}", "error: addons/app/edits.yml.tmpl (rendered):2: `in` names a key"},
		"a deletion":        {"", "edits: [{target: {kind: Node}, patch: {$patch: delete}}]", "", "error: addons/app/addon.yml:1: an edit never deletes its target"},
		"an absent file":    {"", "edits: [{target: {kind: Node}, path: absent.yaml}]", "", "error: addons/app/addon.yml:1: cannot read addons/app/absent.yaml"},
		"a failed template": {"", "version: v1", "\n{{ fail `no mode` }}", "error: addons/app/edits.yml.tmpl:2: no mode"},
	} {
		t.Run(name, func(t *testing.T) {
			project := withApp("app: {"+c.entry+"}", c.addonYML, tree{"addons/app/patch.yaml": "file: 1"})
			if c.template != "" {
				project["addons/app/edits.yml.tmpl"] = c.template
			}
			project.expect(t, describe, c.want)
		})
	}
}
