package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.x.test, annotations: {helm.sh/hook: crd-install}},
  spec: {group: x.test, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`

func hookJob(identity, phase string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {" + identity + ", annotations: {helm.sh/hook: " + phase + "}}}\n---\n"
}

func TestOrderAroundHooks(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": "addons: {app: {chart: {path: chart}, objects: [" + strings.TrimSpace(configMap("inline")) + "]}, policy: {manifests: [policy.yml]}}",
		"policy.yml": `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: all},
  webhooks: [{name: a, failurePolicy: Ignore, rules: [{apiGroups: ["", batch], operations: ["*"], resources: ["*"]}]}]}`,
		"chart/Chart.yaml": chartFile, "chart/crds/widget.yaml": widgetCRD,
		"chart/templates/all.yaml": hookJob("name: pre", "pre-install") + hookJob("name: post", "post-install") + configMap("main"),
	})
	var drawing struct {
		Nodes []struct {
			Key    string
			Object struct{ Name string }
		}
		Edges []struct{ From, To string }
	}
	if err := json.Unmarshal([]byte(expect(t, "graph -o json", 0)), &drawing); err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for _, n := range drawing.Nodes {
		names[n.Key] = n.Object.Name
	}
	var edges []string
	for _, edge := range drawing.Edges {
		edges = append(edges, names[edge.From]+" > "+names[edge.To])
	}
	for _, want := range []string{"widgets.x.test > pre", "inline > pre", "all > pre", "pre > main", "main > post"} {
		if !slices.Contains(edges, want) {
			t.Errorf("no edge %s among %q", want, edges)
		}
	}
}

func TestHooksWithOneGenerateNameStayApart(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": "addons: {app: {chart: {path: chart}}}", "chart/Chart.yaml": chartFile,
		"chart/templates/all.yaml": strings.Repeat(hookJob("generateName: step-", "pre-install"), 2),
	})
	rendered := expect(t, "render", 0)
	if names := strings.Split(rendered, "name: step-"); len(names) != 3 || names[1][:5] == names[2][:5] || rendered != expect(t, "render", 0) {
		t.Errorf("got %s", rendered)
	}
}

func TestChartThatIsNotChosenCannotFailForWantOfAKind(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": "addons: {app: {chart: {path: chart}}, kinds: {manifests: [crd.yml]}, other: {objects: [" + strings.TrimSpace(configMap("a")) + "]}}",
		"crd.yml":     widgetCRD, "chart/Chart.yaml": chartFile,
		"chart/templates/all.yaml": `{{ if not (.Capabilities.APIVersions.Has "x.test/v1") }}{{ fail "no widgets" }}{{ end }}` + configMap("b"),
	})
	expect(t, "render --only other", 0)
	expect(t, "render --only app", 2, "no widgets")
}
