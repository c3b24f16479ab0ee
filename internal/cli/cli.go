// Package cli is the command line. It turns flags into a call of the Go API, prints the result, and chooses the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/spelling"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitChanges     = 3
	exitInterrupted = 130
)

// Streams are a run's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// Resumed delivers SIGCONT, which ends the live view. It may be nil.
	Resumed <-chan os.Signal
}

// exitStatus is the error of a command that has printed its own result, and only needs the process to exit with this status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// badInput marks a fault in the usage, the config or a manifest. It returns nil for nil.
func badInput(err error) error { return failure.Input(err) }

func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

// Run runs a command line, and returns its exit status. Cancelling ctx interrupts it.
func Run(ctx context.Context, args []string, streams Streams) int {
	output := &report.CheckedOutput{Out: streams.Out}
	if !isTerminal(streams.Out) { // A terminal stays unwrapped, because colour and width are found through its file.
		streams.Out = output
	}
	s := &session{Streams: streams, printer: report.New(streams.Out, streams.Err, report.Options{})}
	defer s.close()
	app := newApp(s)
	err := app.RunContext(ctx, cmdline.Arrange(app, args))

	status := s.conclude(ctx, err)
	if writeErr := output.Err(); writeErr != nil {
		if !errors.Is(err, writeErr) {
			s.printer.Errors(failure.List(writeErr))
		}
		if status == exitDone || status == exitChanges || errors.Is(err, writeErr) {
			return exitFailed
		}
	}
	return status
}

// conclude prints a command's error, unless the command has reported it, and returns the exit status.
func (s *session) conclude(ctx context.Context, err error) int {
	if err == nil {
		return exitDone
	}
	status, reported := errors.AsType[exitStatus](err)
	switch {
	case ctx.Err() != nil:
		if !reported {
			s.printer.Errors([]bootstrap.Failure{{Message: "interrupted"}})
		}
		return exitInterrupted
	case reported:
		return int(status)
	}
	failures, isInput := classify(err)
	for i, f := range failures {
		failures[i] = s.secrets.Failure(f)
	}
	s.printer.Errors(failures)
	if isInput || !s.started { // If no command has started, the parser rejected the command line.
		return exitBadInput
	}
	return exitFailed
}

// classify returns the failures in an error, and whether the user's input is at fault.
// The error may come from the Go API or from a command itself.
func classify(err error) (_ []bootstrap.Failure, isInput bool) {
	if input, ok := errors.AsType[*bootstrap.InputError](err); ok {
		return input.Failures, true
	}
	if run, ok := errors.AsType[*bootstrap.RunError](err); ok {
		return run.Failures, false
	}
	_, isInput = errors.AsType[*failure.InputError](err)
	return failure.List(err), isInput
}

func newApp(s *session) *cli.App {
	app := &cli.App{
		Name:  "bootstrap",
		Usage: "install a Kubernetes cluster's addons, first time",
		Commands: []*cli.Command{
			upCommand(s), planCommand(s), statusCommand(s), downCommand(s),
			listCommand(s), historyCommand(s), rollbackCommand(s), applyCommand(s), waitCommand(s),
			validateCommand(s), configCommand(s), renderCommand(s), graphCommand(s), imagesCommand(s), fetchCommand(s), pushCommand(s),
			lockCommand(s), outdatedCommand(s),
			addonsCommand(s), versionCommand(s), initCommand(s), completionCommand(s),
		},
		Flags:  globalFlags(),
		Reader: s.In, Writer: s.Out, ErrWriter: s.Err,
		HideVersion:            true,
		UseShortOptionHandling: true,
		ExitErrHandler:         func(*cli.Context, error) {}, // Run decides on the status.
		OnUsageError:           usageError,
	}
	var names []string
	for _, command := range app.Commands {
		names = append(names, command.Name)
		command.Flags = append(command.Flags, globalFlags()...)
		command.Before, command.OnUsageError, command.HideHelpCommand = s.start, usageError, true
	}
	app.Action = func(c *cli.Context) error {
		if c.Args().Present() {
			return badInputf("unknown command %q%s", c.Args().First(), spelling.Hint(c.Args().First(), names))
		}
		return errors.Join(cli.ShowAppHelp(c), exitStatus(exitBadInput))
	}
	return app
}

// usageError marks an error of the flag parser as bad input, and points to the command's help.
func usageError(c *cli.Context, err error, _ bool) error {
	return badInputf("%w; see `%s --help`", err, c.Command.HelpName)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
