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

func TestLocateLocatesOnlyPermanentErrors(t *testing.T) {
	o := parse(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: hunter2\n")
	n := &graph.Node{Object: o, ID: o.ID()}

	f, _ := errors.AsType[*event.Failure](Locate(n, &kube.PermanentError{Message: "it is weak", Field: "stringData.password"}))
	if f == nil || f.Message != "it is weak" || f.Position.String() != "app.yml:5" || f.Object.Name != "a" {
		t.Errorf("got %+v", f)
	}
	if blocked, _ := errors.AsType[wait.BlockedError](Locate(n, wait.Blocked("a CRD", "other"))); blocked.Failure == nil || blocked.Failure.Object == nil {
		t.Errorf("a blocked wait gives %+v", blocked)
	}
	for _, transient := range []error{nil, io.EOF} {
		if got := Locate(n, transient); !errors.Is(got, transient) {
			t.Errorf("%v gives %v", transient, got)
		}
	}
}
