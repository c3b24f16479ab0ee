package cli

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// failingWriter fails as a file does.
type failingWriter struct{ errno syscall.Errno }

func (w failingWriter) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Path: "/dev/stdout", Err: w.errno}
}

func runWithFailingOutput(t *testing.T, line string, errno syscall.Errno) (status int, stderr string) {
	var errs strings.Builder
	status = Run(t.Context(), strings.Fields("bootstrap "+line), Streams{In: strings.NewReader(""), Out: failingWriter{errno}, Err: &errs})
	return status, errs.String()
}

func TestFullDiskOnStandardOutputIsAFailure(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": "network: {provider: flannel}"})
	statuses := map[string]int{
		"--help": 1, "up --help": 1, "--version": 1, "completion bash": 1, "init --wait 0 -c -": 1,
		"init --wait 0 -c a.yml": 1, "init --wait 0 -c b.yml -o json": 1, "validate -c absent -o json": 2,
	}
	for _, command := range []string{"version", "validate", "render", "graph", "images", "addons", "addons flannel", "fetch --cache-dir cache"} {
		statuses[command], statuses[command+" -o json"] = 1, 1
	}
	for line, want := range statuses {
		status, stderr := runWithFailingOutput(t, line, syscall.ENOSPC)
		if status != want || strings.Count(stderr, "no space left") != 1 || !strings.Contains(stderr, "error: cannot write to standard output: no space left") {
			t.Errorf("%s exited with %d, want %d:\n%s", line, status, want, stderr)
		}
	}
}

func TestClosedPipeOnStandardOutputIsNotReported(t *testing.T) {
	if status, stderr := runWithFailingOutput(t, "addons", syscall.EPIPE); status != 0 || stderr != "" {
		t.Errorf("exited with %d:\n%s", status, stderr)
	}
}
