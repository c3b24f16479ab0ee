package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/sopstest"
)

// withSops prepares a run with --debug that has the variables in env, and keeps its temporary files in e.dir.
func (e *env) withSops(env []string, args ...string) *process {
	p := e.prepare(append(args, "--debug")...)
	p.cmd.Env = append(append(p.cmd.Env, env...), "TMPDIR="+e.dir)
	return p
}

// writeEncryptedAddons writes an encrypted file of each kind. Every secret value starts with "zebra" and ends with
// round, or is the short pin. Most go into ConfigMaps, whose diffs would show them.
func (e *env) writeEncryptedAddons(key *sopstest.Key, url string, round int) {
	encrypt := func(name, format, plain string, flags ...string) {
		e.write(name, key.Encrypt(format, e.expand(strings.ReplaceAll(plain, "ROUND", fmt.Sprint(round))), flags...))
	}
	object := func(kind, name, fields string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"name": %q}, %s}`, kind, name, fields)
	}
	holding := func(name string) string { return object("ConfigMap", name, `"data": {"v": "zebra-`+name+`-ROUND"}`) }
	onlyData := []string{"--encrypted-regex", "^(data|stringData)$"}

	e.write("plain/.sops.yaml", "creation_rules: []")
	encrypt("plain/two.yaml", "yaml", holding("first")+"\n---\n"+object("Secret", "second", `"stringData": {"v": "zebra-second-ROUND"}`), onlyData...)
	encrypt("plain/whole.json", "json", holding("json"))
	encrypt("served/url.yaml", "yaml", holding("url"), onlyData...)
	encrypt("patch.yaml", "yaml", object("ConfigMap", "first", `"data": {"patched": "zebra-patched-ROUND"}`), onlyData...)

	e.write("addons/folder/addon.yml", "description: encrypted resources")
	encrypt("addons/folder/resources/a.yaml", "yaml", holding("folder"), onlyData...)

	e.write("overlay/kustomization.yaml", "resources: [a.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n"+
		"secretGenerator: [{name: generated, files: [v=blob, app.ini], envs: [app.env]}]")
	encrypt("overlay/a.yaml", "yaml", holding("overlay"), onlyData...)
	encrypt("overlay/blob", "binary", "zebra-generated-ROUND")
	encrypt("overlay/app.ini", "ini", "[main]\nv = zebra-ini-ROUND\n")
	encrypt("overlay/app.env", "dotenv", "ENV=zebra-env-ROUND\n")

	e.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.write("chart/templates/NOTES.txt", "Log in with {{ .Values.own }}.")
	e.write("chart/templates/a.yaml", object("ConfigMap", "chart", `"data": {v: "{{ .Values.own }}", served: "{{ .Values.served }}", `+
		`code: "{{ .Values.pin }}", file: {{ (.Files.Get "more.yaml" | fromYaml).v }}, shown: "{{ .Values.color_unencrypted }}"}`))
	encrypt("chart/values.yaml", "yaml", "own: zebra-chart-ROUND")
	encrypt("chart/more.yaml", "yaml", "v: zebra-file-ROUND")
	encrypt("values.yaml", "yaml", "pin: 73ROUND\ncolor_unencrypted: green-ROUND")
	encrypt("served/values.yaml", "yaml", "served: zebra-served-ROUND")

	e.write("cluster.yml", `name: $N
