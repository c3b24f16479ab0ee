package chart

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
)

func TestEncryptedFilesOfAChart(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	mine, theirs := key.Encrypt("yaml", "password: mine\n"), sopstest.NewKey(t).Encrypt("yaml", "password: theirs\n")
	loaded := mustLoad(t, map[string]string{
		"Chart.yaml":             "{apiVersion: v2, name: app, version: 1.0.0}",
		"values.yaml":            key.Encrypt("yaml", "password: default"),
		"charts/db/Chart.yaml":   "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.yaml":  key.Encrypt("yaml", "password: sub"),
		"mine.yaml":              mine,
		"theirs.yaml":            theirs,
		"templates/a-first.yaml": "{apiVersion: v1, kind: {{ .Values.kind }}, metadata: {name: a}, data: {a: {{ tpl .Values.text . | quote }} }}",
		"templates/b-whole.yaml": key.Encrypt("yaml", "{apiVersion: v1, kind: Secret, metadata: {name: whole}}"),
	})
	configured, _, err := loaded.Configure(nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := configured.ForRelease()
	for _, file := range slices.Concat(stored.Templates[1:], stored.Files) {
		if !sops.HasCiphertext(file.Data) {
			t.Errorf("a Helm release would hold %s in plain text", file.Name)
		}
	}
	const noKey = "theirs.yaml: sops has no key"
	for _, c := range []struct{ kind, text, want string }{
		{"Secret", ".Values.password", "default"},
		{"Secret", ".Values.db.password", "sub"},
		{"Secret", `.Files.Get "mine.yaml" | b64enc`, base64.StdEncoding.EncodeToString([]byte("password: mine\n"))},
		{"ConfigMap", `(.Files.Get "mine.yaml" | fromYaml).password`, "mine"},
		{"ConfigMap", `.Files.Get "mine.yaml"`, mine},
		{"ConfigMap", `.Files.Get "theirs.yaml"`, theirs},
		{"Secret", `.Files.Get "theirs.yaml" | b64enc`, noKey},
		{"ConfigMap", `(.Files.Get "theirs.yaml" | fromYaml).password`, noKey},
	} {
		configured, _, err := loaded.Configure([]map[string]any{{"kind": c.kind, "text": "{{ " + c.text + " }}"}})
		if err != nil {
			t.Fatal(err)
		}
		release := RenderOptions{Name: "app", Namespace: "web", KubeVersion: "v1.34.3"}
		checkErr := configured.CheckEncrypted(t.Context(), release)
		rendering, err := configured.Render(t.Context(), release)
		switch {
		case c.want == noKey:
			if !strings.Contains(fmt.Sprint(checkErr), noKey) || !strings.Contains(fmt.Sprint(err), noKey) {
				t.Errorf("%s: got the errors %v and %v, want %s", c.text, checkErr, err, noKey)
			}
		case err != nil || checkErr != nil:
			t.Errorf("%s: %v, %v", c.text, checkErr, err)
		case manifest.Text(rendering.Objects[0].Object, "data", "a") != c.want || rendering.Objects[1].GetName() != "whole":
			t.Errorf("%s in a %s: got %v, want %q", c.text, c.kind, rendering.Objects[0].Object, c.want)
		}
	}
}

func TestEncryptedValuesAreReadFromAFileOrAURL(t *testing.T) {
	stored := sopstest.NewKey(t).Setenv().Encrypt("yaml", "a: b\n---\nspec: {values: {pin: 731}}")
	cache, _ := newCache(t)
	files := source.Files{FS: mapFS(map[string]string{"values.yaml": stored})}
	for _, path := range []string{"values.yaml", "http://" + site{"/values.yaml": stored}.serve(t) + "/values.yaml"} {
		if values, err := ReadValues(t.Context(), files, cache, path, "spec.values"); fmt.Sprint(values) != "map[pin:731]" {
			t.Errorf("%s: got %v, %v", path, values, err)
		}
	}
}
