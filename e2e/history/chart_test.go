package history

import (
	"fmt"
	"strings"
)

// chart is the model of a local chart and its values. The oracle has its own account of what the templates give.
type chart struct {
	Mode, Password string
	Extra          bool
	// Guard is the condition under which the generated Secret is rendered.
	Guard string
	Hooks bool
}

var (
	guards = []string{`not (lookup "v1" "Secret" .Release.Namespace "generated")`, ".Release.IsInstall"}
	modes  = []string{"one", "two", "three"}
)

const hookPrefix = "hook-"

type hook struct {
	name, phases string
	role         role
}

var hooks = []hook{
	{hookPrefix + "before", "pre-install,pre-upgrade,pre-rollback", lastingHook},
	{hookPrefix + "after", "post-install,post-upgrade,post-rollback", passingHook},
	{hookPrefix + "drain", "pre-delete", passingHook},
}

func (k hook) manifest(mode string) fields {
	annotations := fields{"helm.sh/hook": k.phases}
	setIf(k.role == passingHook, annotations, "helm.sh/hook-delete-policy", "before-hook-creation,hook-succeeded")
	m := manifest("ConfigMap", k.name, fields{"data": fields{"mode": mode}})
	m["metadata"].(fields)["annotations"] = annotations
	return m
}

func (c *chart) String() string {
	return fmt.Sprintf("a chart (hooks: %t; a Secret if %s)", c.Hooks, c.Guard)
}

func (c *chart) values(password string) fields {
	return fields{"mode": c.Mode, "extra": c.Extra, "password": password}
}

func (c *chart) files() map[string]string {
	templates := []string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: charted}, data: {mode: {{ .Values.mode }}, release: {{ .Release.Name }} }}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: charted}, data: {password: {{ .Values.password | b64enc | quote }} }}`,
		`{{ if .Values.extra }}{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}{{ end }}`,
		`{{ if ` + c.Guard + ` }}{apiVersion: v1, kind: Secret, metadata: {name: generated}, stringData: {password: {{ randAlphaNum 20 | quote }} }}{{ end }}`,
	}
	if c.Hooks {
		for _, k := range hooks {
			templates = append(templates, toJSON(k.manifest("{{ .Values.mode }}")))
		}
	}
	return map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/all.yaml": "---\n" + strings.Join(templates, "\n---\n"),
	}
}

func (c *chart) wanted(a *addon) (all []wanted) {
	add := func(r role, m fields) {
		all = append(all, wanted{id: idIn(a.Namespace, m), addon: a.Name, role: r, manifest: m, isTemplated: true})
	}
	add(ordinary, manifest("ConfigMap", "charted", fields{"data": fields{"mode": c.Mode, "release": a.Name}}))
	add(ordinary, manifest("Secret", "charted", fields{"stringData": fields{"password": c.Password}}))
	if c.Extra {
		add(ordinary, manifest("ConfigMap", "extra", fields{}))
	}
	if c.Hooks {
		for _, k := range hooks {
			add(k.role, k.manifest(c.Mode))
		}
	}
	return append(all, wanted{id: id{"Secret", a.Namespace, "generated"}, addon: a.Name, role: generated})
}
