package mirror_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/bootstrap/internal/mirror"
)

func TestDamageIsNoticedAndMended(t *testing.T) {
	flip := func(file string) error {
		data := must(os.ReadFile(file))
		data[len(data)-1] ^= 1
		return os.WriteFile(file, data, 0o644)
	}
	image := newImage("linux/amd64")
	for what, c := range map[string]struct {
		file   string
		damage func(file string) error
		text   string
	}{
		"a changed layer":    {blobFile(layerOf(image)), flip, "is damaged"},
		"a short layer":      {blobFile(layerOf(image)), func(file string) error { return os.Truncate(file, 9) }, "is damaged"},
		"a missing layer":    {blobFile(layerOf(image)), os.Remove, "is missing"},
		"a changed manifest": {blobFile(must(image.Digest())), flip, "is damaged"},
		"a changed index":    {"cache/images/index.json", flip, "is damaged"},
	} {
		t.Run(what, func(t *testing.T) {
			inFolder(t)
			source, target := newServer(t), newServer(t)
			writeConfig(t, target, source.put(t, "app:v1", image))
			expect(t, "fetch --images", 0)
			check(t, c.damage(c.file))
			expect(t, "fetch --images --offline", 2, c.file+" "+c.text)
			expect(t, "push", 2, c.file+" "+c.text)
			target.expectRequests(t, 0, "PUT", "/manifests/")
			expect(t, "fetch --images", 0)
			expect(t, "push", 0)
			target.expectImage(t, "k8s/app:v1", image)
		})
	}
}

func isDownloadOf(r *http.Request, digest v1.Hash) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, digest.Hex)
}

// sendHalf answers with half of what the registry would.
func (s *server) sendHalf(w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	s.registry.ServeHTTP(whole, r)
	w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	w.(http.Flusher).Flush()
}

func TestPassingFaultsAreRetried(t *testing.T) {
	inFolder(t)
	source, target, image := newServer(t), newServer(t), newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "app:v1", image))
	var downloads, uploads, puts atomic.Int32
	source.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isDownloadOf(r, layerOf(image)) {
			return false
		}
		switch downloads.Add(1) {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			source.sendHalf(w, r)
		case 3:
			_, _ = w.Write(make([]byte, must(must(image.Layers())[0].Size())))
		default:
			return false
		}
		return true
	})
	expect(t, "fetch --images", 0, "429 Too Many Requests; trying again", "unexpected EOF; trying again")
	target.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch && uploads.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		fails := r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") && puts.Add(1) == 1
		if fails {
			w.WriteHeader(http.StatusBadGateway)
		}
		return fails
	})
	expect(t, "push", 0, "502 Bad Gateway; trying again")
	target.expectImage(t, "k8s/app:v1", image)
}

func TestLastingFaultsEndTheCommand(t *testing.T) {
	inFolder(t)
	source, target, image := newServer(t), newServer(t), newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "app:v1", image))
	source.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	expect(t, "fetch --images --timeout 200ms", 2, "the time ran out")
	undo := mirror.SetStallLimit(20 * time.Millisecond)
	expect(t, "fetch --images", 2, "the registry was silent for 20ms")
	undo()
	source.intercept(nil)
	expect(t, "fetch --images", 0)

	target.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refuses := r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/")
		if refuses {
			http.Error(w, `{"errors": [{"code": "TAG_INVALID", "message": "the tag is immutable"}]}`, http.StatusBadRequest)
		}
		return refuses
	})
	expect(t, "push", 1, "addon web: cannot push "+target.host+"/k8s/app:v1: the server answers 400 Bad Request: the tag is immutable")
	target.expectRequests(t, 1, "PUT", "/manifests/")
	target.Close()
	expect(t, "push", 1, "connection refused")
}

// asProcess returns a command that runs bootstrap in a process of its own.
func asProcess(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	command.Env = append(os.Environ(), asCommand+"=1")
	return command
}

