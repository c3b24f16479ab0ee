package addon

import (
	"context"
	"strings"
	"testing"
	"time"
)

const endlessLoop = "{{ range until 99999 }}{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}{{ end }}"

// templated is a project with one addon folder, which has a template that is followed by another.
func templated(template string) tree {
	project := defined("", "message: done")
	project["addons/app/resources/b.yaml.tmpl"] = template
	return project
}

func TestRunawayTemplateIsRefusedInOneLine(t *testing.T) {
	const inChart, deep = "cluster.yml:1: chart web: web/templates/a.yaml: ", " includes itself: templates nest deeper than the limit of 1000"
	const recursion = `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`
	for name, c := range map[string]struct {
		project tree
		want    string
	}{
		"until":              {charted("", "{{ range until 2000000000 }}{{ end }}"), inChart + "until makes more than the limit of 1000000 items"},
		"in a value":         {charted(`values: {a: '{{ repeat 2000000000 "a" }}'}`, "{{ tpl .Values.a . }}"), inChart + "repeat makes more than the limit of 64 MiB"},
		"include":            {charted("", recursion), inChart + `the template "a"` + deep},
		"a file's checksum":  {charted("", `{{ include (print .Template.BasePath "/a.yaml") . | sha256sum }}`), inChart + "web/templates/a.yaml" + deep},
		"tpl":                {charted("values: {a: '{{ tpl .Values.a . }}'}", "{{ tpl .Values.a . }}"), inChart + "a text given to tpl" + deep},
		"an addon's seq":     {templated("{{ seq 2000000000 }}"), "addons/app/resources/b.yaml.tmpl: seq makes more than the limit of 1000000 items"},
		"an addon's include": {templated(recursion), `addons/app/resources/b.yaml.tmpl: the template "a"` + deep},
	} {
		if _, err := c.project.render(t); err == nil || err.Error() != c.want {
			t.Errorf("%s: got %.300v, want %s", name, err, c.want)
		}
	}
}

func TestChartsErrorQuotesTheTemplateAsItWasWritten(t *testing.T) {
	charted("", "{{ range 1 }} {{ tpl 1 $ }}{{ end }}").expect(t, names, "error: a.yaml:1:21")
}

func TestEndlessTemplateIsAbandoned(t *testing.T) {
	for file, project := range map[string]tree{"web/templates/a.yaml": charted("", endlessLoop), "resources/b.yaml.tmpl": templated(endlessLoop)} {
		for _, reason := range []string{"the time ran out", "the run was stopped"} {
			t.Run(file+" "+reason, func(t *testing.T) {
				t.Parallel()
				addons, renderCtx := project.mustLoad(t), OfflineContext()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if reason == "the time ran out" {
					renderCtx.Timeout = time.Millisecond
				} else {
					cancel()
				}
				if _, err := Render(ctx, addons, renderCtx); err == nil || !strings.Contains(err.Error(), file+": cannot render it: it had not finished when "+reason) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}

func TestObjectsOfAChartKeepTheirLines(t *testing.T) {
	charted("", configMap("a")+"---\n\n"+configMap("a")+"---\n# note\nkind: ConfigMap\n").expect(t, names, "error: a.yaml (rendered):13:")
}
