package config

import (
	"errors"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"name: a\nnetwork: {provider: flannel, pod_network_cidr: 10.0.0.0/16}\nimage_repository: m.test/a",
		"addons:\n  a: &a\n    manifests: [x, {url: 'https://a.test/b', sha256: '${SUM:-0}'}]\n    timeout: 1m\n  b: {<<: *a, needs: [a], wait_for: [pods -l a=b]}",
		"addons: {a: {chart: {repo: 'oci://a.test', name: b}, values: {a: [1, .inf]}, values_files: [{path: a, key: b}]}}",
		"addons: {a: {objects: [{kind: A}], include: {name: '('}, patches: [{target: {labelSelector: 'a in (b)'}, patch: [{op: add}]}]}}",
		"hosts: []\naddons: &x {a: *x}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cfg, err := Parse("cluster.yml", data, func(name string) (string, bool) { return "a: [b", name != "UNSET" })
		if problem, placed := errors.AsType[*manifest.Problem](err); err != nil && (!placed || problem.File != "cluster.yml") {
			t.Fatalf("an error that names no place: %v", err)
		}
		if err == nil && len(cfg.Addons) == 0 {
			t.Fatal("a file with no addon passed")
		}
	})
}
