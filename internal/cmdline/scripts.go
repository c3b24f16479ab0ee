package cmdline

import (
	"embed"
	"maps"
	"slices"
)

//go:embed completion
var completionScripts embed.FS

// shells maps each supported shell to its file in completionScripts.
var shells = map[string]string{"bash": "bash.sh", "zsh": "zsh.zsh", "fish": "fish.fish"}

// Shells lists the shells that have a completion script.
func Shells() []string { return slices.Sorted(maps.Keys(shells)) }

// Script gives a shell's completion script. It fails for one that is not among Shells.
func Script(shell string) ([]byte, error) {
	return completionScripts.ReadFile("completion/" + shells[shell])
}
