package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// workspace is a temporary folder that goes away however this process ends. A
// janitor shell reads a pipe that this process and every program hold open,
// and removes the folder once the last of them is gone.
type workspace struct {
	folder   string
	janitor  *exec.Cmd
	lifeline *os.File
}

func newWorkspace() (*workspace, error) {
	folder, err := os.MkdirTemp("", "testcluster-")
	if err != nil {
		return nil, err
	}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	defer func() { _ = watched.Close() }()

	janitor := exec.Command("/bin/sh", "-c", `read -r _; rm -rf -- "$1"`, "testcluster-janitor", folder)
	janitor.Stdin = watched
	// Its own group keeps it clear of a signal sent to ours.
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := janitor.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), os.Remove(folder))
	}
	return &workspace{folder: folder, janitor: janitor, lifeline: lifeline}, nil
}

func (w *workspace) path(name string) string {
	return filepath.Join(w.folder, name)
}

// remove must follow the end of every program.
func (w *workspace) remove() {
	_ = w.lifeline.Close()
	if err := w.janitor.Wait(); err != nil {
		_ = os.RemoveAll(w.folder)
	}
}

func (w *workspace) openLog(name string) (*os.File, error) {
	return os.OpenFile(w.path(name+".log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
}

func (w *workspace) logTails() string {
	logs, _ := filepath.Glob(w.path("*.log"))
	var tails strings.Builder
	for _, path := range logs {
		fmt.Fprintf(&tails, "--- %s\n%s\n", filepath.Base(path), logTail(path))
	}
	return tails.String()
}

func logTail(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return strings.Join(lastLines(strings.Split(strings.TrimSpace(string(content)), "\n"), 20), "\n")
}

func lastLines(lines []string, count int) []string {
	return lines[max(0, len(lines)-count):]
}
