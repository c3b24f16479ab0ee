// Package git asks the user's git program which commit a folder is at.
package git

import (
	"context"
	"os/exec"
	"strings"
	"time"
)

// timeout keeps a huge checkout, or one on a stalled file system, from holding up a run that only wants a label.
const timeout = 5 * time.Second

// Commit gives the commit of the checkout that holds dir, and whether a tracked file differs from it.
// The commit is "" if there is no git, no checkout or no commit yet, or if git takes too long.
func Commit(ctx context.Context, dir string) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A plain `git status` would lock the index against the user's own commands, and might start a file system monitor.
	command := exec.CommandContext(ctx, "git", "--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch", "-uno")
	command.Dir, command.WaitDelay = dir, time.Second
	status, err := command.Output()
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(string(status)) {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	if commit == "" || commit == "(initial)" {
		return "", false
	}
	return commit, dirty
}
