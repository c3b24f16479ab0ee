package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/download"
)

// publisher is a web server, a chart repository and an OCI registry on loopback.
type publisher struct {
	t    *testing.T
	host string

	mu       sync.Mutex
	files    map[string]string   // by path; one that ends in a query or in @USER wins over the plain one
	versions map[string][]string // by chart
	requests int
}

func newPublisher(t *testing.T) *publisher {
	p := &publisher{t: t, files: map[string]string{}, versions: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.requests++
		user, _, _ := r.BasicAuth()
		for _, path := range []string{r.URL.Path + "@" + user, r.URL.RequestURI(), r.URL.Path} {
			if body, found := p.files[path]; found {
				if strings.Contains(path, "/manifests/") {
					w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
					w.Header().Set("Docker-Content-Digest", "sha256:"+download.Sum([]byte(body)))
				}
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
				return
			}
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	p.host = server.Listener.Addr().String()
	return p
}

// inPublisherFolder is inFolder with an empty cache and no logins. HOST in a file stands for the publisher.
func inPublisherFolder(t *testing.T, files map[string]string) *publisher {
	inFolder(t, nil)
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG", "BOOTSTRAP_CACHE_DIR"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "absent"))
	}
	p := newPublisher(t)
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p *publisher) write(name, text string) {
	p.t.Helper()
	clustertest.Must(p.t, os.MkdirAll(filepath.Dir(name), 0o755))
	clustertest.Must(p.t, os.WriteFile(name, []byte(strings.ReplaceAll(text, "HOST", p.host)), 0o644))
}

func (p *publisher) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(name)
	clustertest.Must(p.t, err)
	return strings.ReplaceAll(string(data), p.host, "HOST")
}

func (p *publisher) serve(path, body string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[path] = body
}

// release publishes versions of a chart, whose one ConfigMap is named CHART-VERSION.
func (p *publisher) release(chart string, versions ...string) {
	for _, version := range versions {
		p.publish(chart, version, configMap(chart+"-"+strings.ReplaceAll(version, "+", "-")))
	}
}

// publish puts a chart into the repository and the registry, or replaces it there, and returns its archive.
func (p *publisher) publish(chart, version, template string) string {
	archive := archiveOf(p.t, map[string]string{
		chart + "/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %q}", chart, version), chart + "/templates/a.yaml": template,
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.versions[chart], version) {
		p.versions[chart] = append(p.versions[chart], version)
	}
	index := "entries:\n"
	for name, versions := range p.versions {
		index += "  " + name + ":\n"
		for _, v := range versions {
			index += fmt.Sprintf("    - {version: %q, urls: [%s-%[1]s.tgz]}\n", v, name)
		}
	}
	tags, _ := json.Marshal(map[string][]string{"tags": p.versions[chart]}) // Texts always have a JSON form.
	digest := "sha256:" + download.Sum([]byte(archive))
	p.files["/index.yaml"], p.files["/"+chart+"-"+version+".tgz"] = index, archive
	p.files["/v2/"+chart+"/tags/list"], p.files["/v2/"+chart+"/blobs/"+digest] = strings.ReplaceAll(string(tags), "+", "_"), archive
	p.files["/v2/"+chart+"/manifests/"+strings.ReplaceAll(version, "+", "_")] = fmt.Sprintf(
		`{"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": %q, "size": %d}]}`, digest, len(archive))
	return archive
}

// expectSilent runs a command line that must succeed with no request, no warning and no progress.
func (p *publisher) expectSilent(line string, texts ...string) {
	p.t.Helper()
	count := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.requests
	}
	before := count()
	if said := expectNoWarning(p.t, line, texts...); said != "" || count() != before {
		p.t.Errorf("%s sent %d requests, and said:\n%s", line, count()-before, said)
	}
}

// expectNoWarning runs a command line that must succeed and print texts, and returns its standard error.
func expectNoWarning(t *testing.T, line string, texts ...string) string {
	t.Helper()
	var out, errs strings.Builder
	status := Run(t.Context(), append([]string{"bootstrap"}, strings.Fields(line)...), Streams{In: strings.NewReader(""), Out: &out, Err: &errs})
	if status != 0 || strings.Contains(errs.String(), "warning") || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(out.String(), text) }) {
		t.Errorf("%s exited with %d, and should have printed %q with no warning:\n%s%s", line, status, texts, &out, &errs)
	}
	return errs.String()
}
