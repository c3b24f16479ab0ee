package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/config"
)

const root = "../.."

var (
	generated = sync.OnceValues(generate)
	compiled  = sync.OnceValues(func() (*jsonschema.Schema, error) {
		return jsonschema.NewCompiler().Compile(filepath.Join(root, schemaFile))
	})
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// judge validates a cluster.yml as an editor would.
func judge(t *testing.T, text string) error {
	t.Helper()
	s, err := compiled()
	must(t, err)
	var value any
	must(t, yaml.Unmarshal([]byte(text), &value))
	return s.Validate(value)
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generated()
	must(t, err)
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(root, name)); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run make generate-docs", name)
		}
	}
}

// keysAt lists the keys that the schema suggests at a path, through lists and alternatives.
func keysAt(document, s schema, path ...string) []string {
	if ref, ok := s["$ref"].(string); ok {
		s = child(child(document, "definitions"), filepath.Base(ref))
	}
	if alternatives, ok := s["anyOf"].([]any); ok {
		return keysAt(document, alternatives[0].(schema), path...)
	}
	if items := child(s, "items"); items != nil {
		return keysAt(document, items, path...)
	}
	properties := child(s, "properties")
	switch {
	case len(path) == 0:
		return slices.DeleteFunc(slices.Sorted(maps.Keys(properties)), func(key string) bool { return child(properties, key)["doNotSuggest"] == true })
	case properties[path[0]] == nil:
		return keysAt(document, child(s, "additionalProperties"), path[1:]...)
	}
	return keysAt(document, child(properties, path[0]), path[1:]...)
}

func TestSchemaHasExactlyTheParsersKeys(t *testing.T) {
	files, err := generated()
	must(t, err)
	var document schema
	must(t, json.Unmarshal(files[schemaFile], &document))
	expectKeys := func(path string, want []string) {
		t.Helper()
		if got := keysAt(document, document, strings.Fields(path)...); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("at %q the schema has %v, and the parser %v", path, got, want)
		}
	}
	expectKeys("addons own", append(config.CommonKeys(), config.UnreservedKeys()...))

	// The parser lists its keys when it meets one that is like none of them.
	for _, path := range []string{
		"", "network", "vars_files", "addons own chart", "addons own manifests", "addons own values_files", "addons own patches", "addons own patches target",
		"addons own include", "addons own exclude", "addons own create_only", "addons own recreate",
	} {
		text := "{qqqqqqqq: 1}"
		for _, key := range slices.Backward(strings.Fields(path)) {
			text = fmt.Sprintf("{%s: %s}", key, text)
		}
		_, err := config.Parse("cluster.yml", []byte(text), os.LookupEnv)
		_, list, _ := strings.Cut(fmt.Sprint(err), "; choose from ")
		list, _, _ = strings.Cut(list, "\n")
		keys := strings.Split(list, ", ")
		if path == "" {
			expectKeys("clusters one", append(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "clusters" }), "kubeconfig", "wave", "labels"))
			keys = append(keys, "kubeconfig") // The parser takes it only in a fleet.
		}
		expectKeys(path, keys)
	}

	builtIn, err := builtInAddons()
	must(t, err)
	for _, d := range builtIn {
		for _, option := range d.Options() {
			path := append([]string{"addons", d.Name}, strings.Split(option.Name, ".")...)
			if !slices.Contains(keysAt(document, document, path[:len(path)-1]...), path[len(path)-1]) {
				t.Errorf("the schema lacks %s of %s", option.Name, d.Name)
			}
		}
	}
}

func TestSchemaTakesVariablesAndFindsMistakes(t *testing.T) {
	for text, valid := range map[string]bool{
		`{name: "${NAME}", hosts: [a], addons: {flannel: null}}`:                                                                      true,
		`addons: {flannel: {enabled: "${ON:-true}", backend: "${B}", mtu: "${MTU}", timeout: "${T}s"}}`:                               true,
		`addons: {web: {manifests: ./web, needs: db, create_only: {kind: Secret}}}`:                                                   true,
		`addons: {redis: {chart: {repo: "oci://example.com/c", name: redis, version: 1.10}}}`:                                         true,
		`addons: {shop: {host: an option of an addon folder}}`:                                                                        true,
		`{extends: base.yml, vars: {a: [1]}, vars_files: [a.env, {path: b.yml, optional: true}], x-own: 1}`:                           true,
		`addons: {web: {chart: {version: 2}, values: "${values}", patches: "${patches}"}, db: "${db}"}`:                               true,
		`addons: {flannel: {manifests: [a]}, inner: {from: traefik, redirect_to_https: false}, shop: {chart: {version: 2}, host: a}}`: true,
		`clusters: {a: {context: a, wave: 2, labels: {env: prod}, addons: {flannel: {mtu: 1400}}}, gone: null}`:                       true,

		`clusters: {a: {contxt: a}}`:                       false,
		`clusters: {a: {addons: {flannel: {mtu: large}}}}`: false,
		`contxt: a`:                                             false,
		`addons: {Web: {}}`:                                     false,
		`addons: {flannel: true}`:                               false,
		`addons: {flannel: {backend: udp}}`:                     false,
		`addons: {flannel: {mtu: large}}`:                       false,
		`addons: {inner: {from: traefik, redirect: false}}`:     false,
		`addons: {flannel: {manifests: [a], backend: vxlan}}`:   false,
		`vars: {a-b: 1}`:                                        false,
		`addons: {web: {values: "a ${b}"}}`:                     false,
		`addons: {cert-manager: {webhook: {replica: 2}}}`:       false,
		`addons: {web: {manifests: [a], namspace: web}}`:        false,
		`addons: {web: {manifests: [{url: a, sha256: short}]}}`: false,
		`addons: {web: {timeout: soon}}`:                        false,
	} {
		if err := judge(t, text); (err == nil) != valid {
			t.Errorf("%s: valid should be %v: %v", text, valid, err)
		}
	}
}
