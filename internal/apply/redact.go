package apply

import (
	"errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/wait"
)

// Redact returns message as it is.
//
// Deprecated: package redact hides secret values in all that a run reports.
func Redact(_ *plan.Desired, message string) string { return message }

const hidden = redact.Hidden

// Locate turns a permanent error about a node's object into a failure that names its file and line.
// It returns any other error, and nil, as it is.
func Locate(n *graph.Node, _ *plan.Desired, err error) error {
	if !kube.IsPermanent(err) {
		return err
	}
	located := failure.At(n, failure.Of(err))
	if _, blocked := errors.AsType[wait.BlockedError](err); blocked {
		return wait.BlockedError{Failure: &located}
	}
	return &located
}

// CauseOf words a transient error about an object as the cause of a wait.
func CauseOf(_ *plan.Desired, err error) event.Cause { return failure.CauseOf(err) }
