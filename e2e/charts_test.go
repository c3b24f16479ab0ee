package e2e

import "testing"

func TestChartSeesTheLiveCluster(t *testing.T) {
	e := newEnv(t)
	e.create(namespace("$N"), configMap("given", "color: green"))
	e.chart("",
		configMap("facts", `color: '{{ dig "data" "color" "none" (lookup "v1" "ConfigMap" .Release.Namespace "given") }}', `+
			`absent: '{{ lookup "v1" "ConfigMap" .Release.Namespace "absent" | len }}', unserved: '{{ lookup "no.test/v1" "Thing" "" "" | len }}', `+
			`listed: '{{ range (lookup "v1" "Namespace" "" "").items }}{{ if eq .metadata.name "$N" }}yes{{ end }}{{ end }}', `+
			`version: "{{ .Capabilities.KubeVersion.Version }}", jobs: '{{ .Capabilities.APIVersions.Has "batch/v1/Job" }}', `+
			`gone: '{{ .Capabilities.APIVersions.Has "extensions/v1beta1" }}'`),
		configMap("$N, namespace: kube-public", ""),
		`{{ if not (lookup "v1" "Namespace" "" "default") }}{{ fail "no cluster" }}{{ end }}`)
	e.up()
	version, err := e.typed.ServerVersion()
	must(t, err)
	e.expectField(inNamespace(configMaps, "facts"),
		"map[absent:0 color:green gone:false jobs:true listed:yes unserved:0 version:"+version.GitVersion+"]", "data")
	e.get(ref{configMaps, "kube-public", "$N"})
	e.expectSettled()
	e.run("status").expect(0, "1.2.3", "healthy")
}

func TestChartSeesTheKindsThatTheRunAdds(t *testing.T) {
	e := newEnv(t)
	e.chart("", configMap("always", ""), `{{ if .Capabilities.APIVersions.Has "$N.test/v1/Widget" }}`+"\n"+widget("optional", "")+"\n{{ end }}")
	e.write("operator/Chart.yaml", "{apiVersion: v2, name: operator, version: 1.0.0}")
	e.write("operator/templates/crd.yaml", `{{ if not (.Capabilities.APIVersions.Has "$N.test/v1") }}`+"\n"+crd("Widget", "widgets", "Namespaced")+"\n{{ end }}", configMap("operator", ""))
	e.config("app: {namespace: $N, chart: {path: chart}}", "operator: {namespace: $N, chart: {path: operator}}")
	e.up("--only", "app").expectNot("Widget")
	e.up()
	e.get(inNamespace(widgets, "optional"))
	e.expectSettled()
}

func TestChartCRDsAreUpgraded(t *testing.T) {
	e := newEnv(t)
	e.write("chart/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}")
	e.write("chart/charts/part/crds/widget.yaml", crd("Widget", "widgets", "Namespaced"))
	e.chart("", widget("one", ""))
	e.up()
	e.write("chart/charts/part/crds/widget.yaml", crd("Widget", "widgets", "Namespaced", crdVersion("v1", true, "shade: {type: string}")))
	e.chart("", widget("one", "shade: dark"))
	e.up().expect(0, "configured CustomResourceDefinition")
	e.expectField(inNamespace(widgets, "one"), "dark", "spec", "shade")
}

func TestRandomValuesOfAChart(t *testing.T) {
	e := newEnv(t)
	templates := []string{
		object("v1", "Secret", "fresh", `stringData: {password: "{{ randAlphaNum 20 }}"}`),
		`{{ $kept := dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "kept") }}` + "\n" +
			object("v1", "Secret", "kept", `data: {password: "{{ $kept }}"}`),
		object("v1", "Secret", "given", `stringData: {password: "{{ .Values.password }}"}`),
	}
	e.write("chart/templates/NOTES.txt", "Log in with {{ .Values.password }}.")
	e.chart("values: {password: correct-horse}", templates...)
	e.up().expect(0, "`create_only: [{kind: Secret, name: fresh}]`", "Log in with (hidden).").expectNot("correct-horse")
	e.chart("values: {password: correct-horse}, create_only: [{kind: Secret, name: fresh}]", templates...)
	e.up().expectNot("warning")
	e.expectSettled()
}

func TestChartThatLooksUpItsOwnSecretIsSettledAtOnce(t *testing.T) {
	e := newEnv(t)
	e.write("chart/templates/_password.tpl",
		`{{ define "password" }}{{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "own") }}{{ end }}`)
	e.chart("", object("v1", "Secret", "own", `data: {password: '{{ include "password" . }}'}`), configMap("user", `checksum: '{{ include "password" . | sha256sum }}'`))
	e.up().expectNot("warning")
	e.expectSettled()
}

func TestChartThatFailsToRenderWritesNothing(t *testing.T) {
	e := newEnv(t)
	e.chart("", configMap("a", `host: '{{ required "give a host" .Values.host }}'`))
	e.run("up").expect(2, "cluster.yml:3", "templates/all.yaml:1", "give a host")
	e.chart("", configMap("a", ""))
	e.write("chart/Chart.yaml", `{apiVersion: v2, name: shop, version: 1.2.3, kubeVersion: "<1.20.0"}`)
	e.run("up").expect(2, "chart shop needs Kubernetes <1.20.0")
	e.expectWrites("", 0)
}
