package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/e2e/sopstest"
)

func (e *env) gunzip(packed []byte) string {
	e.t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(e.t, err)
	text, err := io.ReadAll(reader)
	must(e.t, err)
	return string(text)
}

var (
	// Each value of this form is one that a Secret outside the state namespace has, or that sops has encrypted.
	zebra      = regexp.MustCompile(`zebra-[a-z]+-\d`)
	base64Text = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
)

// zebrasIn finds the values under any depth of gzip and base64, wherever in a longer text those start.
func (e *env) zebrasIn(text string) (found []string) {
	if strings.HasPrefix(text, "\x1f\x8b\x08") {
		text = e.gunzip([]byte(text))
	}
	found = zebra.FindAllString(text, -1)
	for _, encoded := range base64Text.FindAllString(text, -1) {
		for offset := range 4 {
			decoded, _ := base64.RawStdEncoding.DecodeString(encoded[offset:]) // What comes before a bad end is decoded.
			found = append(found, e.zebrasIn(string(decoded))...)
		}
	}
	return found
}

// zebrasOf gives the name of a Secret in which each value is found, in its data or its metadata.
func (e *env) zebrasOf(all []corev1.Secret) map[string]string {
	holders := map[string]string{}
	for _, secret := range all {
		text, err := json.Marshal(secret)
		must(e.t, err)
		for _, value := range e.zebrasIn(string(text)) {
			holders[value] = secret.Name
		}
	}
	return holders
}

// vaultKeys are those of the Secret vault. Each is named for the other place that holds its value.
var vaultKeys = []string{"alone", "map", "env", "role", "neighbour", "target", "encoded", "otherrole", "clustertarget", "waited"}

// writeZebras writes addons whose namespace is home, and whose Secrets are all in $N. The values end in round.
func (e *env) writeZebras(key *sopstest.Key, home string, round int) {
	inRound := strings.NewReplacer("ROUND", fmt.Sprint(round), "HOME", home).Replace
	write := func(name string, documents ...string) { e.write(name, inRound(strings.Join(documents, "\n---\n"))) }
	encrypt := func(name, plain string, flags ...string) {
		e.write(name, key.Encrypt("yaml", e.expand(inRound(plain)), flags...))
	}
	var data []string
	for _, name := range vaultKeys {
		data = append(data, fmt.Sprintf("%s: zebra-%[1]s-ROUND", name))
	}
	write("plain.yml",
		object("v1", "Secret", "vault, namespace: $N", "stringData: {"+strings.Join(data, ", ")+"}"),
		configMap("url, namespace: $N", `url: "postgres://app:zebra-map-ROUND@db"`),
		configMap("encoded, namespace: $N", "header: Basic "+base64.StdEncoding.EncodeToString([]byte(inRound("user:zebra-encoded-ROUND")))),
		strings.Replace(workload("Deployment", "web, namespace: $N", "web", "", "replicas: 0"), "name: main,", "name: main, env: [{name: KEY, value: zebra-env-ROUND}],", 1),
		role("ClusterRole", "$N, annotations: {note: zebra-role-ROUND}"),
		configMap("harmless", "round: 'ROUND'"))
	write("neighbour.yml", configMap("neighbour, namespace: $N", "a: zebra-neighbour-ROUND"), role("ClusterRole", "$N-neighbour, annotations: {note: zebra-otherrole-ROUND}"))
	encrypt("encrypted.yml", configMap("encrypted, namespace: $N", "a: zebra-sopsmanifest-ROUND"), "--encrypted-regex", "^data$")
	encrypt("values.yml", "encrypted: zebra-sopsvalue-ROUND\nunused: zebra-sopsunused-ROUND")

	write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.ROUND}")
	write("chart/templates/NOTES.txt", "Log in with {{ .Values.notes }} or {{ .Values.encrypted }}.")
	write("chart/templates/all.yaml",
		object("v1", "Secret", "charted, namespace: $N", `data: {notes: "{{ b64enc .Values.notes }}", hook: "{{ b64enc .Values.hook }}"}`),
		configMap("charted, namespace: $N", `a: "{{ .Values.encrypted }}"`),
		role("ClusterRole", `$N-charted, annotations: {note: "{{ (lookup "v1" "Secret" "$N" "foreign").data.a | b64dec }}"}`),
		configMap(hook("hook, namespace: $N", "pre-install,pre-upgrade,pre-rollback", ""), `a: "{{ .Values.hook }}"`),
		object("v1", "Secret", hook("undo, namespace: $N", "post-rollback", ""), `stringData: {a: "{{ .Values.undo }}"}`))

	write("cluster.yml", `name: $N
state_namespace: $N-state
addons:
  plain: {namespace: HOME, manifests: [plain.yml, encrypted.yml]}
  neighbour: {namespace: HOME, manifests: [neighbour.yml], wait_for: ["configmap/$N/waited={.data.vROUND}=zebra-waited-ROUND"]}
  charted: {namespace: HOME, chart: {path: chart}, values_files: [values.yml], values: {notes: zebra-notes-ROUND, hook: zebra-hook-ROUND, undo: zebra-undo-ROUND}}
  editor:
    namespace: HOME
    edits:
      - {target: {kind: Secret, namespace: $N, name: named}, patch: {stringData: {a: zebra-named-ROUND}}}
      - {target: {kind: Secret, namespace: $N, labelSelector: here=$N}, patch: {stringData: {a: zebra-selected-ROUND}}}
      - {target: {kind: Secret, labelSelector: anywhere=$N}, patch: [{op: add, path: /data/b, value: `+base64.StdEncoding.EncodeToString([]byte(inRound("zebra-anywhere-ROUND")))+`}]}
      - {target: {kind: ConfigMap, namespace: $N, name: theirs}, patch: {data: {a: zebra-target-ROUND}}}
      - {target: {kind: Namespace, name: $N}, patch: {metadata: {annotations: {note: zebra-clustertarget-ROUND}}}}
      - {target: {kind: Secret, labelSelector: nowhere=$N}, patch: {stringData: {a: zebra-nowhere-ROUND}}}`)
}

