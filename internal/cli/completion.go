package cli

import (
	"embed"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/spelling"
)

//go:embed completion
var completionScripts embed.FS

// shells maps each supported shell to its file in completionScripts.
var shells = map[string]string{"bash": "bash.sh", "zsh": "zsh.zsh", "fish": "fish.fish"}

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
				for _, line := range complete(c.App, c.Args().Slice()) {
					s.printer.Result("%s", line)
				}
				return nil
			}
			shell := c.Args().First()
			if c.NArg() != 1 || shells[shell] == "" {
				return badInputf("completion takes the name of one shell%s", spelling.Hint(shell, slices.Collect(maps.Keys(shells))))
			}
			script, err := completionScripts.ReadFile("completion/" + shells[shell])
			if err == nil {
				_, err = s.Out.Write(script)
			}
			return err
		},
	}
}
