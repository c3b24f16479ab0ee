package failure

import (
	"errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/redact"
)

// Redacted returns an error whose text and List have no secret value, and in which errors.Is and errors.As
// find what they find in err. It returns nil for nil.
func Redacted(err error, secrets *redact.Redactor) error {
	if err == nil {
		return nil
	}
	redacted := &redactedError{text: secrets.Text(err.Error()), err: err}
	for _, f := range List(err) {
		redacted.failures = append(redacted.failures, secrets.Failure(f))
	}
	if f, ok := errors.AsType[*event.Failure](err); ok {
		redacted.first = new(secrets.Failure(*f))
	}
	return redacted
}

// redactedError has no Unwrap, because loggers that print each error of a chain would then show the values.
type redactedError struct {
	text     string
	failures []event.Failure
	first    *event.Failure // what errors.As would find in err
	err      error
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Is(target error) bool { return errors.Is(e.err, target) }

func (e *redactedError) As(target any) bool {
	if to, wantsFailure := target.(**event.Failure); wantsFailure && e.first != nil {
		*to = e.first
		return true
	}
	return errors.As(e.err, target)
}
