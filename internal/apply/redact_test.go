package apply

import (
	"errors"
	"io"
	"testing"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/wait"
)

func TestRedactHidesASecretsValues(t *testing.T) {
	d := Prepare(parse(t, secret("a", `stringData: {password: "hunter2\n", short: den}`)))
	for message, want := range map[string]string{
		"denied: hunter2 is weak":           "denied: (hidden) is weak",
		"denied: aHVudGVyMgo= is weak":      "denied: (hidden) is weak",
		"data.a: expected string, got 1234": "data.a: expected string, got (hidden)",
		`type: Invalid value: "a"`:          `type: Invalid value: "a"`,
	} {
		if got := Redact(d, message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := CauseOf(d, errors.New("retry hunter2")).Reason; got != "retry (hidden)" {
		t.Errorf("the cause of a wait is %q", got)
	}
}

func TestLocateLocatesAndRedactsOnlyPermanentErrors(t *testing.T) {
	o := parse(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: hunter2\n")
	n, d := &graph.Node{Object: o, ID: o.ID()}, Prepare(o)

	f, _ := errors.AsType[*event.Failure](Locate(n, d, &kube.PermanentError{Message: "hunter2 is weak", Field: "stringData.password"}))
	if f == nil || f.Message != "(hidden) is weak" || f.Position.String() != "app.yml:5" || f.Object.Name != "a" {
		t.Errorf("got %+v", f)
	}
	if blocked, _ := errors.AsType[wait.BlockedError](Locate(n, d, wait.Blocked("a CRD", "other"))); blocked.Failure == nil || blocked.Failure.Object == nil {
		t.Errorf("a blocked wait gives %+v", blocked)
	}
	for _, transient := range []error{nil, io.EOF} {
		if got := Locate(n, d, transient); !errors.Is(got, transient) {
			t.Errorf("%v gives %v", transient, got)
		}
	}
}
