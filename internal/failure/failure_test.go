package failure

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

func at(file string, line int) *event.Position { return &event.Position{File: file, Line: line} }

func TestListGivesAFailureForEachJoinedError(t *testing.T) {
	type failures = []event.Failure
	a, b, c := errors.New("a"), errors.New("b"), errors.New("c")
	worded := event.Failure{Message: "it failed", Position: at("a.yml", 1), Cause: event.Cause{Reason: "why", Log: []string{"log"}}}
	for _, row := range []struct {
		name string
		err  error
		want failures
	}{
		{"a plain error", a, failures{{Message: "a"}}},
		{"a wrapped failure stays as it is", fmt.Errorf("context: %w", &worded), failures{worded}},
		{"a permanent error keeps its field and advice", &kube.PermanentError{Message: "no", Field: "spec", Advice: "undo it"},
			failures{{Message: "no", Field: "spec", Cause: event.Cause{Advice: "undo it"}}}},
		{"a rejection gets a field and advice", apierrors.NewInvalid(manifest.Pod, "x", field.ErrorList{field.Required(field.NewPath("spec", "containers"), "")}),
			failures{{Message: `Pod "x" is invalid: spec.containers: Required value`, Field: "spec.containers", Cause: event.Cause{Advice: "correct the manifest"}}}},
		{"a problem's position leaves its message", manifest.Position{File: "a.yml", Line: 3}.Errorf("bad"), failures{{Position: at("a.yml", 3), Message: "bad"}}},
		{"nested joins are flattened", Input(errors.Join(a, Input(errors.Join(b, c)))), failures{{Message: "a"}, {Message: "b"}, {Message: "c"}}},
		{"a join inside a message stays whole", fmt.Errorf("both: %w", errors.Join(a, b)), failures{{Message: "both: a\nb"}}},
	} {
		t.Run(row.name, func(t *testing.T) {
			if got := List(row.err); !reflect.DeepEqual(got, row.want) {
				t.Errorf("got %+v, want %+v", got, row.want)
			}
		})
	}
}

func TestCauseOfHasTheErrorsWordsAndAdvice(t *testing.T) {
	got := CauseOf(&kube.PermanentError{Message: "no", Advice: "undo it"})
	if want := (event.Cause{Reason: "no", Advice: "undo it"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAtPlacesAFailureThatHasNoObjectYet(t *testing.T) {
	objects, err := manifest.Parse("a.yml", []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  key: value\n"))
	if err != nil {
		t.Fatal(err)
	}
	n := &graph.Node{Object: objects[0], ID: objects[0].ID()}
	for _, c := range []struct {
		name    string
		node    *graph.Node
		failure event.Failure
		want    string
	}{
		{"at its object", n, event.Failure{}, "a.yml:1 ConfigMap x"},
		{"at its field", n, event.Failure{Field: "data.key"}, "a.yml:5 ConfigMap x"},
		{"nowhere without a node", nil, event.Failure{}, "<nil> <nil>"},
		{"not over another object", n, event.Failure{Object: &event.Object{Kind: "Pod", Name: "y"}}, "<nil> Pod y"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if f := At(c.node, c.failure); fmt.Sprint(f.Position, " ", f.Object) != c.want {
				t.Errorf("got %v %v, want %s", f.Position, f.Object, c.want)
			}
		})
	}
}

func TestCompareGoesByFileAndThenLine(t *testing.T) {
	want := []event.Failure{{Position: at("a.yml", 2)}, {Position: at("a.yml", 10)}, {Position: at("b.yml", 1)}}
	got := []event.Failure{want[2], want[1], want[0]}
	if slices.SortStableFunc(got, Compare); !reflect.DeepEqual(got, want) {
		t.Errorf("the order is %v, %v, %v", got[0].Position, got[1].Position, got[2].Position)
	}
	if Compare(want[0], event.Failure{}) != 0 || Compare(event.Failure{}, want[0]) != 0 {
		t.Error("a failure with no position does not keep its place")
	}
}

func TestInputMarksAnErrorAndKeepsItsWordsAndCause(t *testing.T) {
	cause := errors.New("bad")
	err := Input(cause)
	if _, marked := errors.AsType[*InputError](err); !marked || !errors.Is(err, cause) || err.Error() != "bad" {
		t.Errorf("got %#v", err)
	}
	if err := Input(nil); err != nil {
		t.Errorf("no error became %#v", err)
	}
}
