package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/bootstrap/internal/source"
)

// inFolder runs the test in a new folder with these files, where no cluster can be found.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "none")
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// expect runs a command line, and returns its standard output.
func expect(t *testing.T, line string, status int, texts ...string) string {
	t.Helper()
	var out, errs strings.Builder
	got := Run(t.Context(), append([]string{"bootstrap"}, strings.Fields(line)...), Streams{In: strings.NewReader(""), Out: &out, Err: &errs})
	output := out.String() + errs.String()
	if got != status {
		t.Errorf("%s exited with %d, want %d:\n%s", line, got, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%s did not say %q:\n%s", line, text, output)
		}
	}
	return out.String()
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

func TestUsage(t *testing.T) {
	inFolder(t, map[string]string{"sub/cluster.yaml": "addons: {a: {objects: [" + configMap("a") + "]}}"})
	expect(t, "--help", 0, "COMMANDS", "--kubeconfig")
	expect(t, "up --help", 0, "--no-wait", "Examples")
	expect(t, "help wait", 0, "nodes[=N]")
	expect(t, "--version", 0, "bootstrap devel")
	expect(t, "", 2, "COMMANDS")
	expect(t, "upp", 2, `unknown command "upp"; did you mean "up"?`)
	expect(t, "help upp", 2)
	expect(t, "up --nope", 2, "flag provided but not defined", "bootstrap up --help")
	expect(t, "up -c", 2, "flag needs an argument")
	expect(t, "up cluster.yml", 2, "up takes no argument")
	expect(t, "up --timeout 5", 2, "timeout")
	expect(t, "up --timeout 0s", 2, "must be positive")
	expect(t, "version --output yaml", 2, "text or json")
	expect(t, "up", 2, "found no cluster.yml")
	expect(t, "up -c absent.yml", 2, "cannot read absent.yml")
	expect(t, "apply", 2, "either -f PATH or -k DIR")
	expect(t, "apply -f -", 2, "holds no object")
	expect(t, "wait", 2, "say what to wait for")
	expect(t, "wait pods", 2, `cannot wait for "pods"`)

	t.Chdir("sub")
	expect(t, "validate", 0, "cluster.yaml is valid")
	expect(t, "up --only b", 2, `lists no addon "b"`)
	expect(t, "up", 2, "KUBECONFIG names none")
	expect(t, "--kubeconfig before up", 2, "cannot read the kubeconfig before")
	expect(t, "down a --kubeconfig after -y", 2, "cannot read the kubeconfig after")
}

func TestEveryCommandThatOnlyReadsPrintsOneJSONDocument(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": "network: {provider: flannel}"})
	for line, status := range map[string]int{"version": 0, "validate": 0, "render": 0, "graph": 0, "images": 0, "addons": 0, "addons flannel": 0, "validate -c absent": 2} {
		for _, line := range []string{"--output json " + line, line + " -o=json"} {
			if out := expect(t, line, status); !json.Valid([]byte(out)) {
				t.Errorf("%s printed %s", line, out)
			}
		}
	}
}

func TestAllProblemsAreReportedBeforeAClusterIsLookedFor(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": `contxt: a
addons:
  flanel: {}
  flannel: {manifests: [web], mtu: 1400}
  cert-manager:
    namspace: x
    webhook: {replicas: many, imgae: x}
  web: {manifests: [web, absent, "*.json", "ftp://localhost/a.yml"]}
  typo: {manifest: [web]}
  redis: {chart: {name: redis}}
  once: {objects: [{kind: Secret}]}
  twice: {objects: [` + strings.TrimSpace(configMap("a")) + `], create_only: {kind: Secret}}
`,
		"web/a.yml": "kind: Pod",
	})
	for _, command := range []string{"up", "validate"} {
		if out := expect(t, command, 2,
			`cluster.yml:1: unknown key "contxt" in the file; did you mean "context"?`,
			`cluster.yml:3: addon "flanel" has no definition`, `did you mean "flannel"?`,
			`cluster.yml:4: "mtu" is an option of the built-in addon "flannel"`,
			`cluster.yml:6: unknown key "namspace" in addon cert-manager; did you mean "namespace"?`,
			"cluster.yml:7: cert-manager.webhook.replicas: must be of type integer", `cluster.yml:7: unknown key "imgae" in cert-manager.webhook; did you mean "image"?`,
			"web/a.yml:1: this Pod has no apiVersion", "cluster.yml:8: cannot read absent", "cluster.yml:8: no file matches *.json", "cluster.yml:8: cannot download ftp://localhost/a.yml: it is not a valid http",
			`cluster.yml:9: unknown key "manifest" in addon typo; did you mean "manifests"?`, `cluster.yml:10: chart must be {repo: URL`,
			"cluster.yml:11: this Secret has no apiVersion", "cluster.yml:12: this target of create_only matches no object"); out != "" {
			t.Errorf("%s printed a result: %s", command, out)
		}
	}
}

func TestSourcesAreRelativeToTheFile(t *testing.T) {
	inFolder(t, map[string]string{
		"conf/cluster.yml":             "addons: {web: {namespace: web, manifests: [tree, 'glob/*.yml', odd.txt], kustomize: kust}}",
		"conf/tree/a.yaml":             configMap("a"),
		"conf/tree/deep/b.JSON":        `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`,
		"conf/tree/README.md":          "not a manifest",
		"conf/tree/.hidden/c.yml":      "not a manifest",
		"conf/glob/d.yml":              configMap("d"),
		"conf/glob/.d.yml":             "not a manifest",
		"conf/odd.txt":                 configMap("e"),
		"conf/kust/kustomization.yaml": "{namePrefix: built-, resources: [f.yml]}",
		"conf/kust/f.yml":              configMap("f"),
	})
	if err := os.Symlink("..", "conf/tree/deep/loop"); err != nil {
		t.Fatal(err)
	}
	expect(t, "validate -c conf/cluster.yml", 0, "objects: 6")
	expect(t, "render -c conf/cluster.yml", 0, "# addon web\n", "name: b\n", "name: built-f\n  namespace: web")

	if err := os.Truncate("conf/odd.txt", source.MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	expect(t, "validate -c conf/cluster.yml", 2, "conf/odd.txt is larger than the limit of 64 MiB")
}

func TestAddonFolder(t *testing.T) {
	inFolder(t, map[string]string{
		"defs/shop/addon.yml": `description: A shop
version: 1.10
namespace: shop
images: ["helper:{{ .Options.tag }}"]
options:
  required: [tag]
  properties:
    tag: {type: string, description: Which release}
    debug: {type: boolean, default: false}
    note: {type: string}
    token: {type: string, pattern: "^tk"}
    labels: {type: object, propertyNames: {pattern: "^[a-z]+$"}}
    db: {$ref: "#/$defs/db"}
  $defs:
    db: {properties: {size: {type: integer, default: 2, minimum: 1}, host: {type: string}}}
`,
		"defs/shop/resources/plain.yml":     "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {a: '{{ .Name }} ${HOME}'}}",
		"defs/shop/resources/_helpers.tmpl": `{{ define "name" }}{{ .Name }}-{{ .Version }}{{ end }}`,
		"defs/shop/resources/shop.yml.tmpl": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ include "name" . }} }
data:
  all: {{ list .Options.tag .Options.debug .Options.db.size .Options.db.host .Options.note (first .Cluster.PodCIDRs) | toJson | toJson }}
`,
		"defs/broken/addon.yml":            "options: {properties: {unset: {type: string}}}",
		"defs/broken/resources/a.yml.tmpl": "a\n{{ .Options.typo }}",
		"defs/broken/resources/b.yml.tmpl": "a: {{ .Options.unset }}",
		"defs/misshapen/addon.yml":         "descrption: x\noptions:\n  replicas: {type: integer}\n  properties: {a: {type: text}}",
		"cluster.yml":                      "addon_paths: [defs]\naddons: {shop: {tag: 2.10, debug: yes}}",
		"bad.yml":                          "addon_paths: [defs]\naddons:\n  shop:\n    db:\n      size: 0\n    token: hunter2\n    labels:\n      Bad: x\n  broken:\n  misshapen:",
	})
	expect(t, "render", 0, "kind: Namespace", "name: shop-1.10\n  namespace: shop", `["2.10",true,2,null,null,"10.244.0.0/16"]`, "{{ .Name }} ${HOME}")
	expect(t, "images", 0, "helper:2.10")
	expect(t, "addons shop", 0, "db.size (integer, default 2)", "Which release")
	expect(t, "addons shpo", 2, `did you mean "shop"?`)
	if out := expect(t, "validate -c bad.yml -o json", 2,
		"bad.yml:3: shop: missing property 'tag'", "bad.yml:5: shop.db.size: minimum", "bad.yml:6: shop.token: must match ^tk", `bad.yml:8: shop: the key "Bad" must match`,
		"defs/broken/resources/a.yml.tmpl:2:", `no entry for key "typo"`, "b.yml.tmpl (rendered):1: the template prints an option that has no value",
		`defs/misshapen/addon.yml:1: unknown key "descrption"`, "addon.yml:3: options is a JSON Schema", "addon.yml:4: options.properties.a.type"); strings.Contains(out, "hunter2") {
		t.Error("an error quotes an option's value")
	}
}

