package bootstrap_test

import (
	"testing"

	"example.com/bootstrap"
	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/sopstest"
)

func TestWhatSopsDecryptsIsAppliedAndNeverReported(t *testing.T) {
	key := sopstest.NewKey(t)
	r := &reported{Env: ct.On(t, ct.SharedCluster(t))}
	key.Setenv()
	files := filesOf(r.Env,
		"base/cluster.yml", `{name: $N, addons: {app: {namespace: $N, manifests: app.yml, objects: [`+ct.ConfigMap("inline", `a: "${a}", b: "${b}"`)+`]}}}`,
		"base/app.yml", key.Encrypt("yaml", ct.ConfigMap("file", "a: hunter-manifest")),
		"prod.yml", "{extends: base/cluster.yml, vars_files: vars.yml}",
		"vars.yml", key.Encrypt("yaml", "a: hunter-variable"))
	options := []bootstrap.Option{bootstrap.WithVar("b", "given"), bootstrap.WithDebug(), bootstrap.WithProgress(&r.all)}
	project, err := bootstrap.LoadFS(t.Context(), files, "base/cluster.yml", append(options, bootstrap.WithLayers("prod.yml"))...)
	must(t, err)
	cluster, err := project.On(r.Config)
	must(t, err)
	must(t, r.keep(cluster.Up(t.Context())))
	for name, want := range map[string]string{"inline": "hunter-variable", "file": "hunter-manifest"} {
		if got := r.Get(configMap(name)).Object["data"].(map[string]any)["a"]; got != want {
			t.Errorf("%s holds %v, want %s", name, got, want)
		}
		r.Patch("kubectl-edit", configMap(name), "data: {a: edited, b: edited}")
	}
	must(t, r.keep(cluster.Plan(t.Context())))
	r.expect(`-> "(hidden)"`, `-> "given"`)

	// The server quotes the label that it refuses.
	refused := key.Encrypt("yaml", r.Expand("{apiVersion: v1, kind: ConfigMap, metadata: {name: refused, namespace: $N, labels: {a: hunter label}}}"))
	err = bootstrap.Apply(t.Context(), r.Config, bootstrap.Manifests{YAML: []byte(refused)}, options...)
	expectError[*bootstrap.RunError](t, r.keep(nil, err), "(hidden)")
	r.expect()
}

func TestWithVarRefusesANameThatNoConfigCouldUse(t *testing.T) {
	_, err := bootstrap.Load(t.Context(), "configs/cluster.yml", bootstrap.WithVar("a=b", ""))
	expectError[*bootstrap.InputError](t, err, "WithVar takes a name")
}