func partialFiles() []string { return must(filepath.Glob("cache/images/.partial-*")) }

func TestStoppedFetchListsNothingAndARerunFinishes(t *testing.T) {
	inFolder(t)
	source, target, image := newServer(t), newServer(t), newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "app:v1", image))
	write(t, "other.yml", "addons: {a: {%s}}", pod("a", source.put(t, "other:v1", newImage("linux/amd64"))))
	halfway := make(chan struct{}, 1)
	source.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isDownloadOf(r, layerOf(image)) {
			return false
		}
		source.sendHalf(w, r)
		halfway <- struct{}{}
		<-r.Context().Done()
		return true
	})
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		<-halfway
		interrupt()
	}()
	expectUnder(ctx, t, "fetch --images", 130, "interrupted")
	if left := partialFiles(); len(left) > 0 {
		t.Errorf("an interrupted run left %q", left)
	}

	killed := asProcess(t, "fetch", "--images")
	check(t, killed.Start())
	check(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		left := partialFiles()
		if _, err := os.Stat(blobFile(must(image.ConfigName()))); err != nil || len(left) != 1 {
			return false, nil
		}
		info, err := os.Stat(left[0])
		return err == nil && info.Size() > 2000, nil
	}))
	expect(t, "fetch --images -c other.yml", 0)
	if len(partialFiles()) != 1 {
		t.Error("a run removed the file that another was writing")
	}
	check(t, killed.Process.Kill())
	_ = killed.Wait()
	expect(t, "push", 2, "it is not in the cache")

	source.intercept(nil)
	source.forgetRequests()
	expect(t, "fetch --images", 0)
	source.expectRequests(t, 1, "GET", "/blobs/")
	if left := partialFiles(); len(left) > 0 {
		t.Errorf("the killed run's %q is still there", left)
	}
	expect(t, "push", 0)
	target.expectImage(t, "k8s/app:v1", image)
}

func TestFetchesAtOnceLoseNoImage(t *testing.T) {
	inFolder(t)
	source := newServer(t)
	const runs, each = 3, 6
	shared := source.put(t, "shared:v1", newImage("linux/amd64"))
	for run := range runs {
		images := []string{shared}
		for i := range each {
			images = append(images, source.put(t, fmt.Sprintf("app%d:v%d", run, i), newImage("linux/amd64")))
		}
		write(t, fmt.Sprint(run, ".yml"), "addons: {a: {%s}}", pod("a", images...))
	}
	var running sync.WaitGroup
	for run := range runs {
		running.Go(func() {
			if output, err := asProcess(t, "fetch", "--images", "-c", fmt.Sprint(run, ".yml")).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	running.Wait()
	index := must(layout.ImageIndexFromPath("cache/images"))
	check(t, validate.Index(index))
	if got := len(must(index.IndexManifest()).Manifests); got != runs*each+1 {
		t.Errorf("the cache lists %d images, want %d", got, runs*each+1)
	}
}

func TestLayersAreStreamed(t *testing.T) {
	inFolder(t)
	const size = 32 << 20
	source, target := newServer(t), newServer(t)
	image := must(mutate.AppendLayers(newImage("linux/amd64"), static.NewLayer(make([]byte, size), types.DockerUncompressedLayer)))
	writeConfig(t, target, source.put(t, "app:v1", image))
	// The target shares this process, so it must not keep the blobs.
	var received atomic.Int64
	target.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !strings.Contains(r.URL.Path, "/blobs/"):
			return false
		case r.Method == http.MethodHead:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodPut:
			w.WriteHeader(http.StatusCreated)
		default:
			received.Add(must(io.Copy(io.Discard, r.Body)))
			w.Header().Set("Location", r.URL.Path)
			w.WriteHeader(http.StatusAccepted)
		}
		return true
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect(t, "fetch --images", 0)
	expect(t, "push", 0)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size*3/4 || received.Load() < size {
		t.Errorf("%d bytes were allocated to send %d", allocated, received.Load())
	}
}
