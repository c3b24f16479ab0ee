package source

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/sops"
)

// lineOf returns the number of the first line that holds part.
func lineOf(text, part string) int { return 1 + strings.Count(text[:strings.Index(text, part)], "\n") }

func TestDecryptedManifestsHaveTheLinesOfTheStoredFile(t *testing.T) {
	stored := sopstest.NewKey(t).Setenv().Encrypt("yaml", `apiVersion: v1
kind: Secret
metadata: {name: first}
stringData: {text: "a\nb\nc\n", after: d}
---
# This comment is encrypted too.
apiVersion: v1
kind: Secret
metadata: {name: second}
stringData: {last: e}
---
stray: 1
`)
	objects, err := Files{}.Stream("f", strings.NewReader(stored))
	if want := fmt.Sprintf("f:%d: ", lineOf(stored, "stray:")); len(objects) != 2 || !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Fatalf("got %d objects and the error %v, want 2 and %s", len(objects), err, want)
	}
	for i, key := range []string{"after", "last"} {
		if got, want := objects[i].Locate("stringData."+key).Line, lineOf(stored, key+":"); got != want {
			t.Errorf("%s is on line %d, not %d", key, want, got)
		}
	}
}

func TestFolderIsDecryptedAndItsRulesAreNoManifest(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	onDiskAndInFS(t, map[string]string{
		".sops.yaml":     "stores: [not, what, sops, takes]",
		"app/.sops.yaml": "creation_rules: []",
		"app/a.yaml":     key.Encrypt("yaml", configMap("a")),
		"app/b.yaml":     key.Encrypt("binary", configMap("b")),
	}, func(t *testing.T, files Files) {
		for _, path := range []string{"app", "app/*.yaml"} {
			if got := namesOrError(files.Manifests(path, true)); got != "a b" {
				t.Errorf("%s: got %s", path, got)
			}
		}
	})
}

func TestSopsSecretIsLeftToItsOperator(t *testing.T) {
	stored := sopstest.NewKey(t).Encrypt("yaml", "{apiVersion: isindir.github.com/v1alpha3, kind: SopsSecret, metadata: {name: a}, spec: {b: c}}", "--encrypted-regex", "^spec$")
	objects, err := Files{}.Stream("f", strings.NewReader(stored))
	if err != nil || !strings.HasPrefix(manifest.Text(objects[0].Object, "spec", "b"), "ENC[") || objects[0].Object["sops"] == nil {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestKustomizeReadsPlainTextExceptIntoAConfigMap(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	file := key.Encrypt("binary", "from a file")
	server := serve(t, map[string]string{"remote": key.Encrypt("yaml", configMap("remote")), "far.bin": file})
	decrypter := new(sops.Decrypter)
	onDiskAndInFS(t, map[string]string{
		"app/kustomization.yaml": `resources: [resource.yaml, ` + server.URL + `/remote]
patches: [{path: patch.yaml}]
generators: [generator.yaml, "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: inline}, files: [v=two.bin], options: {disableNameSuffixHash: true}}"]
generatorOptions: {disableNameSuffixHash: true}
secretGenerator: [{name: secret, files: [file.bin], envs: [vars.env]}]
configMapGenerator: [{name: carrier, files: [file.bin, renamed=file.bin, ` + server.URL + `/far.bin]}]`,
		"app/resource.yaml":      key.Encrypt("yaml", configMap("local")),
		"app/patch.yaml":         key.Encrypt("yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: local}, data: {a: patched}}", "--encrypted-regex", "^data$"),
		"app/generator.yaml":     "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: plugin}, files: [v=one.bin], options: {disableNameSuffixHash: true}}",
		"app/one.bin":            file,
		"app/two.bin":            file,
		"app/file.bin":           file,
		"app/vars.env":           key.Encrypt("dotenv", "A=from envs\n"),
		"bad/kustomization.yaml": "secretGenerator: [{name: secret, envs: [vars.env]}]",
		"bad/vars.env":           strings.SplitAfter(key.Encrypt("dotenv", "A=b\n"), "\n")[0],
		"out/kustomization.yaml": "configMapGenerator: [{name: carrier, files: [../app/file.bin]}]",
	}, func(t *testing.T, files Files) {
		files.Sops = decrypter
		objects, err := files.Kustomize(t.Context(), newCache(t), "app")
		if err != nil || len(objects) != 6 {
			t.Fatal(namesOrError(objects, err))
		}
		got := map[string]string{}
		for _, o := range objects {
			for key, value := range manifest.Map(o.Object, "data") {
				got[o.GetName()+" "+key] = fmt.Sprint(value)
			}
		}
		encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		for place, want := range map[string]string{
			"local a": "patched", "secret file.bin": encode("from a file"), "secret A": encode("from envs"),
			"carrier file.bin": file, "carrier renamed": file, "carrier far.bin": file, "plugin v": file, "inline v": file,
		} {
			if got[place] != want {
				t.Errorf("%s: got %q, want %q", place, got[place], want)
			}
		}
		for dir, want := range map[string]string{"bad": "bad/vars.env:1: this value is encrypted", "out": "is not in or below"} {
			if got := namesOrError(files.Kustomize(t.Context(), newCache(t), dir)); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", dir, got, want)
			}
		}
	})
}
