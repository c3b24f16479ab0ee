// Package templating holds what the templates of charts and of addon folders share: it notices when they draw
// random values, and keeps them within limits of time, depth and size.
package templating

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/bootstrap/internal/parallel"
)

// The limits are far above what any real chart needs.
const (
	maxDepth   = 1000      // of templates within templates, as Helm has it for `include`
	maxCount   = 1_000_000 // of the numbers, random characters or list items that one call makes
	maxText    = 64 << 20  // bytes in the result of one call
	maxPrinted = 256 << 20 // bytes that the loops and named templates of one rendering print
)

// Execution watches one rendering of a set of templates. Their text must have passed through Instrument, they must
// use Funcs, and they must be executed inside Run.
type Execution struct {
	// Timeout limits each call of Run, unless it is 0.
	Timeout time.Duration
	// Later moves the clock that `now` reads. It is for a rendering that is compared with an earlier one, so that
	// the outcome doesn't depend on whether a second has ended in between.
	Later bool

	memoryLimit uint64 // in place of maxMemory, unless it is 0

	// Only the templates' goroutine writes these.
	depth, printed int
	drewRandom     bool

	file    atomic.Pointer[string] // the outermost template that is being executed
	stopped atomic.Pointer[StopError]
	outside sync.Mutex // see Outside
}

// StopError says that a rendering went past a limit, or was abandoned.
type StopError struct {
	File  string // "" if no template had been started
	Cause error
}

func (e *StopError) Error() string {
	if e.File == "" {
		return e.Cause.Error()
	}
	return e.File + ": " + e.Cause.Error()
}

// Unwrap gives the cause.
func (e *StopError) Unwrap() error { return e.Cause }

// DrewRandom reports whether the templates have called a function that gives another result each time. It may be
// called only after a Run that succeeded.
func (e *Execution) DrewRandom() bool { return e.drewRandom }

// Run calls execute, which executes templates. It returns a *StopError if they go past a limit, or outlast ctx or
// Timeout, and every later call then returns the same error. An abandoned template ends at its next loop or
// include, but a function that it has called runs to its end.
func (e *Execution) Run(ctx context.Context, execute func() error) error {
	if stopped := e.stopped.Load(); stopped != nil {
		return stopped
	}
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	e.depth = 0 // A template that failed has left none of its levels.
	_, err := parallel.Abandon(ctx, func() (struct{}, error) { return struct{}{}, e.watchMemory(execute) })
	if abandoned, ok := errors.AsType[parallel.AbandonedError](err); ok {
		return e.abandon(fmt.Errorf("cannot render it: %w; look for a loop without end", abandoned))
	}
	if stopped := e.stopped.Load(); stopped != nil {
		return stopped
	}
	return err
}

// Outside is for a template function that touches what belongs to the caller of Run. It calls work, unless the
// rendering has been abandoned. Run doesn't return during work, which must therefore end with its context.
func (e *Execution) Outside(work func()) {
	e.outside.Lock()
	defer e.outside.Unlock()
	e.exitIfStopped()
	work()
}

// abandon stops the rendering from another goroutine than its own, and gives the error of Run.
func (e *Execution) abandon(cause error) error {
	e.outside.Lock()
	defer e.outside.Unlock()
	e.stop(cause)
	return e.stopped.Load()
}

func (e *Execution) stop(cause error) {
	stopped := &StopError{Cause: cause}
	if file := e.file.Load(); file != nil {
		stopped.File = *file
	}
	e.stopped.CompareAndSwap(nil, stopped)
}

// exitIfStopped ends the templates' goroutine. An error or a panic would be wrapped anew at each level of a
// recursion, which takes hundreds of megabytes.
func (e *Execution) exitIfStopped() {
	if e.stopped.Load() != nil {
		runtime.Goexit()
	}
}

// refuse ends the rendering with an error. It doesn't return.
func (e *Execution) refuse(format string, args ...any) {
	e.stop(fmt.Errorf(format, args...))
	e.exitIfStopped()
}

// enter is called at the start of a template, and leave at its end. Like step, they print nothing.
func (e *Execution) enter(name string) string {
	if e.depth++; e.depth == 1 {
		e.file.Store(new(name))
	} else if e.depth > maxDepth {
		e.refuse("%s includes itself: templates nest deeper than the limit of %d", name, maxDepth)
	}
	return e.step(0)
}

func (e *Execution) leave() string {
	e.depth--
	return ""
}

// step counts bytes that a template has printed.
func (e *Execution) step(printed int) string {
	if e.printed += printed; e.printed > maxPrinted {
		e.refuse("the templates print more than the limit of %d MiB", maxPrinted>>20)
	}
	e.exitIfStopped()
	return ""
}

// count counts a value that a template is about to print. It takes a reflect.Value, since a value that passed
// through an interface would lose a String method that has a pointer receiver.
func (e *Execution) count(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.String {
		e.step(value.Len())
	}
	return value
}