func TestGraphGivesTheReasonOnEachEdge(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": `addons:
  app: {needs: [db], objects: [{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{configMap: {name: a}}]}}]}
  db: {objects: [` + configMap("a") + "]}"})
	expect(t, "graph", 0, "flowchart LR\n  subgraph n0[\"addon app\"]\n    n1[\"Pod default/p\"]\n  end\n", `n3 -->|"its pods use it"| n1`,
		`n2 -->|"needs (until ready)"| n0`, `["ServiceAccount default/default (outside the run)"]`)
	expect(t, "graph --format dot", 0, "digraph bootstrap {", "subgraph cluster_n2 {", `n3 -> n1 [label="its pods use it"];`)
	expect(t, "graph --format png", 2, "mermaid")
}

func TestDownReadsNoSourceEvenOfAFaultyConfig(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": "{names: a, addons: {web: {manifests: [gone.yml]}}}"})
	for command, readsSources := range map[string]bool{"up": true, "down -y": false} {
		if output := expect(t, command+" -o json", 2, `unknown key "names"`); strings.Contains(output, "gone.yml") != readsSources {
			t.Errorf("%s printed:\n%s", command, output)
		}
	}
}

func TestPipeInAnAddonFolderIsRefused(t *testing.T) {
	for _, pipe := range []string{"defs/a/addon.yml", "defs/a/resources/pipe.yml", "defs/a/patches.yml.tmpl"} {
		files := map[string]string{"cluster.yml": "{addon_paths: [defs], addons: {a: {}}}", "defs/a/addon.yml": "", "defs/a/resources/a.yml": configMap("a")}
		delete(files, pipe)
		inFolder(t, files)
		if err := syscall.Mkfifo(pipe, 0o644); err != nil {
			t.Fatal(err)
		}
		expect(t, "validate", 2, pipe+" is not a regular file")
	}
}
