package download

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const content = "the content"

func newCache(t *testing.T) (*Cache, *[]string) {
	var said []string
	say := func(text string) { said = append(said, text) }
	return &Cache{Dir: t.TempDir(), Info: say, Warn: say}, &said
}

// serve answers the first requests with the faults, and the rest with content.
func serve(t *testing.T, faults ...http.HandlerFunc) (string, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := int(requests.Add(1)); n <= len(faults) {
			faults[n-1](w, r)
		} else {
			fmt.Fprint(w, content)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/a.yaml", &requests
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func expectContent(t *testing.T, cache *Cache, address, sum string) {
	t.Helper()
	if data, err := cache.Pinned(t.Context(), cache.File(address, sum)); err != nil || string(data) != content {
		t.Fatalf("got %q, %v", data, err)
	}
}

func expectError(t *testing.T, cache *Cache, address, sum, want string) {
	t.Helper()
	if _, err := cache.Pinned(t.Context(), cache.File(address, sum)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, want an error with %q and no password", err, want)
	}
}

func TestPinnedContentIsDownloadedOnceFromEachAddress(t *testing.T) {
	cache, said := newCache(t)
	address, requests := serve(t)
	sum := Sum([]byte(content))
	expectContent(t, cache, address, sum)
	expectContent(t, cache, address+"?mirror", sum)
	expectContent(t, cache, address, sum)
	expectContent(t, cache, address+"?mirror", sum)
	if requests.Load() != 2 || len(*said) != 2 {
		t.Fatalf("%d requests, and said %q", requests.Load(), *said)
	}

	if err := os.WriteFile(filepath.Join(cache.Dir, "sha256", sum), []byte("damaged"), 0o644); err != nil {
		t.Fatal(err)
	}
	cache.Offline = true
	expectError(t, cache, address, sum, "is not in the cache")
	cache.Offline = false
	expectContent(t, cache, address, sum)
	expectError(t, cache, address, Sum(nil)[1:]+"0", "has sha256 "+sum)
}

func TestAddressThatChangesUnderAnOldSumIsCheckedWhereItCanBe(t *testing.T) {
	cache, said := newCache(t)
	old, _ := serve(t)
	sum := Sum([]byte(content))
	expectContent(t, cache, old, sum)
	next, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "newer") }, status(http.StatusNotFound), status(http.StatusForbidden))
	expectError(t, cache, next, sum, "has sha256 "+Sum([]byte("newer")))
	expectError(t, cache, next, sum, "404")
	for _, cache.Offline = range []bool{false, true} {
		*said = nil
		if expectContent(t, cache, next, sum); !strings.Contains(strings.Join(*said, "\n"), "cannot check that") {
			t.Errorf("offline %t: said %q", cache.Offline, *said)
		}
	}
}

func TestUnpinnedContentIsAskedForAgainUnlessOffline(t *testing.T) {
	cache, said := newCache(t)
	address, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "older") })
	if _, err := cache.Pinned(t.Context(), cache.File(address, "")); err != nil {
		t.Fatal(err)
	}
	expectContent(t, cache, address, "")
	cache.Offline = true
	expectContent(t, cache, address, "")
	if last := (*said)[len(*said)-1]; requests.Load() != 2 || !strings.Contains(last, "its sha256 is "+Sum([]byte(content))) {
		t.Fatalf("%d requests, and said %q", requests.Load(), *said)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out a stall and three pauses")
	}
	stallLimit = time.Second
	t.Cleanup(func() { stallLimit = 30 * time.Second })
	half := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	}
	stall := func(w http.ResponseWriter, r *http.Request) {
		half(w, r)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	cache, said := newCache(t)
	address, _ := serve(t, status(http.StatusServiceUnavailable), half, stall)
	expectContent(t, cache, address, Sum([]byte(content)))
	for _, cause := range []string{"503", "unexpected EOF", "nothing arrived for 1s"} {
		if !strings.Contains(fmt.Sprint(*said), cause) {
			t.Errorf("did not say %q: %q", cause, *said)
		}
	}
}

func TestLastingFaultsAreRefusedAtOnce(t *testing.T) {
	for want, fault := range map[string]http.HandlerFunc{
		"404 Not Found":    status(http.StatusNotFound),
		"limit of 128 MiB": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", fmt.Sprint(MaxSize+1)) },
		"larger than the": func(w http.ResponseWriter, r *http.Request) {
			for block := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(block)
			}
		},
	} {
		cache, _ := newCache(t)
		address, requests := serve(t, fault)
		expectError(t, cache, strings.Replace(address, "://", "://user:hunter2@", 1)+"?token=hunter2", "", want)
		if requests.Load() != 1 {
			t.Errorf("%s took %d requests", want, requests.Load())
		}
	}
	untrusted := httptest.NewTLSServer(status(http.StatusOK))
	defer untrusted.Close()
	cache, said := newCache(t)
	if expectError(t, cache, untrusted.URL, "", "certificate"); len(*said) != 1 {
		t.Fatalf("said %q", *said)
	}
}

func TestCacheThatCannotBeWrittenFailsOnlyAFetch(t *testing.T) {
	cache, said := newCache(t)
	cache.Dir = os.DevNull
	address, _ := serve(t)
	if expectContent(t, cache, address, Sum([]byte(content))); !strings.Contains(fmt.Sprint(*said), "--cache-dir") {
		t.Fatalf("said %q", *said)
	}
	cache.MustStore = true
	expectError(t, cache, address, "", "cannot keep")
}

func TestInterruptEndsADownload(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	cache, _ := newCache(t)
	if _, err := cache.Pinned(ctx, cache.File(address, "")); err == nil || !strings.Contains(err.Error(), "canceled") {
		t.Fatal(err)
	}
}

// The proxy variables are read once in a process, so the download runs in one of its own.
func TestProxyVariablesAreHonoured(t *testing.T) {
	if os.Getenv("BEHIND_PROXY") != "" {
		cache, _ := newCache(t)
		expectContent(t, cache, "http://charts.invalid/a.yaml", "")
		return
	}
	proxy, requests := serve(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = []string{"BEHIND_PROXY=1", "HTTP_PROXY=" + strings.TrimSuffix(proxy, "/a.yaml")}
	if output, err := child.CombinedOutput(); err != nil || requests.Load() != 1 {
		t.Fatalf("%d requests, %v:\n%s", requests.Load(), err, output)
	}
}

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:ab/cd@host/a":   "https://host/a",
		"https://token@host/a@1?b=c":  "https://host/a@1?...",
		"oci://host:5000/a@sha256:12": "oci://host:5000/a@sha256:12",
		"http://[::1]:80/a@1":         "http://[::1]:80/a@1",
	} {
		if got := Redact(address); got != want {
			t.Errorf("%s gave %s, want %s", address, got, want)
		}
	}
}
