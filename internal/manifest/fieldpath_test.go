package manifest

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParseFieldPath(t *testing.T) {
	for text, want := range map[string]FieldPath{
		"spec.replicas":                        {"spec", "replicas"},
		".spec.replicas":                       {"spec", "replicas"},
		"webhooks[*].rules":                    {"webhooks", "*", "rules"},
		"webhooks[0].rules[1]":                 {"webhooks", "0", "rules", "1"},
		"webhooks[name=a.example.com].rules":   {"webhooks", "name=a.example.com", "rules"},
		`webhooks[name="a.example.com"].rules`: {"webhooks", "name=a.example.com", "rules"},
		"metadata.annotations[a.io/b]":         {"metadata", "annotations", "a.io/b"},
		"data['a.yml']":                        {"data", "a.yml"},
		"/webhooks/0/rules":                    {"webhooks", "0", "rules"},
		"/metadata/labels/a.io~1b~01":          {"metadata", "labels", "a.io/b~1"},
	} {
		if got, err := ParseFieldPath(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %q and %v, want %q", text, got, err, want)
		}
	}
	for want, texts := range map[string][]string{
		"is not a path": {"", "spec..replicas", "spec.", "a[", "a[]", "a[0]b", "$.spec", "{.spec.replicas}", `a[?(@.name=="b")]`, ".a | .b"},
		"an empty step": {"/", "/spec/", `a[""]`},
		"`create_only`": {"*", "kind", "/apiVersion", "metadata", "metadata.name", "metadata.namespace", "metadata.*"},
	} {
		for _, text := range texts {
			if got, err := ParseFieldPath(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %q and %v, want an error with %q", text, got, err, want)
			}
		}
	}
}

func TestFieldPathCopy(t *testing.T) {
	decode := func(text string) map[string]any {
		value, err := DecodeYAML([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return value.(map[string]any)
	}
	for _, c := range []struct{ name, path, from, to, want string }{
		{"a value", "s.a", "s: {a: 1, b: 1}", "s: {a: 2, b: 2}", "s: {a: 1, b: 2}"},
		{"a whole list", "l", "l: [1, 2]", "l: [3]", "l: [1, 2]"},
		{"what from lacks is removed", "s.a", "{}", "s: {a: 2, b: 2}", "s: {b: 2}"},
		{"no field is added", "s.a", "s: {a: 1}", "s: {b: 2}", "s: {b: 2}"},
		{"every key", "s.*", "s: {a: 1, c: 1}", "s: {a: 2, b: 2}", "s: {a: 1}"},
		{"a path through a scalar", "s.a.b", "s: {a: {b: 1}}", "s: {a: 2}", "s: {a: 2}"},
		{"items pair by name", "l[*].v", "l: [{name: b, v: 1}, {name: a, v: 2}]", "l: [{name: a, v: 0}, {name: b, v: 0}]", "l: [{name: a, v: 2}, {name: b, v: 1}]"},
		{"items pair by the path's key", "l[port=80].v", "l: [{port: 1}, {port: 80, v: 1}]", "l: [{port: 80, v: 0}, {port: 1, v: 0}]", "l: [{port: 80, v: 1}, {port: 1, v: 0}]"},
		{"other items pair by index", "/l/1/v", "l: [{v: 1}, {v: 2}]", "l: [{v: 0}, {v: 0}]", "l: [{v: 0}, {v: 2}]"},
		{"an item that from lacks is removed", "l[name=b]", "l: [{name: a}]", "l: [{name: a}, {name: b}]", "l: [{name: a}]"},
		{"a new item gets its first value", "l[*].v", "l: [{name: a, v: 1}]", "l: [{name: a, v: 0}, {name: b, v: 0}]", "l: [{name: a, v: 1}, {name: b, v: 0}]"},
		{"a null item that is not picked stays", "l[1]", "l: [1, 2]", "l: [null, 0]", "l: [null, 2]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, err := ParseFieldPath(c.path)
			if err != nil {
				t.Fatal(err)
			}
			from, to := decode(c.from), decode(c.to)
			if path.Copy(from, to); !reflect.DeepEqual(to, decode(c.want)) || !reflect.DeepEqual(from, decode(c.from)) {
				t.Errorf("got %v from %v, want %s", to, from, c.want)
			}
		})
	}
}
