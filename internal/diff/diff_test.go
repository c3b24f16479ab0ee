package diff

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

func parse(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifest.Parse("app.yml", []byte(document))
	ct.Must(t, err)
	return objects[0].Unstructured
}

func configMap(metadata, rest string) string { return ct.Object("v1", "ConfigMap", metadata, rest) }
func secret(metadata, rest string) string    { return ct.Object("v1", "Secret", metadata, rest) }
func deployment(spec string) string {
	return ct.Object("apps/v1", "Deployment", "a", "spec: {"+spec+"}")
}

func describeFields(changes []event.FieldChange) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s: %s -> %s", c.Path, c.From, c.To)), " "))
	}
	return strings.Join(lines, "; ")
}

func TestDiffListsTheChangedFields(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"the server's fields": {
			configMap(`a, resourceVersion: "1", generation: 1`, "status: {a: 1}"), configMap(`a, resourceVersion: "2", generation: 2`, "status: {a: 2}"), "",
		},
		"changed, removed and added": {
			configMap("a", "data: {a: old, b: gone}"), configMap("a", `data: {a: "<new>", c: added}`),
			`data.a: "old" -> "<new>"; data.b: "gone" ->; data.c: -> "added"`,
		},
		"a key with a dot": {configMap("a", ""), configMap("a", "data: {app.conf: x}"), `data[app.conf]: -> "x"`},
		"an empty map":     {deployment(""), deployment("strategy: {}"), "spec.strategy: -> {}"},
		"an inserted item": {deployment("env: [{name: b}]"), deployment("env: [{name: a}, {name: b}]"), `spec.env[name=a].name: -> "a"`},
		"reordered items": {
			deployment("env: [{name: a}, {name: b}]"), deployment("env: [{name: b}, {name: a}]"),
			`spec.env[0].name: "a" -> "b"; spec.env[1].name: "b" -> "a"`,
		},
		"a repeated name": {deployment("env: [{name: a, v: 1}, {name: a}]"), deployment("env: [{name: a, v: 2}, {name: a}]"), "spec.env[0].v: 1 -> 2"},
		"an unnamed item": {deployment("args: [a, b]"), deployment("args: [a, c]"), `spec.args[1]: "b" -> "c"`},
		"a longer list":   {deployment("args: [a]"), deployment("args: [a, b]"), `spec.args: ["a"] -> ["a","b"]`},
		"a Secret's values": {
			secret("a, annotations: {copy: b2xk}", "data: {a: b2xk}"), secret("a", "data: {a: bmV3}"),
			`data.a: "(hidden)" -> "(hidden)"; metadata.annotations.copy: "(hidden)" ->`,
		},
		"a Secret's harmless fields": {
			secret("a", ""), secret("a, labels: {a: b}, annotations: {bootstrap/owner: demo}", "type: Opaque"),
			`metadata.annotations[bootstrap/owner]: -> "demo"; metadata.labels.a: -> "b"; type: -> "Opaque"`,
		},
	} {
		if got := describeFields(Between(parse(t, c.before), parse(t, c.after))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestUnmetPassesOverDefaultsAndNotation(t *testing.T) {
	for _, c := range []struct{ asked, stored, want string }{
		{"a: 1", "a: 1, b: 2", ""},
		{"a: 1", "a: 2", "spec.a"},
		{"a: {b: x}", "", "spec.a.b"},
		{`a: "", b: null, c: {}, d: [], e: 0`, "a: filled, b: 1, e: 30000", ""},
		{"a: false", "", ""},
		{"a: false", "a: true", "spec.a"},
		{"cpu: 0.5, memory: 1024Mi, pods: 3", `cpu: 500m, memory: 1Gi, pods: "3"`, ""},
		{"cpu: 0.0001", "cpu: 1m", ""},
		{"cpu: 0.5", "cpu: 600m", "spec.cpu"},
		{`at: "2026-01-01T02:00:00+02:00"`, `at: "2026-01-01T00:00:00Z"`, ""},
		{`bundle: "YWJj\nZGVm\n"`, "bundle: YWJjZGVm", ""},
		{"c: [{name: a, image: x}]", "c: [{name: sidecar}, {name: a, image: mirror/x}]", "spec.c[name=a].image"},
		{"c: [{name: a}]", "", "spec.c[name=a].name"},
		{"t: [{key: a}]", "t: [{key: b}, {key: a, operator: Equal}]", ""},
		{"t: [{key: a}]", "t: [{key: b}]", "spec.t"},
	} {
		if got := strings.Join(Unmet(parse(t, deployment(c.asked)), parse(t, deployment(c.stored))), " "); got != c.want {
			t.Errorf("%s stored as %s: got %q, want %q", c.asked, c.stored, got, c.want)
		}
	}
}
