package programs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func useEmptyCache(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
}

// serveRelease serves version 1.2.3, in which each program's content is its name.
func serveRelease(t *testing.T, tampered string) string {
	mux := http.NewServeMux()
	for _, name := range kubernetesPrograms {
		path := "/v1.2.3/bin/linux/" + runtime.GOARCH + "/" + name
		mux.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(name)))
		})
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, name)
			if name == tampered {
				_, _ = io.WriteString(w, "!")
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestReleaseIsVerified(t *testing.T) {
	for name, c := range map[string]struct{ version, tampered, wantError string }{
		"intact":          {version: "1.2.3"},
		"wrong checksum":  {version: "1.2.3", tampered: "kube-scheduler", wantError: "kube-scheduler has sha256"},
		"unknown version": {version: "9.9.9", wantError: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			useEmptyCache(t)
			var partial string
			folder, err := cached(t.Context(), "release", func(folder string) error {
				partial = folder
				return downloadRelease(t.Context(), serveRelease(t, c.tampered), c.version, folder)
			})
			if c.wantError != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantError) {
					t.Errorf("got error %v, want one with %q", err, c.wantError)
				}
				if exists(partial) || exists(strings.TrimSuffix(partial, ".partial")) {
					t.Error("the failed download is in the cache")
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for _, program := range kubernetesPrograms {
				path, lookErr := exec.LookPath(filepath.Join(folder, program))
				content, readErr := os.ReadFile(path)
				if err := errors.Join(lookErr, readErr); err != nil || string(content) != program {
					t.Errorf("%s holds %q: %v", program, content, err)
				}
			}
		})
	}
}

func TestCacheIsFilledOnce(t *testing.T) {
	useEmptyCache(t)
	var fills atomic.Int32
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error {
			folder, err := cached(t.Context(), "entry", func(folder string) error {
				fills.Add(1)
				return os.WriteFile(filepath.Join(folder, "file"), nil, 0o600)
			})
			if err == nil {
				_, err = os.Stat(filepath.Join(folder, "file"))
			}
			return err
		})
	}
	if err := callers.Wait(); err != nil || fills.Load() != 1 {
		t.Errorf("filled %d times, with error %v", fills.Load(), err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for variable, value := range map[string]string{FolderVariable: t.TempDir(), VersionVariable: "1.29"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(FolderVariable, "")
			t.Setenv(variable, value)
			if _, err := Find(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), variable) {
				t.Errorf("got error %v, want one that names %s", err, variable)
			}
		})
	}
}
