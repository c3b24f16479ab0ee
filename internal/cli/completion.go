package cli

import (
	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/spelling"
)

func completionCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for bash, zsh or fish",
		ArgsUsage: "SHELL",
		Description: `It completes commands, flags and the names of addons.

Examples:
  source <(bootstrap completion bash)    # in ~/.bashrc
  source <(bootstrap completion zsh)     # in ~/.zshrc, after compinit
  bootstrap completion fish > ~/.config/fish/completions/bootstrap.fish`,
		// To get completions, the scripts run this command with --candidates and the words typed so far.
		Flags: []cli.Flag{&cli.BoolFlag{Name: "candidates", Hidden: true}},
		Action: func(c *cli.Context) error {
			if c.Bool("candidates") && c.Args().Present() {
				for _, line := range cmdline.Complete(c.App, c.Args().Slice()) {
					s.printer.Result("%s", line)
				}
				return nil
			}
			script, err := cmdline.Script(c.Args().First())
			if c.NArg() != 1 || err != nil {
				return badInputf("completion takes the name of one shell%s", spelling.Hint(c.Args().First(), cmdline.Shells()))
			}
			_, err = s.Out.Write(script)
			return err
		},
	}
}
