package manifest

import (
	"errors"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {b: c}}\n---\n# only a comment\n...\n",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}]} {}`,
		"apiVersion: rbac.authorization.k8s.io/v1\r\nkind: RoleList\r\nitems:\r\n- &a {metadata: {name: a}}\r\n- *a",
		"\xff\xfek\x00i\x00n\x00d\x00:\x00 \x00A\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := Parse("a.yml", data)
		if problem, placed := errors.AsType[*Problem](err); err != nil && (!placed || problem.File != "a.yml") {
			t.Fatalf("an error that names no place: %v", err)
		}
		for _, o := range objects {
			// Copy panics on content that is not JSON.
			if id := o.Copy().ID(); id.Kind == "" || id.Name == "" || o.Locate("metadata.name").Line < 1 {
				t.Fatalf("%v at %v can't be addressed or located", id, o.Position)
			}
		}
	})
}
