package cli

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/source"
)

// anyFile, as the only candidate, leaves the completion to the shell.
const anyFile = ":files"

// typedLine is a command line that is not finished.
type typedLine struct {
	command    *cli.Command
	flags      []cli.Flag
	args       []string
	configFile string
	openFlag   string // the flag whose value comes next
}

func readTypedLine(app *cli.App, words []string) *typedLine {
	l := &typedLine{flags: app.Flags}
	for _, word := range words {
		switch flag, value, joined := strings.Cut(word, "="); {
		case word == "=": // Bash splits --flag=value in three.
		case l.openFlag != "":
			l.set(l.openFlag, word)
		case strings.HasPrefix(word, "-") && joined:
			l.set(flag, value)
		case strings.HasPrefix(word, "-") && word != "-":
			if word != "--" && takesValue(l.flags, word) {
				l.openFlag = word
			}
		case l.command == nil && app.Command(word) != nil:
			l.command = app.Command(word)
			l.flags = l.command.Flags
		default:
			l.args = append(l.args, word)
		}
	}
	return l
}

func (l *typedLine) set(flag, value string) {
	if l.openFlag = ""; flag == "-c" || flag == "--config" {
		l.configFile = value
	}
}

// complete gives the candidates for the last word, each perhaps with a tab and a description. It asks no cluster.
func complete(app *cli.App, words []string) []string {
	l, current := readTypedLine(app, words[:len(words)-1]), words[len(words)-1]
	var candidates []string
	switch {
	case l.openFlag != "":
		candidates = l.values(current)
	case strings.HasPrefix(current, "-"):
		for _, flag := range l.flags {
			if described, ok := flag.(cli.DocGenerationFlag); ok && described.GetUsage() != "" {
				candidates = append(candidates, "--"+flag.Names()[0]+"\t"+strings.ReplaceAll(described.GetUsage(), "`", ""))
			}
		}
	case l.command == nil || l.command.Name == "help":
		for _, command := range app.VisibleCommands() {
			candidates = append(candidates, command.Name+"\t"+command.Usage)
		}
	default:
		candidates = l.arguments()
	}
	return slices.DeleteFunc(candidates, func(text string) bool { return text != anyFile && !strings.HasPrefix(text, current) })
}

func (l *typedLine) values(current string) []string {
	switch l.openFlag {
	case "--only", "--skip":
		before := current[:strings.LastIndex(current, ",")+1]
		var lists []string
		for _, name := range without(l.listedAddons(), strings.Split(before, ",")) {
			lists = append(lists, before+name)
		}
		return lists
	case "--output", "-o":
		return []string{"text", "json"}
	case "--format":
		return slices.Clone(report.GraphFormats)
	case "--config", "-c", "--kubeconfig", "--filename", "-f", "-Rf", "--kustomize", "-k", "--cache-dir":
		return []string{anyFile}
	}
	return nil
}

func (l *typedLine) arguments() []string {
	switch name := l.command.Name; {
	case name == "down":
		return without(l.listedAddons(), l.args)
	case name == "wait":
		return without([]string{"api", "nodes"}, l.args)
	case len(l.args) > 0:
	case name == "addons":
		catalog, _ := addon.NewCatalog(source.Files{}, l.config())
		return catalog.Names()
	case name == "completion":
		return slices.Sorted(maps.Keys(shells))
	}
	return nil
}

// config reads what it can. A file with mistakes, or with unset variables, still names its addons.
func (l *typedLine) config() *config.Config {
	file := cmp.Or(l.configFile, defaultConfigFile())
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, err := source.Files{}.ReadFile(file)
	if err != nil {
		return nil
	}
	cfg, _ := config.Parse(file, filepath.Dir(file), data, os.LookupEnv)
	return cfg
}

func (l *typedLine) listedAddons() []string {
	cfg := l.config()
	if cfg == nil {
		return nil
	}
	// Bash puts a candidate on the command line unquoted, and the file may be anyone's.
	return slices.DeleteFunc(cfg.AddonNames(), func(name string) bool { return !isAddonName(name) })
}

func without(words, taken []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(taken, word) })
}
