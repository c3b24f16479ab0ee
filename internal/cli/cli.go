// Package cli is the command line: flags in, one call, exit status out.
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
	// Resumed delivers SIGCONT, after which the terminal is no longer drawn on. It may be nil.
	Resumed <-chan os.Signal
}

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// badInput marks a fault in the usage, the config or a manifest. It returns nil for nil.
func badInput(err error) error { return failure.Input(err) }

func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

// Run runs a command line, and returns its exit status. Cancelling ctx interrupts it.
func Run(ctx context.Context, args []string, streams Streams) int {
	s := &session{Streams: streams, printer: report.New(streams.Out, streams.Err, report.Options{})}
	defer s.close()
	app := newApp(s)
	err := app.RunContext(ctx, arrange(app, args))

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
	s.printer.Errors(failures)
	if isInput || !s.started { // If no command has started, the parser turned the command line down.
		return exitBadInput
	}
	return exitFailed
}

// classify gives the failures in an error of the Go API or of a command's own, and whether the input is at fault.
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
			upCommand(s), planCommand(s), statusCommand(s), downCommand(s), applyCommand(s), waitCommand(s),
			validateCommand(s), renderCommand(s), graphCommand(s), imagesCommand(s), fetchCommand(s), addonsCommand(s), versionCommand(s),
			initCommand(s), completionCommand(s),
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

func usageError(c *cli.Context, err error, _ bool) error {
	return badInputf("%w; see `%s --help`", err, c.Command.HelpName)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
