package event

import (
	"encoding/json"
	"testing"
)

func TestSummarySucceedsUnlessAnAddonDidNotFinish(t *testing.T) {
	for state, want := range map[State]bool{Ready: true, Applied: true, Removed: true, Left: true, Failed: false, Blocked: false, Interrupted: false} {
		summary := &Summary{}
		OutcomeOf(summary, "sound", Ready)
		OutcomeOf(summary, "other", state)
		OutcomeOf(summary, "other", Ready) // An addon keeps its first outcome.
		if got := summary.Succeeded(); got != want || len(summary.Addons) != 2 {
			t.Errorf("with an addon that is %s, Succeeded is %t over %d addons", state, got, len(summary.Addons))
		}
	}
}

func TestEveryActionButKeepIsAChange(t *testing.T) {
	for action, want := range map[Action]bool{Create: true, Update: true, Recreate: true, Delete: true, Run: true, Keep: false} {
		plan := &Plan{Addons: []*AddonPlan{{Unchanged: 1}, {Changes: []Change{{Action: action}}}}}
		if plan.HasChanges() != want || !plan.Succeeds() {
			t.Errorf("with a %s, HasChanges is %t and Succeeds %t", action, plan.HasChanges(), plan.Succeeds())
		}
	}
	if (&Plan{Addons: []*AddonPlan{{}, {Failures: []Failure{{}}}}}).Succeeds() {
		t.Error("a plan with a failure succeeds")
	}
}

func TestJSONFlattensCausesAndLeavesOutWhatIsUnset(t *testing.T) {
	object := &Object{Kind: "Namespace", Name: "web"}
	for want, value := range map[string]any{
		`{"type":"object","addon":"a","object":{"kind":"Namespace","name":"web"},"result":"created"}`: Event{Type: TypeObject, Addon: "a", Object: object, Result: Created},
		`{"type":"waiting","wait":"nodes","reason":"none yet"}`:                                       Event{Type: TypeWaiting, Wait: "nodes", Cause: Cause{Reason: "none yet"}},
		`{"type":"addon","state":"ready"}`:                                                            Event{Type: TypeAddon, State: Ready, Outcome: &Outcome{Addon: "a"}},
		`{"position":{"file":"a.yml"},"message":"bad","advice":"mend it"}`:                            Failure{Position: &Position{File: "a.yml"}, Message: "bad", Cause: Cause{Advice: "mend it"}},
		`{"addon":"a","state":"left","seconds":0,"counts":{}}`:                                        OutcomeOf(&Summary{}, "a", Left),
	} {
		if got, err := json.Marshal(value); err != nil || string(got) != want {
			t.Errorf("got %s and the error %v, want %s", got, err, want)
		}
	}
}