func TestARevisionKeepsSecretsOutOfTheStateNamespace(t *testing.T) {
	t.Parallel()
	for name, home := range map[string]string{"addons in the Secrets' namespace": "$N", "addons in the state namespace": "$N-state"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			key := sopstest.NewKey(t)
			e.createAs("kubeadm", namespace("$N"), namespace("$N-state"), configMap("theirs", "a: theirs"),
				configMap("waited", "v1: zebra-waited-1, v2: zebra-waited-2"), object("v1", "Secret", "foreign", "stringData: {a: zebra-foreign-1}"),
				object("v1", "Secret", "named", "stringData: {a: zebra-earlier-0}"),
				object("v1", "Secret", "selected, labels: {here: $N, anywhere: $N}", "stringData: {a: zebra-earlier-0}"))
			expectNone := func(p *process) {
				t.Helper()
				if shown := e.zebrasIn(p.expect(0).output()); len(shown) > 0 {
					t.Errorf("%v shows %v:\n%s", p.cmd.Args[1:], shown, p.output())
				}
				if held := e.zebrasOf(e.secretsIn("$N-state", "")); len(held) > 0 {
					t.Fatalf("after %v the state namespace has %v", p.cmd.Args[1:], held)
				}
			}
			for round := 1; round <= 2; round++ {
				e.writeZebras(key, home, round)
				expectNone(e.withSops(key.Env(), "up").launch())
			}

			// The same search finds the values where they belong.
			if len(e.secretsIn("$N-state", "bootstrap/revision-of=$N")) == 0 {
				t.Fatal("the state namespace has no revision to search")
			}
			stored := e.zebrasOf(e.secretsIn("$N", "bootstrap/revision-of=$N"))
			for _, name := range slices.Concat(vaultKeys, []string{"notes", "hook", "undo", "named", "selected", "sopsmanifest", "sopsvalue", "foreign"}) {
				if value := "zebra-" + name + "-1"; stored[value] == "" {
					t.Errorf("%s is not among %v", value, slices.Sorted(maps.Keys(stored)))
				}
			}

			// With no file and no key, only the revisions and the cluster can tell a run what to hide.
			e.dir = t.TempDir()
			withNoFile := func(args ...string) *process {
				return e.run(append(args, "--name", "$N", "--state-namespace", "$N-state", "--debug")...)
			}
			addons := []string{"plain", "neighbour", "charted", "editor"}
			for _, addon := range addons {
				expectNone(withNoFile("rollback", addon, "--plan").expect(0, "(hidden)"))
				expectNone(withNoFile("rollback", addon, "--plan", "-o", "json"))
			}
			// Rolled back first or last, the Secret vault lacks the values that the other addons leave, or go back to.
			if home != "$N" {
				slices.Reverse(addons)
			}
			for _, addon := range addons {
				expectNone(withNoFile("rollback", addon, "--plan"))
				expectNone(withNoFile("rollback", addon, "-y"))
			}
			expectNone(withNoFile("history"))
			expectNone(withNoFile("status"))

			// Nothing was kept secret by leaving it out.
			for r, want := range map[ref]string{
				inNamespace(secrets, "vault"): "alone", inNamespace(configMaps, "url"): "map", inNamespace(configMaps, "encoded"): "encoded",
				inNamespace(deployments, "web"): "env", inCluster(clusterRoles, "$N"): "role", inNamespace(configMaps, "neighbour"): "neighbour",
				inNamespace(configMaps, "encrypted"): "sopsmanifest", inNamespace(configMaps, "charted"): "sopsvalue", inNamespace(configMaps, "hook"): "hook",
				inNamespace(secrets, "undo"): "undo", inNamespace(secrets, "named"): "named", inNamespace(secrets, "selected"): "anywhere", inNamespace(configMaps, "theirs"): "target",
			} {
				text, err := e.get(r).MarshalJSON()
				must(t, err)
				if found := e.zebrasIn(string(text)); !slices.Contains(found, "zebra-"+want+"-1") {
					t.Errorf("after the rollbacks %v has %v", r, found)
				}
			}
		})
	}
}
