// Package cmdline is the syntax of the command line: the order of its words, the flags that repeat, and its completion in a shell.
package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Arrange reorders a command line into the command's name, its flags and its arguments. That lets flags stand
// anywhere, as with kubectl, although the parser stops reading flags at the first argument.
func Arrange(app *cli.App, args []string) []string {
	var command *cli.Command
	var flags, words []string
	known := app.Flags
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			words, rest = append(words, rest[1:]...), rest[:1]
		case arg == "--version" && command == nil:
			command = app.Command("version")
		case command != nil && command.Name == "wait" && isSelectorFlag(arg):
			// A selector belongs to the kind before it, so it keeps its place among the arguments.
			if words = append(words, "-l"); strings.Contains(arg, "=") {
				words = append(words, arg[strings.Index(arg, "=")+1:])
			}
		case strings.HasPrefix(arg, "-") && arg != "-":
			if arg == "--config" || strings.HasPrefix(arg, "--config=") {
				arg = "-c" + strings.TrimPrefix(arg, "--config") // The parser refuses two spellings of one flag on a line.
			}
			if flags = append(flags, arg); TakesValue(known, arg) {
				if len(rest) == 1 {
					return slices.Concat(args[:1], commandWords(command), flags) // The parser reports the missing value.
				}
				flags, rest = append(flags, rest[1]), rest[1:]
			}
		case command != nil:
			words = append(words, arg)
		case app.Command(arg) == nil:
			return args
		default:
			command = app.Command(arg)
			known = command.Flags
		}
	}
	if command == nil {
		return args
	}
	return slices.Concat(args[:1], commandWords(command), flags, []string{"--"}, words)
}

// commandWords returns the command's name as a list of one word, or an empty list for nil.
func commandWords(command *cli.Command) []string {
	if command == nil {
		return nil
	}
	return []string{command.Name}
}

func isSelectorFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return name == "-l" || name == "--selector"
}

// TakesValue reports whether arg is a known flag whose value is the next word.
func TakesValue(known []cli.Flag, arg string) bool {
	name := strings.TrimLeft(arg, "-")
	find := func(name string) int {
		return slices.IndexFunc(known, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	}
	i := find(name)
	if i < 0 && !strings.HasPrefix(arg, "--") && !strings.Contains(arg, "=") {
		i = find(name[len(name)-1:]) // Of several joined short flags, as in -Rf, only the last can take a value.
	}
	if i < 0 {
		return false
	}
	_, isBool := known[i].(*cli.BoolFlag)
	return !isBool
}
