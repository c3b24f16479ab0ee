package bootstrap

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/report"
)

// ErrDeclined is what a [RunError] wraps when the function of [WithConfirm] has declined [Cluster.Down].
var ErrDeclined = deploy.ErrDeclined

// InputError says that the config, a manifest or an argument is wrong, or that a source can't be had, even for lack of time.
// No addon was written. The command line exits with 2 on it.
type InputError struct {
	// Failures has every problem that was found, with its file and line where it has one.
	Failures []Failure

	causes []error
}

func (e *InputError) Error() string { return describe(e.Failures) }

// Unwrap gives the underlying errors, and the context's if that has ended.
func (e *InputError) Unwrap() []error { return withoutNil(e.causes) }

// newInputError returns nil for nil. Once ctx is cancelled it returns a RunError,
// since a download that was cut short says nothing about the input.
func newInputError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return newRunError(ctx, err)
	}
	return &InputError{Failures: failure.List(err), causes: []error{err, ctx.Err()}}
}

// RunError says that a run did not finish: the cluster refused something, time ran out, or the context was cancelled.
// It is safe to run again. The command line exits with 1 on it, or with 130 after an interrupt.
type RunError struct {
	// Failures says what failed, where, why, and what to try.
	Failures []Failure

	causes []error
}

func (e *RunError) Error() string { return describe(e.Failures) }

// Unwrap gives the underlying errors, and the context's if that has ended. So errors.Is finds context.Canceled.
func (e *RunError) Unwrap() []error { return withoutNil(e.causes) }

func newRunError(ctx context.Context, err error) error {
	return &RunError{Failures: failure.List(err), causes: []error{err, ctx.Err()}}
}

// errorOfSummary gives the error of a run whose addons were started, or nil if they all succeeded or there is no summary.
func errorOfSummary(ctx context.Context, summary *Summary) error {
	if summary == nil || summary.Succeeded() {
		return nil
	}
	err := &RunError{causes: []error{ctx.Err()}}
	for _, o := range summary.Addons {
		if err.Failures = append(err.Failures, o.Failures...); o.State == StateInterrupted {
			err.Failures = append(err.Failures, Failure{Message: "addon " + o.Addon + " was interrupted"})
		}
		if o.Rollback != nil {
			err.Failures = append(append(err.Failures, Failure{Message: report.RollbackEnd(o.Rollback)}), o.Rollback.Failures...)
		}
	}
	return err
}

// describe words failures, one to a line.
func describe(failures []Failure) string {
	var lines []string
	for _, f := range failures {
		lines = append(lines, report.Line(f))
	}
	return strings.Join(lines, "\n")
}

func withoutNil(errs []error) []error {
	return slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
}
