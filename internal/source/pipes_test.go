package source

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/bootstrap/internal/download"
)

// makePipe makes a FIFO that gives text to its first reader, so that a test fails instead of hanging if it is read.
func makePipe(t *testing.T, name, text string) {
	t.Helper()
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(name, []byte(text), 0o600) }()
	t.Cleanup(func() {
		reader, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // This releases a writer that still waits.
		if err == nil {
			err = errors.Join(<-written, reader.Close())
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func TestPipeIsReadOnlyIfItIsNamed(t *testing.T) {
	const refused = "app/a.yaml is not a regular file"
	for path, want := range map[string]string{"app": refused, "app/*.yaml": refused, "ap*": refused, "app/a.yaml": "a", "app/[b-z].yaml": "b"} {
		t.Run(path, func(t *testing.T) {
			chdirToCopy(t, mapFS(map[string]string{"app/b.yaml": configMap("b")}))
			if err := os.Symlink(os.DevNull, "app/c.yaml"); err != nil {
				t.Fatal(err)
			}
			makePipe(t, "app/a.yaml", configMap("a"))
			if got := namesOrError(Files{}.Manifests(path, true)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestKustomizationThatIsAPipeIsRefused(t *testing.T) {
	chdirToCopy(t, mapFS(map[string]string{"app/b.yaml": configMap("b")}))
	makePipe(t, "app/kustomization.yaml", "resources: [b.yaml]")
	if got := namesOrError(Files{}.Kustomize(t.Context(), &download.Cache{}, "app")); !strings.HasSuffix(got, "kustomization.yaml is not a regular file") {
		t.Errorf("got %q", got)
	}
}

func TestPipeWithNoWriterIsGivenUpWithTheContext(t *testing.T) {
	chdirToCopy(t, mapFS(map[string]string{"app/kustomization.yaml": "resources: [a.yaml]"}))
	if err := syscall.Mkfifo("app/a.yaml", 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if writer, err := os.OpenFile("app/a.yaml", os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil { // This releases the readers.
			writer.Close()
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const stopped = "it had not finished when the run was stopped"
	if got := namesOrError(Files{}.Until(ctx).Manifests("app/a.yaml", true)); got != "cannot read app/a.yaml: "+stopped {
		t.Errorf("got %q", got)
	}
	if got := namesOrError(Files{}.Kustomize(ctx, &download.Cache{}, "app")); !strings.Contains(got, stopped) {
		t.Errorf("in a kustomization, got %q", got)
	}
}
