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
}

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// badInput is a fault in the usage, the config or a manifest.
type badInput struct{ error }

func badInputf(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// asBadInput keeps nil.
func asBadInput(err error) error {
	if err == nil {
		return nil
	}
	return badInput{err}
}

// Run runs a command line, and returns its exit status. Cancelling ctx interrupts it.
func Run(ctx context.Context, args []string, streams Streams) int {
	s := &session{Streams: streams, printer: report.New(streams.Out, streams.Err, report.Options{})}
	defer s.close()
	app := newApp(s)
	err := app.RunContext(ctx, arrange(app, args))

	if err == nil {
		return exitDone
	}
	status, said := errors.AsType[exitStatus](err)
	if ctx.Err() != nil {
		if !said {
			s.printer.Error(errors.New("interrupted"))
		}
		return exitInterrupted
	}
	if said {
		return int(status)
	}
	if bad, ok := errors.AsType[badInput](err); ok {
		s.printer.Error(bad.error)
		return exitBadInput
	}
	s.printer.Error(err)
	if !s.started {
		return exitBadInput // The parser turned the command line down.
	}
	return exitFailed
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
