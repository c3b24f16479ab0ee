package apply

import "testing"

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
		if got := describeFields(diff(parse(t, c.before).Unstructured, parse(t, c.after).Unstructured)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
