package engine

import (
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
)

func isPermanent(err error) bool { return kube.IsPermanent(err) }

var asFailure, about = failure.Of, failure.At
