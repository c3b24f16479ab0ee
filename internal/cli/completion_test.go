package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap/internal/cmdline"
)

func TestCompletionCandidates(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": "addons: {web: {namespace: '${UNSET}'}, wiki: {}, 'w$(reboot)': {}}",
		"fleet.yml":   "clusters: {lab: {}, edge: {}, 'x$(reboot)': {}}",
		"other.yml":   "addons: {db: {}}",
		"layered.yml": "{extends: ['${base:-absent}.yml'], vars: {zone: a, 'z$(reboot)': b}, addons: {top: {option: '${file:/dev/stdin}'}}}",
	})
	for line, want := range map[string]string{
		"pl":                                      "plan",
		"--context up u":                          "up",
		"up --no-":                                "--no-wait --no-prune --no-color",
		"up --only ":                              "web wiki",
		"up --only = wi":                          "wiki",
		"up --skip web,":                          "web,wiki",
		"up -c other.yml --only ":                 "db",
		"down --config=other.yml ":                "db",
		"down -c other.yml -c layered.yml ":       "db top",
		"down -c layered.yml --var base=other ":   "db top",
		"down -c layered.yml --var base = other ": "db top",
		"config -c layered.yml --var ":            "zone=",
		"down -c - ":                              "",
		"down -y web ":                            "wiki",
		"roll":                                    "rollback",
		"lo":                                      "lock",
		"lock ":                                   "",
		"lock --u":                                "--update",
		"lock --update web ":                      "wiki",
		"outdated --only ":                        "web wiki",
		"rollback ":                               "web wiki",
		"rollback web ":                           "",
		"rollback --to ":                          "",
		"rollback web --pl":                       "--plan",
		"history -c other.yml ":                   "db",
		"history --name prod ":                    "",
		"down --state-namespace=a ":               "",
		"list --s":                                "--state-namespace",
		"up --roll":                               "--rollback-on-failure",
		"pu":                                      "push",
		"fetch --images --platform linux/arm":     "linux/arm64 linux/arm/v7",
		"up -c fleet.yml --cluster ":              "edge lab",
		"push --ca-file ":                         cmdline.AnyFile,
		"addons cert":                             "cert-manager",
		"status -o ":                              "text json",
		"graph --format d":                        "dot",
		"apply -f man":                            cmdline.AnyFile,
		"completion ":                             "bash fish zsh",
		"completion --candid":                     "",
		"version --timeout 1s --ti":               "",
	} {
		var out strings.Builder
		args := slices.Concat([]string{"bootstrap", "completion", "--candidates", "--"}, strings.Split(line, " "))
		status := Run(t.Context(), args, Streams{Out: &out, Err: &out})
		var got []string
		for candidate := range strings.Lines(out.String()) {
			got = append(got, strings.Fields(candidate)[0])
		}
		if status != 0 || strings.Join(got, " ") != want {
			t.Errorf("%q gave %q and status %d, want %q", line, got, status, want)
		}
	}
	for _, shell := range cmdline.Shells() {
		expect(t, "completion "+shell, 0, "completion --candidates --")
	}
	expect(t, "completion", 2, "choose from bash, fish, zsh")
}

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	for _, command := range newApp(&session{}).Commands {
		_, examples, _ := strings.Cut(expect(t, command.Name+" --help", 0), "Example")
		found := false
		for line := range strings.Lines(examples) {
			if _, rest, ok := strings.Cut(line, "bootstrap "+command.Name); ok {
				found = true
				rest = rest[:strings.IndexAny(rest, "|>)#\n")]
				app := newApp(&session{})
				app.Command(command.Name).Before, app.Command(command.Name).Action = nil, func(*cli.Context) error { return nil }
				if err := app.Run(cmdline.Arrange(app, strings.Fields("bootstrap "+command.Name+rest))); err != nil {
					t.Errorf("%s: %v", strings.TrimSpace(line), err)
				}
			}
		}
		if !found {
			t.Errorf("the help of %s has no example", command.Name)
		}
	}
}
