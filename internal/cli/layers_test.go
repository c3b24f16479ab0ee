package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestRepeatedConfigAndVarFlags(t *testing.T) {
	inFolder(t, map[string]string{
		"base.yml":  "addons: {a: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: '${v}'}}]}}",
		"a,b.yml":   "addons: {a: {namespace: second}}",
		"keys.yml":  "vars: {db: {host: file, port: 1}, v: '${db.host}:${db.port}'}",
		"other.yml": "name: other",
	})
	for _, flags := range []string{"-c base.yml -c a,b.yml", "--config base.yml --config=a,b.yml", "--config base.yml -c a,b.yml"} {
		expect(t, "render --var v=first --var v=x=1,y=2 "+flags, 0, "v: x=1,y=2", "namespace: second")
	}
	for _, command := range []string{"up", "plan", "status", "down -y"} {
		expect(t, command+" -c base.yml -c other.yml --var v=1", 2, "must agree")
		expect(t, command+" -c base.yml -c a,b.yml --var v=1", 2, "KUBECONFIG names none")
	}
	expect(t, "render -c base.yml -c keys.yml --var db.host=flag", 0, "v: flag:1")
	expect(t, "up -yc base.yml", 2, "the variable v is not set")
	expect(t, "validate -c base.yml -c absent.yml", 2, "cannot read absent.yml")
	expect(t, "validate -c base.yml -c=", 2, "cannot read")
	if out := expect(t, "validate -o json -c base.yml --var hunter2", 2, "--var takes NAME=VALUE"); strings.Contains(out, "hunter2") {
		t.Errorf("the argument is quoted: %s", out)
	}
}

func TestConfigPrintsTheMergedResult(t *testing.T) {
	inFolder(t, map[string]string{
		"base/cluster.yml": `
x-off: &off {enabled: false}
addons:
  web:
    manifests: web.yml
    patches:
      - target: {kind: ConfigMap}
        patch: {data: {host: "web.${domain}", script: "$${HOME}", version: "1.10", gone: null}}
  off: {<<: *off, chart: {path: absent, version: null}, values: {a: "${domain}x", b: 1.10}}`,
		"base/web.yml": configMap("web"),
		"cluster.yml":  "extends: base/cluster.yml\nvars: {domain: example.com}\naddons: {web: {namespace: web}, off: {values: {a: null}}}",
	})
	const want = `addons:
  web:
    manifests: base/web.yml
    patches:
      - target:
          kind: ConfigMap
        patch:
          data:
            host: "web.example.com"
            script: "$${HOME}"
            version: "1.10"
            gone: null
    namespace: web
`
	got := expect(t, "config --skip off", 0)
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if err := os.WriteFile("merged.yml", []byte(got), 0o644); err != nil {
		t.Fatal(err)
	}
	if layered, merged := expect(t, "render", 0), expect(t, "render -c merged.yml", 0); layered != merged {
		t.Errorf("the layers render\n%s\nand the printed config\n%s", layered, merged)
	}
	if out := expect(t, "config -o json", 0, `"script": "${HOME}"`, `"b": "1.10"`, `"enabled": false`); !json.Valid([]byte(out)) {
		t.Errorf("this is not one document:\n%s", out)
	}
}

func TestConfigHidesSecretsAndFailsAsValidateDoes(t *testing.T) {
	inFolder(t, map[string]string{
		"chart/Chart.yaml":       "{apiVersion: v2, name: c, version: 1.0.0}",
		"chart/templates/s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '{{ .Values.a }} {{ .Values.b.inner }} {{ .Values.c }}'}}",
		"word":                   "s3cr3t-file",
		"cluster.yml": `
vars: {a: s3cr3t-text, b: {inner: s3cr3t-nested}, c: s3cr3t-disabled, shown: in-the-open}
addons:
  a:
    chart: {path: chart}
    values: {a: "${a}", b: "${b}", c: "${file:word}", password: s3cr3t-literal, d: "${shown}"}
    objects: [{apiVersion: v1, kind: Secret, metadata: {name: t}, stringData: {pin: s3c}}]
  off: {enabled: false, values: {c: "${c}"}}`,
		"broken.yml": "addons: {a: {chart: {path: absent}}}",
		"typo.yml":   "addon: {}",
	})
	for _, out := range []string{
		expect(t, "config", 0, "in-the-open", "pin: (hidden)"),
		expect(t, "config -o json", 0, "in-the-open"),
		expect(t, "config -c cluster.yml -c broken.yml", 2, "path: absent", "broken.yml:1"),
	} {
		if strings.Contains(out, "s3c") {
			t.Errorf("a secret shows:\n%s", out)
		}
	}
	if out := expect(t, "config -c cluster.yml -c typo.yml", 2, "typo.yml:1"); out != "" {
		t.Errorf("a faulty config was printed:\n%s", out)
	}
	if out := expect(t, "config -o json -c cluster.yml -c broken.yml", 2, `"ok":false`); !json.Valid([]byte(out)) {
		t.Errorf("this is not one document:\n%s", out)
	}
}

func TestLayersAndFilesOfVariablesAreNoURLs(t *testing.T) {
	for _, key := range []string{"extends", "vars_files"} {
		inFolder(t, map[string]string{"cluster.yml": key + ": http://127.0.0.1:1/a.yml"})
		expect(t, "validate", 2, "cluster.yml:1: an entry of "+key+" takes a local path, and no URL")
	}
}

func TestAVariableChangesAPinnedChartOnlyByItsValue(t *testing.T) {
	inFolder(t, map[string]string{
		"base.yml":    "addons: {a: {chart: {repo: 'http://127.0.0.1:1', name: a, version: 1.0.0, sha256: " + strings.Repeat("a", 64) + "}}}",
		"cluster.yml": "extends: base.yml\naddons: {a: {chart: {version: '${chart_version:-1.0.0}'}}}",
	})
	// It gets as far as the download, so the config is sound and is printed.
	expect(t, "config --offline --cache-dir cache", 2, `version: "1.0.0"`, "sha256: aaaa")
	expect(t, "config --offline --cache-dir cache --var chart_version=2.0.0", 2, "this changes the chart")
}
