package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/report"
)

// confirmPrompt returns a function that asks on the terminal whether objects may be deleted, or nil if there is no terminal.
func (s *session) confirmPrompt(c *cli.Context) func(context.Context, []bootstrap.Deletion) bool {
	if !isTerminal(s.In) && (c.String("config") != "-" || !isTerminal(s.Err)) {
		return nil
	}
	return func(ctx context.Context, deletions []bootstrap.Deletion) bool {
		in, out := s.In, s.Err
		// The prompt uses /dev/tty if the config was read from standard input, or standard error goes to a log.
		if !isTerminal(in) || !isTerminal(out) {
			if terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
				defer terminal.Close()
				in, out = terminal, terminal
			}
		}
		report.AskToDelete(out, deletions)
		answer := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(in).ReadString('\n') // A read error counts as a no.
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
