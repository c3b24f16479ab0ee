package failure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
)

func TestARedactedErrorKeepsItsPartsAndItsCauses(t *testing.T) {
	secrets := &redact.Redactor{}
	secrets.Learn("hunter2")
	err := Redacted(Input(errors.Join(
		manifest.Position{File: "a.yml", Line: 3}.Errorf("hunter2 is weak"),
		&event.Failure{Message: "it crashed", Cause: event.Cause{Log: []string{"hunter2"}}},
		fmt.Errorf("hunter2: %w", context.Canceled),
	)), secrets)

	failures := List(err)
	first, isFailure := errors.AsType[*event.Failure](err)
	if _, isInput := errors.AsType[*InputError](err); !isInput || !isFailure || !errors.Is(err, context.Canceled) {
		t.Fatalf("errors.As or errors.Is misses a cause of %v", err)
	}
	if all := fmt.Sprintf("%+v %v %v %v", err, errors.Unwrap(err), failures, *first); strings.Contains(all, "hunter2") {
		t.Errorf("the value shows in %s", all)
	}
	if len(failures) != 3 || failures[0].Position.Line != 3 || failures[0].Message != "(hidden) is weak" {
		t.Errorf("the failures are %+v", failures)
	}
	if err := Redacted(nil, secrets); err != nil {
		t.Errorf("nil gives %v", err)
	}
}
