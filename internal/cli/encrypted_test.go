package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
)

func TestEncryptedLayersAndVariables(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	layer := key.Encrypt("yaml", `vars:
  plain: ${FROM_ENV}
  sealed_layer: ${FROM_ENV}-zq
addons:
  sealed:
    objects:
      # A comment in a list is stored as an item.
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, data: {open: "${plain}", sealed_key: zq}}
`, "--encrypted-regex", "^sealed_")
	inFolder(t, map[string]string{
		"layer.yml":   layer,
		"vars.yaml":   key.Encrypt("yaml", "short: zq\nnumber: 7\nflag: true\nlist: [zq1, '${raw}']\nopen_unencrypted: readable"),
		"vars.json":   key.Encrypt("json", `{"json": "zq2"}`),
		"vars.env":    key.Encrypt("dotenv", "# a comment\nDOTENV=zq3\\nzq4\n"),
		"secret.yaml": key.Encrypt("yaml", "kind: Secret\nstringData: {host: zq6, user: zq7}", "--encrypted-regex", "^stringData$"),
		"key.pem":     key.Encrypt("binary", "zq5 ${raw}\n"),
		"cluster.yml": `
extends: layer.yml
vars_files: [vars.yaml, vars.json, vars.env, {path: secret.yaml, name: shared}]
vars: {derived: "a-${short}"}
addons:
  a:
    objects:
      - apiVersion: example.com/v1
        kind: Thing
        metadata: {name: a}
        spec:
          number: ${number}
          flag: ${flag}
          list: ${list}
          keys: ["${shared.kind}-kind", "https://${shared.stringData.host}", "${shared.stringData}"]
          texts: ["${derived}", "${json}", "${DOTENV}", "${file:key.pem}", "${sealed_layer}", "${open_unencrypted}"]`,
	})
	t.Setenv("FROM_ENV", "expanded")
	expect(t, "render -o json", 0, `"number": 7`, `"flag": true`, `"zq1"`, `"${raw}"`, `"a-zq"`, `"zq2"`, `"zq3\nzq4"`, `"zq5 ${raw}\n"`,
		`"${FROM_ENV}-zq"`, `"open": "expanded"`, `"sealed_key": "zq"`, `"https://zq6"`, `"user": "zq7"`)
	if out := expect(t, "config", 0, "number: (hidden)", "flag: (hidden)", "readable", "expanded", "Secret-kind"); strings.Contains(out, "zq") || strings.Contains(out, "raw") {
		t.Errorf("a decrypted value shows:\n%s", out)
	}

	// This sops leaves a mark, and decrypts nothing.
	programs := t.TempDir()
	if err := os.WriteFile(filepath.Join(programs, "sops"), []byte("#!/bin/sh\n: >ran\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", programs)
	expect(t, "completion --candidates -- down s", 0, "sealed")
	if _, err := os.Stat("ran"); err == nil {
		t.Error("completion ran sops")
	}
	expect(t, "down -y", 2, "cluster.yml:2", "layer.yml", "sops")
}

func TestAnErrorInAnEncryptedFileNamesItsStoredLineAndNoValue(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	layer := key.Encrypt("yaml", "vars:\n  text: |\n    one\n    two\n    three\naddons:\n  a:\n    needs:\n      # a comment\n      - Hunter_one\n    namespace: Hunter_two\n")
	inFolder(t, map[string]string{
		"cluster.yml": layer,
		"apply.yml":   key.Encrypt("yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
		"sources.yml": "addons: {a: {manifests: apply.yml}}",
	})
	lineOf := func(text string) int { return 1 + strings.Count(layer[:strings.Index(layer, text)], "\n") }
	for _, command := range []string{"validate", "up", "fetch"} {
		out := expect(t, command+" -o json", 2)
		for _, line := range []int{lineOf("namespace:") - 1, lineOf("namespace:")} {
			if !strings.Contains(out, fmt.Sprintf(`"line":%d}`, line)) || strings.Contains(out, "Hunter") {
				t.Errorf("%s does not name line %d, or shows a value:\n%s", command, line, out)
			}
		}
	}
	// Only a config that is encrypted itself keeps down from looking for the cluster.
	t.Setenv("PATH", t.TempDir())
	expect(t, "down -y -c sources.yml", 2, "KUBECONFIG names none")
}

func TestTextAndVariablesInAnEncryptedLayer(t *testing.T) {
	layer := sopstest.NewKey(t).Setenv().Encrypt("yaml", `vars: {quoted: "80"}
addons:
  a:
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: a}
        data: {a: "${quoted}", b: "${PORT}${none:-}", c: "${PORT}", sealed: "${zebra}"}
`, "--encrypted-regex", "^sealed$")
	inFolder(t, map[string]string{"cluster.yml": strings.Replace(layer, "c: ${PORT}", `c: "${PORT}"`, 1)})
	t.Setenv("PORT", "81")
	expect(t, "render -o json", 0, `"a": "80"`, `"b": "81"`, `"c": "81"`, `"sealed": "${zebra}"`)
	line := 1 + strings.Count(layer[:strings.Index(layer, "sealed:")], "\n")
	expect(t, "validate", 0, fmt.Sprintf("cluster.yml:%d: this encrypted value is taken as it is", line))
}

func TestAnEncryptedFileOfVariablesIsKnownByItsContent(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	inFolder(t, map[string]string{
		"e.sops":    key.Encrypt("dotenv", "# a comment\na=one\n"),
		".ENV":      key.Encrypt("binary", "b=two\n"),
		"yaml.env":  key.Encrypt("yaml", "c: three\n"),
		"names.yml": "vars_files: [e.sops, c.yml]",
		"c.yml":     key.Encrypt("yaml", "c: three\n"),
		"cluster.yml": `vars_files: [e.sops, .ENV, yaml.env]
addons: {a: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: "${a} ${b} ${c}"}}]}}`,
	})
	expect(t, "render", 0, "v: one two three")
	if out := expect(t, "completion --candidates -- up -c names.yml --var s", 0); out != "" {
		t.Errorf("completion offers the metadata:\n%s", out)
	}
	expect(t, "completion --candidates -- up -c names.yml --var a", 0, "a=")
}
