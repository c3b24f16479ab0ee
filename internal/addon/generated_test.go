package addon

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/graph"
)

// secretWith is a Secret whose one value is the result of a template's pipeline.
func secretWith(name, pipeline string) string {
	return "---\napiVersion: v1\nkind: Secret\ndata: {password: {{ " + pipeline + " | quote }} }\nmetadata:\n  name: " + name + "\n"
}

func generatedNames(stack *graph.Stack) string {
	var found []string
	for _, o := range stack.Objects {
		if o.Copy().CopyMetadata().InNamespace("other").Generated {
			found = append(found, o.GetName())
		}
	}
	return strings.Join(found, " ")
}

func TestChartsSecretsThatCannotBeMadeAgainAreMarkedGenerated(t *testing.T) {
	const (
		random = `randAlphaNum 20 | b64enc`
		live   = `(lookup "v1" "Secret" "default" "a")`
		reused = `dig "data" "password" (` + random + `) ` + live
	)
	fixed := secretWith("fixed", `b64enc "fixed"`)
	installed := answers{objects: map[string]map[string]any{
		"Namespace/default": {"kind": "Namespace"},
		"Secret/a":          {"data": map[string]any{"password": "a2VwdA=="}},
		"ConfigMap/a":       {"data": map[string]any{"password": "a2VwdA=="}},
	}}
	for name, c := range map[string]struct {
		keys, template string
		cluster        answers
		want           string
	}{
		"random":                  {"", secretWith("a", random), answers{}, "a"},
		"a hook":                  {"", secretWith("a", random) + "  annotations: {helm.sh/hook: pre-install}\n", answers{}, "a"},
		"a certificate":           {"", secretWith("a", `(genCAWithKey "ca" 1 (genPrivateKey "ecdsa")).Cert | b64enc`), answers{}, "a"},
		"the date":                {"", secretWith("a", `now | date "2006" | b64enc`), answers{}, "a"},
		"random through tpl":      {"values: {p: '{{ uuidv4 }}'}", secretWith("a", `tpl .Values.p . | b64enc`), answers{}, "a"},
		"patched":                 {"patches: [{target: {name: a}, patch: {type: Opaque}}]", secretWith("a", random), answers{}, "a"},
		"handed over":             {"handover: true", secretWith("a", random), answers{}, "a"},
		"reused, on the install":  {"", secretWith("a", reused), answers{}, "a"},
		"reused, later":           {"", secretWith("a", reused), installed, "a"},
		"only while it is absent": {"", "{{ if not " + live + " }}\n" + secretWith("a", random) + "{{ end }}\n", answers{}, "a"},
		"copied from a Secret":    {"", secretWith("b", `dig "data" "password" "" `+live), installed, "b"},
		"required for an upgrade": {"", "{{ if and .Release.IsUpgrade (not " + live + `) }}{{ fail "lost" }}{{ end }}` + "\n" + secretWith("a", reused), installed, "a"},
		"always required":         {"", secretWith("a", live+".data.password"), installed, "a fixed"},
		"set in the values":       {"values: {p: given}", secretWith("a", `.Values.p | default (randAlpha 9) | b64enc`), answers{}, ""},
		"a random annotation":     {"", secretWith("a", `b64enc "a"`) + "  annotations: {roll: {{ randAlpha 9 }} }\n", answers{}, ""},
		"copied from a ConfigMap": {"", secretWith("a", reused) + secretWith("b", `(lookup "v1" "ConfigMap" "default" "a").data.password | b64enc`), installed, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			stacks, err := Render(t.Context(), charted(c.keys, c.template+fixed).mustLoad(t), onCluster(c.cluster, c.cluster.objects != nil))
			if err != nil {
				t.Fatal(err)
			}
			if got := generatedNames(stacks[0]); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAddonFoldersRandomSecretsAreMarkedGenerated(t *testing.T) {
	fixed := secretWith("fixed", `b64enc "fixed"`)
	project := defined("", "")
	project["addons/app/resources/b.yaml.tmpl"] = secretWith("a", "randBytes 20") + fixed
	project.expect(t, generatedNames, "a")

	project = defined("", "chart: {path: web}")
	project["addons/app/web/Chart.yaml"] = chartYAML("web")
	project["addons/app/web/templates/a.yaml"] = secretWith("a", ".Values.p") + fixed
	project["addons/app/values.yml.tmpl"] = "p: {{ randBytes 20 | quote }}"
	project.expect(t, generatedNames, "a")
}
