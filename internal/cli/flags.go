package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/addon"
)

// globalFlags returns the flags that every command takes.
func globalFlags() []cli.Flag {
	const category = "Global:"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "kubeconfig", Usage: "use the kubeconfig in `FILE`"},
		&cli.StringFlag{Category: category, Name: "context", Usage: "use the kubeconfig's context `NAME`"},
		&cli.StringFlag{Category: category, Name: "output", Aliases: []string{"o"}, Value: "text", Usage: "print `text` or json"},
		&cli.StringFlag{Category: category, Name: "cache-dir", EnvVars: []string{"BOOTSTRAP_CACHE_DIR"}, Usage: "keep downloads in `DIR`", DefaultText: "~/.cache/bootstrap"},
		boolFlag(category, "offline", "download nothing, and use only the cache"),
		boolFlag(category, "debug", "print every request and retry"),
		boolFlag(category, "no-color", "never print in colour"),
	}
}

func boolFlag(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

// repeated holds the values of a flag that may be given many times. Unlike the library's type for that, it doesn't
// split a value at commas.
type repeated []string

// aliasCopy is the text that the library passes to Set when it copies a flag's value to its alias. No argument can hold it.
const aliasCopy = "\x00"

func (r *repeated) Set(value string) error {
	if value != aliasCopy {
		*r = append(*r, value)
	}
	return nil
}

func (r *repeated) String() string    { return "" }
func (r *repeated) Serialize() string { return aliasCopy }

func repeatedValues(c *cli.Context, flag string) []string {
	if values, ok := c.Generic(flag).(*repeated); ok {
		return *values
	}
	return nil
}

// inputFlags returns the flags that name a config, its variables and its clusters, with more.
func inputFlags(more ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.GenericFlag{
			Name: "config", Aliases: []string{"c"}, Value: &repeated{}, DefaultText: "cluster.yml, then cluster.yaml",
			Usage: "read `FILE`, or standard input for -; each further one is a layer over those before",
		},
		&cli.GenericFlag{Name: "var", Value: &repeated{}, Usage: "set a variable as `NAME=VALUE`; may be repeated"},
	}, more, choosingFlags())
}

// configFlags returns the flags that name a config and choose among its addons, followed by more.
func configFlags(more ...cli.Flag) []cli.Flag {
	return append(inputFlags(
		&cli.StringSliceFlag{Name: "only", Usage: "take only the addons `A,B`"},
		&cli.StringSliceFlag{Name: "skip", Usage: "leave out the addons `A,B`"},
	), more...)
}

// renderFlags returns the flags of the commands that render without a cluster, with more among them.
func renderFlags(more ...cli.Flag) []cli.Flag {
	return configFlags(append(more, &cli.StringFlag{Name: "kube-version", Usage: "render for Kubernetes `VERSION`", DefaultText: addon.OfflineContext().Version})...)
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Value: bootstrap.DefaultTimeout, Usage: "give up after `DURATION`"}
}

func namespaceFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: usage}
}

// arrange reorders a command line into the command's name, its flags and its arguments. That lets flags stand
// anywhere, as with kubectl, although the parser stops reading flags at the first argument.
func arrange(app *cli.App, args []string) []string {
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
			if flags = append(flags, arg); takesValue(known, arg) {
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

// takesValue reports whether arg is a known flag whose value is the next word.
func takesValue(known []cli.Flag, arg string) bool {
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
