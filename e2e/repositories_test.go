package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

const chartPassword = "open-sesame"

// chartServer is a repository or registry on loopback.
type chartServer struct {
	*httptest.Server
	host     string
	requests atomic.Int64
}

func (e *env) serve(handler http.Handler, guarded bool) *chartServer {
	s := &chartServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if user, password, _ := r.BasicAuth(); guarded && (user != "reader" || password != chartPassword) {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	e.t.Cleanup(s.Close)
	s.host = strings.TrimPrefix(s.URL, "http://")
	return s
}

// packages has Helm package a chart in several versions, into the folder repo.
func (e *env) packages() []string {
	e.chart("", configMap("shop", `version: "{{ .Chart.Version }}"`))
	var archives []string
	for _, version := range []string{"1.2.3", "1.10.0+build", "2.0.0-rc.1"} {
		e.helm("package", "chart", "--version", version, "--destination", "repo")
		archives = append(archives, "repo/shop-"+version+".tgz")
	}
	return archives
}

// expectPulls covers what a repository and a registry have in common. source holds the chart's keys, less its version.
func (e *env) expectPulls(server *chartServer, source string) {
	e.t.Helper()
	use := func(keys string) { e.config(fmt.Sprintf("app: {namespace: $N, chart: {%s, %s}}", source, keys)) }
	use("version: 9.9.9")
	e.run("render").expect(2, "cluster.yml:3").expectNot("trying again")
	use("version: 1.2.3, sha256: '" + strings.Repeat("0", 64) + "'")
	e.run("render").expect(2, "has sha256")
	use("version: ^1")
	e.run("render").expect(0, "version: 1.10.0+build", "has no exact version")
	use("version: 1.2.3")
	e.run("render", "--offline").expect(2, "is not in the cache", "bootstrap fetch")
	e.run("fetch", "--cache-dir", "fetched").expect(0, "files: 1").expectNot(chartPassword)

	must(e.t, os.Rename(filepath.Join(e.dir, "fetched"), filepath.Join(e.dir, "carried")))
	requests := server.requests.Load()
	e.up("--cache-dir", "carried", "--offline")
	e.expectField(inNamespace(configMaps, "shop"), "1.2.3", "data", "version")
	if e.run("render", "--cache-dir", "carried").expect(0); server.requests.Load() != requests {
		e.t.Fatal("an exact version was asked for again")
	}
}

func TestChartFromAnHTTPRepository(t *testing.T) {
	t.Parallel()
	for _, guarded := range []bool{false, true} {
		t.Run(fmt.Sprint("password=", guarded), func(t *testing.T) {
			e := newEnv(t)
			e.packages()
			e.helm("repo", "index", "repo")
			server := e.serve(http.StripPrefix("/stable", http.FileServer(http.Dir(filepath.Join(e.dir, "repo")))), guarded)
			source := fmt.Sprintf("repo: %q, name: shop", server.URL+"/stable")
			if guarded {
				e.config("app: {chart: {" + source + "}}")
				e.run("render").expect(2, "401", "helm repo add")
				e.helm("repo", "add", "ours", server.URL+"/stable/", "--username", "reader", "--password", chartPassword)
			}
			e.expectPulls(server, source)
			e.config("app: {chart: {" + strings.Replace(source, "shop", "shops", 1) + "}}")
			e.run("render").expect(2, `no chart "shops"; did you mean "shop"?`)

			// A folder's missing subchart comes from its repository, in the locked version.
			dependency := fmt.Sprintf("dependencies: [{name: shop, repository: %q, version: ", server.URL+"/stable")
			e.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0, "+dependency+"^1}]}")
			e.write("parent/Chart.lock", dependency+"1.2.3}]")
			e.config("app: {chart: {path: parent}}")
			e.run("render").expect(0, "version: 1.2.3")
		})
	}
}

func TestRepositoryPasswordStaysWithItsHost(t *testing.T) {
	e := newEnv(t)
	e.packages()
	files := http.FileServer(http.Dir(filepath.Join(e.dir, "repo")))
	elsewhere := e.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password went to another server")
		}
		files.ServeHTTP(w, r)
	}), false)
	e.helm("repo", "index", "repo", "--url", elsewhere.URL)
	e.config(fmt.Sprintf("app: {chart: {repo: 'http://reader:%s@%s', name: shop, version: 1.2.3}}", chartPassword, e.serve(files, true).host))
	if e.run("render").expect(0, "version: 1.2.3").expectNot(chartPassword); elsewhere.requests.Load() != 1 {
		t.Fatal("the archive did not come from the other server")
	}
}

func TestChartFromAnOCIRegistry(t *testing.T) {
	t.Parallel()
	for _, keeper := range []string{"nobody", "helm", "docker"} {
		t.Run("password kept by "+keeper, func(t *testing.T) {
			e := newEnv(t)
			server := e.serve(registry.New(registry.Logger(log.New(io.Discard, "", 0))), keeper != "nobody")
			for _, archive := range e.packages() {
				e.helm("push", archive, "oci://"+server.host+"/charts", "--plain-http", "--username", "reader", "--password", chartPassword)
			}
			source := fmt.Sprintf("repo: 'oci://%s/charts', name: shop", server.host)
			e.config("app: {chart: {version: 1.2.3, " + source + "}}")
			e.run("render").expect(2, "plain_http: true")
			if keeper != "nobody" {
				e.config("app: {chart: {version: 1.2.3, plain_http: true, " + source + "}}")
				e.run("render").expect(2, "helm registry login "+server.host)
				login := []string{"registry", "login", server.host, "--plain-http", "--username", "reader", "--password", chartPassword}
				if keeper == "docker" {
					login = append(login, "--registry-config", ".docker/config.json")
				}
				e.helm(login...)
			}
			e.expectPulls(server, source+", plain_http: true")
		})
	}
}
