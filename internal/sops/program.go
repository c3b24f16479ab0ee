package sops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"example.com/bootstrap/internal/manifest"
)

// These are exit statuses of sops.
const (
	exitCannotWrite  = 4
	exitBadMAC       = 24
	exitBadValue     = 25
	exitMACMismatch  = 51
	exitMACNotFound  = 52
	exitNoKeyForFile = 128
)

// pipeTimeout bounds the wait for the output of sops to close, which an agent that it started may hold open.
const pipeTimeout = time.Second

// run has the sops program decrypt a file and check its MAC. Both texts go through pipes.
func run(ctx context.Context, file manifest.Position, stored *encryptedFile) ([]byte, error) {
	// Without --config, the rules file of the current folder would decide how the plain text is indented.
	command := exec.CommandContext(ctx, "sops", "--config", os.DevNull, "--decrypt",
		"--input-type", string(stored.format), "--output-type", string(stored.format), "/dev/stdin")
	command.Env = append(command.Environ(), "SOPS_DISABLE_VERSION_CHECK=true")
	var plain, complaint bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(stored.text), &plain, &complaint
	// In a session of its own, sops has no terminal to prompt on, and can be ended with the programs that it starts.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = pipeTimeout

	err := command.Run()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return plain.Bytes(), nil
	case ctx.Err() != nil:
		return nil, interrupted(ctx, file.File)
	case errors.Is(err, exec.ErrNotFound):
		return nil, file.Errorf("the file is encrypted with sops, but the program sops is not installed, or not in PATH")
	case !hasExited:
		return nil, file.Errorf("the file is encrypted with sops, but the program sops cannot be run: %v", err)
	}
	return nil, explain(file, exit, complaint.String())
}

func interrupted(ctx context.Context, name string) error {
	return fmt.Errorf("cannot decrypt %s: %w", name, context.Cause(ctx))
}

// explain words a failure of sops. What sops says once it has the key is left out, as that can quote a plain value
// or a hash of all of them.
func explain(file manifest.Position, exit *exec.ExitError, complaint string) error {
	switch exit.ExitCode() {
	case exitBadMAC, exitBadValue, exitMACMismatch, exitMACNotFound:
		return file.Errorf("the file fails its MAC check: it was changed after sops encrypted it; " +
			"restore it, and make changes with `sops edit`")
	case exitCannotWrite:
		return file.Errorf("sops decrypted the file, but cannot write its values in the file's own format")
	case exitNoKeyForFile:
		return file.Errorf("sops has no key that decrypts the file; give it one, as with SOPS_AGE_KEY_FILE. It tried: %s", keysTried(complaint))
	}
	return file.Errorf("sops cannot decrypt the file: %s", cmp.Or(oneLine(complaint), exit.String()))
}

// keyReportFrame matches all but the keys and their errors in the report that sops prints when it has no key.
var keyReportFrame = regexp.MustCompile(`(?s)^.*?Group \d+: \w+|Recovery failed because no master key.*|\n *(- )?\|`)

func keysTried(report string) string {
	return oneLine(strings.ReplaceAll(keyReportFrame.ReplaceAllString(report, " "), ": FAILED", ":"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
