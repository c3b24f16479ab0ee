package plan

import (
	"errors"
	"reflect"
	"testing"

	"example.com/bootstrap/internal/event"
)

func TestEachOperationWritesSettlesOrDoesNeither(t *testing.T) {
	for operation, want := range map[Operation]struct{ writes, needsNoWrite bool }{
		Create: {writes: true}, Update: {writes: true}, Recreate: {writes: true}, Delete: {writes: true},
		Leave: {needsNoWrite: true}, Skip: {needsNoWrite: true},
		Refuse: {}, AwaitDeletion: {}, ReadWhole: {}, Run: {}, Keep: {}, Forget: {},
		"": {}, // An object that could not be observed has the zero Decision, and must not pass for settled.
	} {
		d := Decision{Operation: operation}
		if d.Writes() != want.writes || d.NeedsNoWrite() != want.needsNoWrite || (d.Err() != nil) != (operation == Refuse) {
			t.Errorf("%q: Writes is %t, NeedsNoWrite %t and Err %v", operation, d.Writes(), d.NeedsNoWrite(), d.Err())
		}
	}
}

func TestARefusalBecomesAFailureWithItsFieldAndAdvice(t *testing.T) {
	got, _ := errors.AsType[*event.Failure](Decision{Operation: Refuse, Message: "no", Field: "spec.f", Advice: "undo it"}.Err())
	if want := (&event.Failure{Message: "no", Field: "spec.f", Cause: event.Cause{Advice: "undo it"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
