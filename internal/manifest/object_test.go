package manifest

import (
	"reflect"
	"testing"
)

// parseObject parses one object named a, whose other fields are given in flow style.
func parseObject(t *testing.T, apiVersion, kind, metadata, fields string) *Object {
	t.Helper()
	objects, err := Parse("f.yml", []byte("{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {name: a, "+metadata+"}, "+fields+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

// keepsContent fails the test if the object's content has changed by the time the test ends.
func keepsContent(t *testing.T, o *Object) {
	t.Helper()
	original := o.Copy()
	t.Cleanup(func() {
		if !reflect.DeepEqual(o.Object, original.Object) {
			t.Errorf("the input was changed from %v to %v", original.Object, o.Object)
		}
	})
}

func TestInNamespaceChangesOnlyACopy(t *testing.T) {
	for namespace, wantMetadata := range map[string]string{"old": "namespace: old", "new": "namespace: new", "": ""} {
		t.Run("to "+namespace, func(t *testing.T) {
			o := parseObject(t, "v1", "ConfigMap", "namespace: old", "data: {a: b}")
			o.Origin = ChartTemplate
			keepsContent(t, o)
			got, want := o.InNamespace(namespace), parseObject(t, "v1", "ConfigMap", wantMetadata, "data: {a: b}")
			if !reflect.DeepEqual(got.Object, want.Object) || got.Origin != o.Origin || got.Position != o.Position {
				t.Errorf("got %v of origin %d at %s, want %v", got.Object, got.Origin, got.Position, want.Object)
			}
		})
	}
}
