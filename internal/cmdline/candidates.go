package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/mirror"
	"example.com/bootstrap/internal/report"
	"example.com/bootstrap/internal/source"
)

// AnyFile, as the only candidate, tells the completion script to let the shell complete a file name.
const AnyFile = ":files"

// partialLine is the part of a command line before the word that is being completed.
type partialLine struct {
	command     *cli.Command
	flags       []cli.Flag
	args        []string
	input       config.Input
	hasNoFile   bool   // --name or --state-namespace stands in for the config
	updates     bool   // --update takes the names of addons
	pendingFlag string // the flag whose value comes next
}

// parsePartialLine finds the command, its arguments and its config in the words. Unlike the real parser, it never fails.
func parsePartialLine(app *cli.App, words []string) *partialLine {
	l := &partialLine{flags: app.Flags, input: config.Input{Vars: map[string]string{}, Skim: true}}
	for i, word := range words {
		switch flag, value, joined := strings.Cut(word, "="); {
		case word == "=": // Bash splits --flag=value into three words.
		case l.pendingFlag == "--var" && i+1 < len(words) && words[i+1] == "=": // It splits NAME=VALUE too.
			l.pendingFlag = "--var=" + word
		case l.pendingFlag != "":
			l.setFlag(l.pendingFlag, word)
		case strings.HasPrefix(word, "-") && joined:
			l.setFlag(flag, value)
		case strings.HasPrefix(word, "-") && word != "-":
			if l.updates = l.updates || word == "--update"; word != "--" && TakesValue(l.flags, word) {
				l.pendingFlag = word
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

// setFlag takes a flag's value. Only the flags that choose the config matter for completion.
func (l *partialLine) setFlag(flag, value string) {
	l.pendingFlag = ""
	if name, isSplit := strings.CutPrefix(flag, "--var="); isSplit {
		flag, value = "--var", name+"="+value
	}
	switch flag {
	case "-c", "--config":
		l.input.Paths = append(l.input.Paths, value)
	case "--name", "--state-namespace":
		l.hasNoFile = true
	case "--var":
		name, text, _ := strings.Cut(value, "=")
		l.input.Vars[name] = text
	}
}

// Complete returns the completions of the last word. A candidate may be followed by a tab and a description.
// It never contacts a cluster.
func Complete(app *cli.App, words []string) []string {
	l, current := parsePartialLine(app, words[:len(words)-1]), words[len(words)-1]
	var candidates []string
	switch {
	case l.pendingFlag != "":
		candidates = l.flagValues(current)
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
	return slices.DeleteFunc(candidates, func(text string) bool { return text != AnyFile && !strings.HasPrefix(text, current) })
}

// flagValues returns the candidates for the value of the pending flag, of which current has been typed.
func (l *partialLine) flagValues(current string) []string {
	switch l.pendingFlag {
	case "--only", "--skip":
		before := current[:strings.LastIndex(current, ",")+1]
		var lists []string
		for _, name := range without(l.listedAddons(), strings.Split(before, ",")) {
			lists = append(lists, before+name)
		}
		return lists
	case "--cluster":
		var names []string
		for _, cluster := range l.config().Clusters {
			names = append(names, cluster.Name)
		}
		return names
	case "--var":
		var assignments []string
		for _, name := range l.config().VariableNames {
			assignments = append(assignments, name+"=")
		}
		return assignments
	case "--output", "-o":
		if l.command != nil && (l.command.Name == "plan" || l.command.Name == "rollback") {
			return []string{"text", "json", "markdown"}
		}
		return []string{"text", "json"}
	case "--platform":
		return slices.Clone(mirror.CommonPlatforms)
	case "--format":
		return slices.Clone(report.GraphFormats)
	case "--config", "-c", "--kubeconfig", "--filename", "-f", "-Rf", "--kustomize", "-k", "--cache-dir", "--ca-file":
		return []string{AnyFile}
	}
	return nil
}

// arguments returns the candidates for the command's next argument.
func (l *partialLine) arguments() []string {
	switch name := l.command.Name; {
	case name == "down", name == "lock" && l.updates:
		return without(l.listedAddons(), l.args)
	case name == "wait":
		return without([]string{"api", "nodes"}, l.args)
	case len(l.args) > 0:
	case name == "history", name == "rollback":
		return l.listedAddons()
	case name == "addons":
		catalog, _ := definition.NewCatalog(source.Files{}, l.config())
		return catalog.Names()
	case name == "completion":
		return Shells()
	}
	return nil
}

// config reads the line's config. It ignores the files' problems, since a file with mistakes, unset variables or
// encrypted values still names its addons.
func (l *partialLine) config() *config.Config {
	in := l.input
	if len(in.Paths) == 0 {
		in.Paths = []string{DefaultConfigFile()}
	}
	cfg, _ := config.Load(in) // A file that is skimmed never fails to be read, so there is always a config.
	return cfg
}

// listedAddons returns the names of the addons in the line's config file.
func (l *partialLine) listedAddons() []string {
	if l.hasNoFile {
		return nil
	}
	// Invalid names are dropped: Bash puts a candidate on the command line unquoted, and the file may be untrusted.
	return slices.DeleteFunc(l.config().AddonNames(), func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 })
}

func without(words, taken []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(taken, word) })
}
