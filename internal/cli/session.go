package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/screen"
)

// session is what every command shares: the streams and the printer.
type session struct {
	Streams
	printer *report.Printer
	// emit prints an event. The commands that write replace it, as their JSON is a stream of events.
	emit     event.Sink
	started  bool
	cleanups []func()
}

func (s *session) start(c *cli.Context) error {
	output := c.String("output")
	if output != "text" && output != "json" {
		return badInputf("--output takes text or json, not %q", output)
	}
	color := !c.Bool("no-color") && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.printer = report.New(s.Out, s.Err, report.Options{
		JSON: output == "json", Debug: c.Bool("debug"), ColorOut: color && isTerminal(s.Out), ColorErr: color && isTerminal(s.Err),
		OpenScreen: func(w io.Writer, board *report.Board) report.Screen { return screen.Open(w, board, s.Resumed) },
	})
	s.emit, s.started = s.printer.Progress, true
	// A second Ctrl-C kills at once, so the terminal is given back at the first.
	stop := context.AfterFunc(c.Context, s.printer.EndLiveView)
	s.cleanups = append(s.cleanups, s.printer.EndLiveView, func() { stop() })
	if c.Command.ArgsUsage == "" && c.Args().Present() {
		return badInputf("%s takes no argument, but got %q; see `bootstrap %[1]s --help`", c.Command.Name, c.Args().First())
	}
	if c.IsSet("timeout") {
		if c.Duration("timeout") <= 0 {
			return badInputf("--timeout must be positive")
		}
		// Given by hand it bounds the whole command. The default only stands in for each addon's own.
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

// confirmer asks on the terminal. It is nil where there is none.
func (s *session) confirmer(c *cli.Context) func(context.Context, []bootstrap.Deletion) bool {
	if !isTerminal(s.In) && (c.String("config") != "-" || !isTerminal(s.Err)) {
		return nil
	}
	return func(ctx context.Context, deletions []bootstrap.Deletion) bool {
		in, out := s.In, s.Err
		// The config may have used up standard input, or standard error may go to a log.
		if !isTerminal(in) || !isTerminal(out) {
			if terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
				defer terminal.Close()
				in, out = terminal, terminal
			}
		}
		report.AskToDelete(out, deletions)
		answer := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(in).ReadString('\n') // No answer is a no.
			answer <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case word := <-answer:
			return word == "y" || word == "yes"
		case <-ctx.Done():
			fmt.Fprintln(out)
			return false
		}
	}
}
