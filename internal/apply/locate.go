package apply

import (
	"errors"

	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/wait"
)

// Locate turns a permanent error about a node's object into a failure that names its file and line.
// It returns any other error, and nil, as it is.
func Locate(n *graph.Node, err error) error {
	if !kube.IsPermanent(err) {
		return err
	}
	located := failure.At(n, failure.Of(err))
	if _, blocked := errors.AsType[wait.BlockedError](err); blocked {
		return wait.BlockedError{Failure: &located}
	}
	return &located
}
