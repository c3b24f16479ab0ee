package addon

import "testing"

func TestTemplatesOfADefinition(t *testing.T) {
	for name, c := range map[string]struct{ template, want string }{
		"see the addon and the cluster": {configMap("{{ .Name }}-{{ .Namespace }}-{{ .Version }}-{{ .Cluster.Version }}"), "a app-web-v2-v1.37.0"},
		"include a helper":              {configMap(`{{ include "name" . | upper }}`), "a APP"},
		"can test an unset option":      {"{{ if .Options.unset }}" + configMap("b") + "{{ end }}", "a"},
		"write JSON that YAML can read": {configMap(`{{ toJson "b\u0085c" }}`), "a b\u0085c"},
		"can't print an unset option":   {configMap("{{ .Options.unset }}"), "error: b.yaml.tmpl (rendered):4: the template prints an option that has no value"},
		"can't misspell an option":      {"{{ if .Options.unste }}{{ end }}", `error: map has no entry for key "unste"`},
		"can't read the environment":    {`{{ env "HOME" }}`, `error: b.yaml.tmpl:1: function "env" not defined`},
		"can't include without end":     {`{{ include "loop" . }}`, "error: includes itself"},
		"fail in their own words":       {"\n{{ required \"set it\" .Options.unset }}", "error: addons/app/resources/b.yaml.tmpl:2: set it"},
	} {
		t.Run(name, func(t *testing.T) {
			project := defined("", "{version: v2, namespace: web, options: {properties: {unset: {}}}}")
			project["addons/app/resources/b.yaml.tmpl"] = c.template
			project["addons/app/resources/_helpers.tmpl"] = `{{ define "name" }}{{ .Name }}{{ end }}{{ define "loop" }}{{ include "loop" . }}{{ end }}not a manifest`
			project["addons/app/resources/.hidden/c.yaml"] = configMap("hidden")
			project.expect(t, names, c.want)
		})
	}
}

func TestAnyTemplateMayUseThePodCIDRs(t *testing.T) {
	for definition, want := range map[string]bool{
		"version: v1":                         false,
		"needs_pod_cidr: true":                true,
		"message: '{{ .Cluster.PodCIDRs }}'":  true,
		"images: ['{{ .Cluster.PodCIDRs }}']": true,
	} {
		if got := defined("", definition).mustLoad(t)[0].UsesPodCIDRs(); got != want {
			t.Errorf("%s: got %t", definition, got)
		}
	}
}
