package bootstrap_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/client-go/rest"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
)

func TestZeroValuesWorkOrSayWhatIsMissing(t *testing.T) {
	ctx, nowhere := t.Context(), &rest.Config{Host: "https://127.0.0.1:1"}
	loaded, err := bootstrap.LoadFS(ctx, files, "", bootstrap.Option{}, bootstrap.WithProgress(nil), bootstrap.WithEvents(nil),
		bootstrap.WithConfirm(nil), bootstrap.WithTimeout(0), bootstrap.WithCacheDir(""), bootstrap.WithSkip(), bootstrap.WithStdin(nil))
	must(t, err)
	errorOf := func(_ any, err error) error { return err }
	var noProject *bootstrap.Project
	var noCluster *bootstrap.Cluster

	for name, c := range map[string]struct {
		err  error
		want string
	}{
		"no file system":       {errorOf(bootstrap.LoadFS(ctx, nil, "cluster.yml")), "needs a file system"},
		"no file":              {errorOf(bootstrap.Load(ctx, "")), "cannot read cluster.yml"},
		"a zero project":       {errorOf(new(bootstrap.Project).On(nowhere)), "the project is empty"},
		"a nil project":        {noProject.Check(ctx), "the project is empty"},
		"a zero cluster":       {errorOf(new(bootstrap.Cluster).Up(ctx)), "the cluster is empty"},
		"a nil cluster":        {errorOf(noCluster.Down(ctx)), "the cluster is empty"},
		"On with no config":    {errorOf(loaded.On(nil)), "*rest.Config is nil"},
		"Apply with no config": {bootstrap.Apply(ctx, nil, bootstrap.Manifests{YAML: []byte(clustertest.Namespace("a"))}), "*rest.Config is nil"},
		"Wait with no config":  {bootstrap.Wait(ctx, nil, nil), "*rest.Config is nil"},
		"no manifests":         {bootstrap.Apply(ctx, nowhere, bootstrap.Manifests{}), "no manifests"},
		"an empty condition":   {bootstrap.Wait(ctx, nowhere, []string{""}), `cannot wait for ""`},
		"a negative timeout":   {bootstrap.Wait(ctx, nowhere, nil, bootstrap.WithTimeout(-1)), "negative"},
	} {
		t.Run(name, func(t *testing.T) { expectError[*bootstrap.InputError](t, c.err, c.want) })
	}
	if name := noProject.KubeContext(); name != "" {
		t.Errorf("a nil project names the context %q", name)
	}
}

func TestLoadReportsEveryProblemAtOnce(t *testing.T) {
	faulty := fstest.MapFS{"cluster.yml": {Data: []byte("names: a\naddons:\n  web: {manifests: [gone.yml]}\n")}}
	const configProblem = `cluster.yml:1: unknown key "names" in the file; did you mean "name"?`
	const all = configProblem + `
cluster.yml lists no addon "wbe"; did you mean "web"?
cluster.yml:3: cannot read gone.yml: file does not exist`
	expect := func(err error, want string) {
		t.Helper()
		if failures := expectError[*bootstrap.InputError](t, err, want); err.Error() != want || len(failures) != 1+strings.Count(want, "\n") {
			t.Errorf("got %d failures:\n%v", len(failures), err)
		}
	}
	_, err := bootstrap.LoadFS(t.Context(), faulty, "cluster.yml", bootstrap.WithOnly("wbe"))
	expect(err, all)

	lazy, err := bootstrap.LoadFS(t.Context(), faulty, "cluster.yml", bootstrap.WithOnly("wbe"), bootstrap.WithLazySources())
	expect(err, configProblem)
	expect(lazy.Check(t.Context()), all)
	_, err = lazy.On(&rest.Config{})
	expect(err, configProblem)
}

func TestLazySourcesAreReadByCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	project, err := bootstrap.Load(t.Context(), "-", bootstrap.WithLazySources(), bootstrap.WithStdin(strings.NewReader("{context: prod, addons: {web: {manifests: [web.yml]}}}")))
	must(t, err)
	if name := project.KubeContext(); name != "prod" {
		t.Errorf("the context is %q", name)
	}
	expectError[*bootstrap.InputError](t, project.Check(t.Context()), "(standard input):1: cannot read web.yml")

	must(t, os.WriteFile("web.yml", []byte(clustertest.ConfigMap("web", "")), 0o644))
	must(t, project.Check(t.Context()))
	// Once they are read, the project no longer depends on the files.
	must(t, os.Remove("web.yml"))
	must(t, project.Check(t.Context()))
}

func TestCancelledDownloadIsNoFaultOfTheInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	remote := fstest.MapFS{"cluster.yml": {Data: []byte("addons: {web: {manifests: ['" + server.URL + "/web.yml']}}")}}
	_, err := bootstrap.LoadFS(ctx, remote, "cluster.yml", bootstrap.WithCacheDir(t.TempDir()))
	if expectError[*bootstrap.RunError](t, err, "cannot download"); !errors.Is(err, context.Canceled) {
		t.Errorf("%v does not wrap context.Canceled", err)
	}
}

func TestLaterOptionReplacesAnEarlierOne(t *testing.T) {
	_, err := bootstrap.LoadFS(t.Context(), files, "cluster.yml", bootstrap.WithOnly(), bootstrap.WithTimeout(-1), bootstrap.WithOnly("greeter"), bootstrap.WithTimeout(0))
	must(t, err)
}
