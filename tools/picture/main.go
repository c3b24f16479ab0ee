// Command picture runs a command in tmux, and draws two of the screens that it showed as an SVG:
// one from the middle of its live view, and the last. `make picture` runs it.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const columns, rows = 100, 40

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: picture FILE.svg COMMAND...")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func run(file string, command []string) error {
	screens, err := record(command)
	if err != nil {
		return err
	}
	// The most telling moment has an addon that is done, and one that says what it waits for.
	moments := screens
	for _, mark := range []string{"━", "✓", " for "} {
		if having := slices.DeleteFunc(slices.Clone(moments), func(s string) bool { return !strings.Contains(s, mark) }); len(having) > 0 {
			moments = having
		} else if mark == "━" {
			return errors.New("the command showed no live view")
		}
	}
	prompt := "$ " + strings.Join(append([]string{filepath.Base(command[0])}, command[1:]...), " ") + "\n"
	return os.WriteFile(file, draw(prompt+withoutTarget(moments[len(moments)/2]), withoutTarget(screens[len(screens)-1])), 0o644)
}

// withoutTarget drops the line that names the test cluster's port and temporary kubeconfig.
func withoutTarget(screen string) string {
	lines := slices.DeleteFunc(strings.Split(screen, "\n"), func(line string) bool { return strings.Contains(line, "s  using https://") })
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

func record(command []string) ([]string, error) {
	dir, err := os.MkdirTemp("", "picture-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	tmux := func(args ...string) (string, error) {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(dir, "socket")}, args...)...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C.UTF-8", "NO_COLOR=", "CI="), os.Stderr
		output, err := cmd.Output()
		return string(output), err
	}
	status := filepath.Join(dir, "status")
	start := []string{"new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "sh", "-c", `"$@"; echo $? >"$0"; read -r _`, status}
	if _, err := tmux(append(start, command...)...); err != nil {
		return nil, fmt.Errorf("start tmux: %w", err)
	}
	defer func() { _, _ = tmux("kill-server") }()

	var screens []string
	for {
		time.Sleep(100 * time.Millisecond)
		ended, _ := os.ReadFile(status)
		screen, err := tmux("capture-pane", "-p", "-e", "-J")
		if err != nil {
			return nil, err
		}
		screens = append(screens, screen)
		switch code := strings.TrimSpace(string(ended)); code {
		case "":
		case "0":
			return screens, nil
		default:
			return nil, fmt.Errorf("the command exited with %s:\n%s", code, screen)
		}
	}
}
