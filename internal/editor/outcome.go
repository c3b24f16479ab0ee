package editor

import (
	"context"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/wait"
)

// Result is what was done to one object, or would be.
type Result struct {
	event.Change // its Action is empty if the object is unchanged
	// Warning is about the object, or about an edit that matches none.
	Warning string
	// Unchecked says why a plan could not ask the server.
	Unchecked string
}

// Outcome is what an addon's edits or withdrawals came to.
type Outcome struct {
	Results []Result
	// Workloads are those that have been edited or restarted, in this run or an earlier one.
	Workloads []manifest.ID
}

// Report emits an event for each result, and returns their counts.
func (o Outcome) Report(emit event.Sink, addon string) map[event.Result]int {
	counts := map[event.Result]int{}
	for _, r := range o.Results {
		var object *event.Object
		if result := event.Unchanged; r.Object.Name != "" {
			if r.Action != "" {
				result = event.Configured
			}
			object = &r.Object
			counts[result]++
			emit(event.Event{Type: event.TypeObject, Addon: addon, Object: object, Result: result, Message: r.Note})
		}
		if r.Warning != "" {
			emit.Warnf(addon, object, "%s", r.Warning)
		}
	}
	return counts
}

// Plan adds an addon's edits to its plan.
func (e *Editor) Plan(ctx context.Context, waiter *wait.Waiter, addon *graph.Addon, plan *event.AddonPlan) error {
	outcome, err := e.Apply(ctx, wait.Gatekeeper{Waiter: waiter}, addon)
	return outcome.addTo(plan, err)
}

// PlanWithdrawal adds to an addon's plan the withdrawal of its edits of some objects.
func (e *Editor) PlanWithdrawal(ctx context.Context, waiter *wait.Waiter, ids []manifest.ID, plan *event.AddonPlan) error {
	outcome, err := e.Withdraw(ctx, waiter, plan.Addon, ids)
	return outcome.addTo(plan, err)
}

// addTo adds the results to an addon's plan, and err too if `up` would fail on it. It returns any other error.
func (o Outcome) addTo(plan *event.AddonPlan, err error) error {
	for _, r := range o.Results {
		var object *event.Object
		if r.Object.Name != "" {
			object = &r.Object
		}
		if r.Action != "" {
			plan.Changes = append(plan.Changes, r.Change)
		} else if object != nil {
			plan.Unchanged++
		}
		if r.Warning != "" {
			plan.Notes = append(plan.Notes, event.Note{Object: object, Message: r.Warning})
		}
		if r.Unchecked != "" {
			plan.Notes = append(plan.Notes, event.Note{Object: object, Message: "its edit could not be checked in full: " + r.Unchecked})
		}
	}
	if kube.IsPermanent(err) {
		plan.Failures = append(plan.Failures, failure.List(err)...)
		return nil
	}
	return err
}
