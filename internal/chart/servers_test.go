package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/source"
)

// packaged returns the archive of a chart that has only a Chart.yaml.
func packaged(t *testing.T, name, version string) string {
	t.Helper()
	text := fmt.Sprintf("{apiVersion: v2, name: %s, version: %q}", name, version)
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	headerErr := archive.WriteHeader(&tar.Header{Name: name + "/Chart.yaml", Size: int64(len(text)), Mode: 0o644})
	_, err := archive.Write([]byte(text))
	if err := errors.Join(headerErr, err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// site is what a repository or registry serves, by path. Everything under /locked needs a password.
type site map[string]string

// serve starts a server on loopback and returns its host and port. It hides the user's own logins from the test.
func (s site) serve(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "absent"))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := s[r.URL.Path]
		switch {
		case strings.HasPrefix(r.URL.Path, "/locked"):
			w.WriteHeader(http.StatusUnauthorized)
			return
		case !found:
			w.WriteHeader(http.StatusNotFound)
			return
		}
		var document struct{ MediaType string }
		if json.Unmarshal([]byte(body), &document) == nil && document.MediaType != "" {
			w.Header().Set("Content-Type", document.MediaType)
			w.Header().Set("Docker-Content-Digest", digestOf(body))
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func digestOf(content string) string { return "sha256:" + download.Sum([]byte(content)) }

func descriptor(mediaType, content string) string {
	return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digestOf(content), len(content))
}

const imageType = "application/vnd.oci.image.manifest.v1+json"

// push stores an archive in the OCI repository "shop", and returns its manifest.
func (s site) push(tag, archive string) string {
	image := fmt.Sprintf(`{"mediaType": %q, "layers": [%s]}`, imageType, descriptor("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive))
	s["/v2/shop/blobs/"+digestOf(archive)] = archive
	s["/v2/shop/manifests/"+tag], s["/v2/shop/manifests/"+digestOf(image)] = image, image
	return image
}

// newCache returns an empty cache, and the warnings that it has given.
func newCache(t *testing.T) (*download.Cache, *[]string) {
	var warnings []string
	return &download.Cache{Dir: t.TempDir(), Info: func(string) {}, Warn: func(text string) { warnings = append(warnings, text) }}, &warnings
}

// expectVersion loads a chart and compares its version with want. A want of the form "error: TEXT" asks for an
// error that contains TEXT.
func expectVersion(t *testing.T, cache *download.Cache, at Location, want string) {
	t.Helper()
	loaded, err := Load(t.Context(), source.Files{}, cache, at)
	text, wantsError := strings.CutPrefix(want, "error: ")
	switch {
	case err != nil && (!wantsError || !strings.Contains(err.Error(), text)):
		t.Errorf("got error %v, want %s", err, want)
	case err == nil && loaded.Version != want:
		t.Errorf("got version %s, want %s", loaded.Version, want)
	}
}