addon_paths: [addons]
addons:
  plain: {namespace: $N, manifests: [plain, `+url+`/url.yaml], patches: [{path: patch.yaml}]}
  folder: {namespace: $N}
  overlay: {namespace: $N, kustomize: [overlay]}
  chart: {namespace: $N, chart: {path: chart}, values_files: [values.yaml, `+url+`/values.yaml]}`)
}

func TestPlainTextOfEncryptedFilesReachesOnlyItsObjects(t *testing.T) {
	key := sopstest.NewKey(t)
	e := newEnv(t)
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(e.dir, "served"))))
	t.Cleanup(server.Close)
	// "emVicm" starts the base64 of every secret value.
	plain := []string{"zebra", "emVicm", `"731"`, `"732"`}
	run := func(status int, args ...string) *process {
		t.Helper()
		return e.withSops(key.Env(), args...).launch().expect(status)
	}

	e.writeEncryptedAddons(key, server.URL, 1)
	run(0, "up").expect(0, "Log in with (hidden).").expectNot(plain...)
	e.writeEncryptedAddons(key, server.URL, 2)
	run(0, "plan").expect(0, `data.code: "(hidden)" -> "(hidden)"`, `data.shown: "green-1" -> "green-2"`).expectNot(plain...)
	run(0, "plan", "-o", "json").expectNot(plain...)
	run(0, "up", "--yes").expectNot(plain...)

	for _, name := range []string{"first", "json", "url", "folder", "overlay", "chart"} {
		e.expectField(inNamespace(configMaps, name), "zebra-"+name+"-2", "data", "v")
	}
	e.expectField(inNamespace(configMaps, "first"), "zebra-patched-2", "data", "patched")
	for field, want := range map[string]string{"served": "zebra-served-2", "file": "zebra-file-2", "code": "732"} {
		e.expectField(inNamespace(configMaps, "chart"), want, "data", field)
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	e.expectField(inNamespace(secrets, "second"), encode("zebra-second-2"), "data", "v")
	for field, want := range map[string]string{"v": "zebra-generated-2", "ENV": "zebra-env-2", "app.ini": "[main]\nv = zebra-ini-2\n"} {
		e.expectField(inNamespace(secrets, "generated"), encode(want), "data", field)
	}
	run(0, "plan", "--exit-code")

	e.patch("kubectl-edit", inNamespace(configMaps, "json"), `{"data": {"v": "by hand"}}`)
	run(0, "status").expect(0, "json").expectNot(plain...)
	run(0, "status", "-o", "json").expectNot(plain...)
	// The objects are what render is asked for, so only its messages must be free of their values.
	if p := run(0, "render"); strings.Contains(p.stderr.String(), "zebra") || strings.Contains(p.stdout.String(), "ENC[") {
		t.Errorf("render printed:\n%s", p.output())
	}

	// The server's refusal quotes the value.
	apply := e.withSops(key.Env(), "apply", "-n", "$N", "-f", "-")
	apply.cmd.Stdin = strings.NewReader(key.Encrypt("yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: piped, labels: {a: zebra on a label}}}"))
	apply.launch().expect(1, "(hidden)").expectNot(plain...)

	stored := map[string]string{}
	records, err := e.typed.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{LabelSelector: "bootstrap/name=" + e.id})
	must(t, err)
	for _, record := range records.Items {
		stored[record.Name] = fmt.Sprintf("%s %s", record.Annotations, record.Data)
	}
	// The folder is also the runs' home, with their cache, and their temporary folder.
	cached := 0
	must(t, filepath.WalkDir(e.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		stored[path], cached = string(data), cached+strings.Count(path, "/sha256/")
		return err
	}))
	if len(records.Items) != 8 || cached != 4 {
		t.Errorf("searched %d records and histories and %d cached files, want 8 and 4", len(records.Items), cached)
	}
	for place, content := range stored {
		for _, secret := range plain {
			if strings.Contains(content, secret) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}

func TestFileThatCannotBeDecryptedStopsTheRunBeforeAnyWrite(t *testing.T) {
	key, other := sopstest.NewKey(t), sopstest.NewKey(t)
	e := newEnv(t)
	stored := key.Encrypt("yaml", "{apiVersion: v1, kind: Secret, metadata: {name: horse}, stringData: {a: zebra}}", "--encrypted-regex", "^stringData$")
	for _, c := range []struct {
		env        []string
		text, want string
	}{
		{[]string{"PATH=" + e.dir}, stored, "the program sops is not installed"},
		{other.Env(), stored, "sops has no key that decrypts the file"},
		{key.Env(), strings.Replace(stored, "horse", "mule", 1), "the file fails its MAC check"},
		{key.Env(), stored[:strings.Index(stored, "sops:")], "sops metadata is missing or damaged"},
	} {
		e.stack(c.text)
		e.withSops(c.env, "up").launch().expect(2, "app.yml", c.want).expectNot("zebra")
	}
	e.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.write("chart/templates/a.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: {{ .Files.Get "file" | b64enc }} }}`)
	e.write("chart/file", stored)
	e.config("app: {namespace: $N, chart: {path: chart}}")
	e.withSops(other.Env(), "up").launch().expect(2, "chart/file: sops has no key")
	for _, request := range e.proxy.Requests() {
		if request.IsWrite {
			t.Errorf("the run wrote to the cluster: %v", request)
		}
	}
}
