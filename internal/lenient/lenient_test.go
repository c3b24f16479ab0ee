package lenient

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	ct "example.com/bootstrap/e2e/clustertest"
)

func podWith(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	ct.Must(t, yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, "+fields+"}"), object))
	return object
}

func typedPatchError(lines ...string) error {
	return errors.New("failed to create typed patch object (a/b; /v1, Kind=Pod): errors:\n  " + strings.Join(lines, "\n  "))
}

func TestMend(t *testing.T) {
	env := typedPatchError(`.env: duplicate entries for key [name="A"]`)
	ports := typedPatchError(`.c[name="a"].ports: duplicate entries for key [containerPort=53,protocol="UDP"]`)
	null := func(path string) error {
		return fmt.Errorf("apply: %w", apierrors.NewInvalid(schema.GroupKind{}, "a", validation.ErrorList{
			validation.TypeInvalid(validation.NewPath(path), "null", path+` in body must be of type string: "null"`)}))
	}
	const leftOut = "env[0] defines A, as a later entry does, and is left out"
	for name, c := range map[string]struct {
		object    string
		rejection error
		want      string // "" if it can't be mended
		warnings  []string
	}{
		"the last definition wins, in its place": {`env: [{name: A, value: x}, {name: B, value: b}, {name: A, value: $(B)}]`, env,
			`env: [{name: B, value: b}, {name: A, value: $(B)}]`, []string{leftOut}},
		"references see the definition before them": {`env: [{name: A, value: x}, {name: B, value: $(A) $$(A) $(AB)}, {name: A, value: $(A)/z}, {name: C, value: $(A)}]`, env,
			`env: [{name: B, value: x $$(A) $(AB)}, {name: A, value: x/z}, {name: C, value: $(A)}]`, []string{leftOut}},
		"a value hides a valueFrom": {`env: [{name: A, valueFrom: {}}, {name: A, value: x}]`, env, `env: [{name: A, value: x}]`, []string{leftOut}},
		"a valueFrom that is referred to stays": {`env: [{name: A, valueFrom: {}}, {name: A, value: $(A)/z}, {name: A_HIDDEN_1}]`, env,
			`env: [{name: A_HIDDEN_2, valueFrom: {}}, {name: A, value: $(A_HIDDEN_2)/z}, {name: A_HIDDEN_1}]`,
			[]string{"env[0] defines A, as a later entry does, and is renamed A_HIDDEN_2 for the entries that refer to it"}},
		"entries that are no variables": {`env: [null, 1, {}, {}]`, env, "", nil},
		"UDP has one spelling": {`c: [{ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: UDP, name: b}, {containerPort: 53}]}]`, ports,
			`c: [{ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]`,
			[]string{"c[0].ports[2] repeats an earlier port, and is left out, so nothing can use its name or host port", "c[0].ports[3] repeats an earlier port, and is left out"}},
		"a key with brackets and quotes": {`c: [{name: 'a"].b', "x[0].y": 1}]`, typedPatchError(`.c[name="a\"].b"].x[0].y: field not declared in schema`),
			`c: [{name: 'a"].b'}]`, []string{"c[0].x[0].y is not a field of this kind, and is left out"}},
		"a dotted key beside the real field": {`c: [{a.b: 1, a: {b: 2}}, {a: {b: 3}}]`, typedPatchError(`.c[0].a.b: field not declared in schema`),
			`c: [{a: {b: 2}}, {a: {b: 3}}]`, []string{"c[0].a.b is not a field of this kind, and is left out"}},
		"a webhook's own decoding":   {`a: 1`, errors.New(`admission webhook "w" denied the request: strict decoding error: unknown field "a"`), "", nil},
		"a fault of the live object": {`a: 1`, errors.New("failed to create typed live object (a/b; /v1, Kind=Pod): errors:\n  .a: field not declared in schema"), "", nil},
		"a field that isn't there":   {`a: 1`, typedPatchError(".b: field not declared in schema"), "", nil},
		"only the nulls of a list":   {`c: [{a: null}, {a: x}]`, null("c[0].a"), `c: [{}, {a: x}]`, []string{"c[0].a is null, and is left out"}},
		"a null item":                {`c: [null]`, null("c[0]"), "", nil},
		"no rejection":               {`a: null`, nil, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			object := podWith(t, c.object)
			var want *unstructured.Unstructured
			if c.want != "" {
				want = podWith(t, c.want)
			}
			got, warnings := Mend(object, c.rejection, true)
			if diff := cmp.Diff(want, got) + cmp.Diff(c.warnings, warnings); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(podWith(t, c.object), object); diff != "" {
				t.Error("the argument changed:", diff)
			}
		})
	}
}

func TestNoAdviceForOtherErrors(t *testing.T) {
	for _, err := range []error{nil, errors.New("busy"), typedPatchError(`.data.a: expected string, got &value.valueUnstructured{Value:map[string]interface {}{"a":1}}`)} {
		if advice := Advice(err); advice != "" {
			t.Errorf("the advice for %v is %q", err, advice)
		}
	}
}
