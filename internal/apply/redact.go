package apply

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/wait"
)

var quotedValue = regexp.MustCompile(`(, got |Invalid value: ).*`)

// Redact takes a Secret's values out of a message about it, as the server and webhooks may quote them.
func Redact(d *plan.Desired, message string) string {
	if !d.Is(manifest.Secret) {
		return message
	}
	// A value of the wrong type comes back in Go's notation, which no search would find.
	if strings.Contains(message, "expected ") {
		message = quotedValue.ReplaceAllString(message, "${1}"+hidden)
	}
	for _, value := range manifest.Map(d.Object, "data") {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		for _, form := range []string{encoded, strings.TrimSpace(string(decoded))} {
			if len(form) >= minSecretLength {
				message = strings.ReplaceAll(message, form, hidden)
			}
		}
	}
	return message
}

const (
	hidden = "(hidden)"
	// Hiding a shorter value would garble the message, and show the value by where it garbles.
	minSecretLength = 4
)

// Locate turns a permanent error about a node's object into a failure that names its file and line, and hides a Secret's values.
// It returns any other error, and nil, as it is.
func Locate(n *graph.Node, d *plan.Desired, err error) error {
	if !kube.IsPermanent(err) {
		return err
	}
	located := failure.At(n, failure.Of(err))
	located.Message = Redact(d, located.Message)
	if _, blocked := errors.AsType[wait.BlockedError](err); blocked {
		return wait.BlockedError{Failure: &located}
	}
	return &located
}

// CauseOf words a transient error about an object as the cause of a wait, and hides a Secret's values.
func CauseOf(d *plan.Desired, err error) event.Cause {
	cause := failure.CauseOf(err)
	cause.Reason = Redact(d, cause.Reason)
	return cause
}
