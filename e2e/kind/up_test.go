package kind_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// upRun is a running `bootstrap up`.
type upRun struct {
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// startUp starts the binary, and copies all that it prints to echo.
func startUp(ctx context.Context, config, timeout string, echo io.Writer) (*upRun, error) {
	up := &upRun{exited: make(chan struct{})}
	up.cmd = exec.CommandContext(ctx, os.Getenv("BOOTSTRAP_BIN"),
		"up", "-c", config, "--timeout", timeout, "--kubeconfig", cluster.kubeconfig)
	up.cmd.Stdout = io.MultiWriter(&up.stdout, echo)
	up.cmd.Stderr = io.MultiWriter(&up.stderr, echo)
	if err := up.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = up.cmd.Wait() // The exit status says it all.
		close(up.exited)
	}()
	return up, nil
}

// wait returns the exit status.
func (u *upRun) wait() int {
	<-u.exited
	return u.cmd.ProcessState.ExitCode()
}

// mustStartUp starts a run that ends with the test, and prints to its log.
func mustStartUp(t *testing.T, config, timeout string) *upRun {
	t.Helper()
	up, err := startUp(t.Context(), config, timeout, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { up.wait() })
	return up
}

// runUp runs the binary to its end, which must be with this exit status.
func runUp(t *testing.T, config, timeout string, want int) *upRun {
	t.Helper()
	up := mustStartUp(t, config, timeout)
	if status := up.wait(); status != want {
		t.Fatalf("up -c %s exited with %d, want %d", config, status, want)
	}
	return up
}

// lockedBuffer can be read while a process writes to it.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
