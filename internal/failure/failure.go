// Package failure turns errors into the failures that a user reads.
package failure

import (
	"cmp"
	"errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// Of words any error as a failure, with the field that it is about and advice where those are known.
func Of(err error) event.Failure {
	if failure, ok := errors.AsType[*event.Failure](err); ok {
		return *failure
	}
	return event.Failure{Message: kube.Describe(err), Field: kube.Field(err), Cause: event.Cause{Advice: kube.Advice(err)}}
}

// CauseOf words an error as the cause of a wait that goes on.
func CauseOf(err error) event.Cause {
	return event.Cause{Reason: kube.Describe(err), Advice: kube.Advice(err)}
}

// List takes joined errors apart, and words each as a failure.
func List(err error) []event.Failure {
	switch outermost := err.(type) { //nolint:errorlint // A join inside another error is part of that error's message.
	case *redactedError:
		return outermost.failures
	case *InputError:
		return List(outermost.err)
	case interface{ Unwrap() []error }:
		var failures []event.Failure
		for _, inner := range outermost.Unwrap() {
			failures = append(failures, List(inner)...)
		}
		return failures
	}
	if problem, ok := errors.AsType[*manifest.Problem](err); ok {
		return []event.Failure{{Position: new(event.Position(problem.Position)), Message: problem.Message}}
	}
	return []event.Failure{Of(err)}
}

// At places a failure at a node's object, and at the line of its field. A nil node, or a failure that
// has its object already, leaves it as it is.
func At(n *graph.Node, f event.Failure) event.Failure {
	if n != nil && f.Object == nil {
		f.Object, f.Position = n.ID.Ref(), new(event.Position(n.Locate(f.Field)))
	}
	return f
}

// Compare orders failures by file and line. One with no position keeps its place in a stable sort.
func Compare(a, b event.Failure) int {
	if a.Position == nil || b.Position == nil {
		return 0
	}
	return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line)
}

// InputError is a fault in the usage, the config or a manifest, as opposed to one of the cluster.
type InputError struct{ err error }

// Input marks an error as an InputError. It returns nil for nil.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return &InputError{err}
}

func (e *InputError) Error() string { return e.err.Error() }
func (e *InputError) Unwrap() error { return e.err }
