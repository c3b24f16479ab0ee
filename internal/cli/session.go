package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/markdown"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/screen"
)

// session is what every command shares: the streams and the printer.
type session struct {
	Streams
	printer *report.Printer
	// emit prints an event as progress. The commands whose JSON output is a stream of events replace it.
	emit event.Sink
	// secrets serves the commands that read files themselves. A call of the Go API has a redactor of its own.
	secrets redact.Redactor
	cache   *download.Cache
	started bool // the command line was parsed, and its command has begun
	// untimed is the command's context without the deadline of --timeout.
	untimed  context.Context
	cleanups []func()
}

// start runs before every command. It checks the shared flags, and sets up the printer and the overall timeout.
func (s *session) start(c *cli.Context) error {
	output := c.String("output")
	if isPlan := c.Command.Name == "plan" || c.Bool("plan"); output != "text" && output != "json" && (output != "markdown" || !isPlan) {
		return badInputf("--output takes text or json, and markdown only for plan and rollback --plan; not %q", output)
	}
	color := !c.Bool("no-color") && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.printer = report.New(s.Out, s.Err, report.Options{
		JSON: output == "json", Debug: c.Bool("debug"), ColorOut: color && isTerminal(s.Out), ColorErr: color && isTerminal(s.Err),
		OpenScreen: func(w io.Writer, board *report.Board) report.Screen { return screen.Open(w, board, s.Resumed) },
	})
	if output == "markdown" {
		s.printer.Markdown = markdown.Plans
	}
	s.emit, s.started = s.secrets.Sink(s.printer.Progress), true
	// A second Ctrl-C kills the process at once, so the terminal is restored at the first.
	stop := context.AfterFunc(c.Context, s.printer.EndLiveView)
	s.cleanups = append(s.cleanups, s.printer.EndLiveView, func() { stop() })
	if c.Command.ArgsUsage == "" && c.Args().Present() {
		return badInputf("%s takes no argument, but got %q; see `bootstrap %[1]s --help`", c.Command.Name, c.Args().First())
	}
	if s.untimed = c.Context; c.IsSet("timeout") {
		if c.Duration("timeout") <= 0 {
			return badInputf("--timeout must be positive")
		}
		// An explicit --timeout bounds the whole command. The flag's default bounds only each addon that has no timeout of its own.
		ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
		c.Context, s.cleanups = ctx, append(s.cleanups, cancel)
	}
	return nil
}

func (s *session) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
