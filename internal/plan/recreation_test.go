package plan

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func TestRecreateSparesWhatCannotBeMadeAgain(t *testing.T) {
	value := field("c2VjcmV0", "data", "key")
	holds := func(manager, section string) edit {
		return managedBy(manager, metav1.ManagedFieldsOperationApply, "", `{"f:`+section+`":{"f:key":{}}}`)
	}
	generated := outdated
	generated.Generated = true
	secret, placeholder := desired(manifest.Secret, recreate, content(value)), desired(manifest.Secret, recreate, content(field("", "data", "key")))
	for name, c := range map[string]struct {
		desired  *Desired
		recorded record.Entry
		live     edit
		refusal  string
	}{
		"marked to be kept":           {desired(manifest.ConfigMap, recreate), outdated, annotated(keepAnnotation, "Keep"), "it is marked"},
		"a Job marked to be kept":     {desired(manifest.Job), outdated, annotated(keepAnnotation, "keep"), "it is marked"},
		"generated":                   {secret, generated, value, "generated values"},
		"filled":                      {placeholder, outdated, all(value, holds("ann", "data")), "that ann put there"},
		"filled through stringData":   {placeholder, outdated, all(value, holds("bootstrap/n", "data"), holds("ann", "stringData")), "that ann put there"},
		"a key that was added":        {desired(manifest.Secret, recreate), outdated, all(value, holds("ann", "data")), "that ann put there"},
		"a value that is replaced":    {secret, outdated, all(value, holds("ann", "data")), ""},
		"our own key, which has left": {desired(manifest.Secret, recreate), outdated, all(value, holds("bootstrap/n", "data")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := Decide(c.desired, c.recorded, immutable(whole(annotated(OwnerAnnotation, "n"), c.live)), Policy{Owner: Owner{Name: "n"}})
			if want := map[bool]Operation{true: Recreate, false: Refuse}[c.refusal == ""]; got.Operation != want || !strings.Contains(got.Advice, c.refusal) {
				t.Errorf("got %+v, want %s with %q", got, want, c.refusal)
			}
		})
	}
}
