package mirror_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"example.com/bootstrap/internal/cli"
	"example.com/bootstrap/internal/mirror"
)

// asCommand makes the test binary act as bootstrap, for the tests that need a process.
const asCommand = "MIRROR_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	mirror.Hurry()
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Run(context.Background(), os.Args, cli.Streams{Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a registry on loopback.
type server struct {
	*httptest.Server
	host     string
	registry http.Handler

	mu       sync.Mutex
	requests []string
	handler  http.HandlerFunc
}

func newServer(t *testing.T) *server { return startServer(t, (*httptest.Server).Start) }

func startServer(t *testing.T, start func(*httptest.Server)) *server {
	silent := log.New(io.Discard, "", 0)
	s := &server{registry: registry.New(registry.Logger(silent))}
	s.handler = s.registry.ServeHTTP
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		handler := s.handler
		s.mu.Unlock()
		handler(w, r)
	}))
	s.Config.ErrorLog = silent
	start(s.Server)
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

// intercept shows each request to answer first, which reports whether it has dealt with it. nil ends that.
func (s *server) intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = func(w http.ResponseWriter, r *http.Request) {
		if answer == nil || !answer(w, r) {
			s.registry.ServeHTTP(w, r)
		}
	}
}

// expectRequests checks how many requests since the last call had the method, and the text in their path.
func (s *server) expectRequests(t *testing.T, want int, method, text string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	got := 0
	for _, request := range s.requests {
		if strings.HasPrefix(request, method) && strings.Contains(request, text) {
			got++
		}
	}
	if got != want {
		t.Errorf("%d requests match %q and %q, want %d: %q", got, method, text, want, s.requests)
	}
	s.requests = nil
}

func (s *server) forgetRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// put stores an image or index, and returns its full name.
func (s *server) put(t *testing.T, path string, content artifact) string {
	t.Helper()
	check(t, remote.Push(must(name.ParseReference(s.host+"/"+path)), content, remote.WithTransport(s.Client().Transport)))
	s.forgetRequests()
	return s.host + "/" + path
}

// pull checks every byte of an image or index, and returns its descriptor.
func (s *server) pull(t *testing.T, path string) *remote.Descriptor {
	t.Helper()
	got, err := remote.Get(must(name.ParseReference(s.host+"/"+path)), remote.WithTransport(s.Client().Transport))
	check(t, err)
	if got.MediaType.IsIndex() {
		check(t, validate.Index(must(got.ImageIndex())))
	} else {
		check(t, validate.Image(must(got.Image())))
	}
	return got
}

func (s *server) expectImage(t *testing.T, path string, want artifact) {
	t.Helper()
	if got := s.pull(t, path).Digest; got != must(want.Digest()) {
		t.Errorf("%s has the digest %s, want %s", path, got, must(want.Digest()))
	}
}

// newImage makes an image of one layer.
func newImage(platform string) v1.Image {
	image, p := must(random.Image(4096, 1)), must(v1.ParsePlatform(platform))
	config := must(image.ConfigFile())
	config.OS, config.Architecture, config.Variant = p.OS, p.Architecture, p.Variant
	return must(mutate.ConfigFile(image, config))
}

func newIndex(platforms ...string) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: newImage(platform), Descriptor: v1.Descriptor{Platform: must(v1.ParsePlatform(platform))}})
	}
	return index
}

func layerOf(image v1.Image) v1.Hash { return must(must(image.Layers())[0].Digest()) }

func blobFile(digest v1.Hash) string { return "cache/images/blobs/sha256/" + digest.Hex }

// inFolder runs the test in a new folder, with the cache ./cache and no credentials.
func inFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("BOOTSTRAP_CACHE_DIR", "cache")
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "REGISTRY_AUTH_FILE"} {
		t.Setenv(variable, dir)
	}
}

func write(t *testing.T, file, format string, args ...any) {
	t.Helper()
	check(t, os.WriteFile(file, fmt.Appendf(nil, format, args...), 0o755))
}

// pod returns the `objects` of an addon, with a Pod that uses the images.
func pod(podName string, images ...string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: %q}", i, image))
	}
	return fmt.Sprintf("objects: [{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [%s]}}]", podName, strings.Join(containers, ", "))
}

// writeConfig writes a config of one addon, whose images go to /k8s of target.
func writeConfig(t *testing.T, target *server, images ...string) {
	write(t, "cluster.yml", "image_repository: %s/k8s\naddons: {web: {%s}}", target.host, pod("web", images...))
}

type output struct{ stdout, all string }

// expect runs a command line, which must end with the status and print the texts.
func expect(t *testing.T, line string, status int, texts ...string) output {
	t.Helper()
	return expectUnder(t.Context(), t, line, status, texts...)
}

func expectUnder(ctx context.Context, t *testing.T, line string, status int, texts ...string) output {
	t.Helper()
	var stdout, stderr strings.Builder
	got := cli.Run(ctx, append([]string{"bootstrap"}, strings.Fields(line)...), cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	o := output{stdout.String(), stderr.String() + stdout.String()}
	if got != status {
		t.Fatalf("%s exited with %d, want %d:\n%s", line, got, status, o.all)
	}
	for _, text := range texts {
		if !strings.Contains(o.all, text) {
			t.Errorf("%s did not say %q:\n%s", line, text, o.all)
		}
	}
	return o
}

func (o output) images(t *testing.T) mirror.Images {
	t.Helper()
	var document struct{ Images mirror.Images }
	check(t, json.Unmarshal([]byte(o.stdout), &document))
	return document.Images
}

// describeFolder returns the name, time and content of everything in a folder.
func describeFolder(t *testing.T, dir string) string {
	t.Helper()
	var text strings.Builder
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if fmt.Fprintln(&text, path, must(entry.Info()).ModTime()); !entry.IsDir() {
			text.Write(must(os.ReadFile(filepath.Join(dir, path))))
		}
		return nil
	}))
	return text.String()
}
