package cli

import (
	"strings"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
)

func TestConfigHidesWhatIsWrittenIntoASecret(t *testing.T) {
	const target = "target: {kind: Secret, namespace: a, name: b}"
	for name, body := range map[string]string{
		"data":                 "edits: [{" + target + ", patch: {data: {v: zq1}, metadata: {labels: {l: readable}}}}]",
		"a misspelt field":     "edits: [{" + target + ", patch: {stringdata: {v: zq1}, type: readable}}]",
		"a JSON patch":         "edits: [{" + target + ", patch: [{op: add, path: /data/x, value: zq1}, {op: add, path: /metadata/labels/l, value: readable}]}]",
		"in":                   "edits: [{" + target + ", in: readable, patch: {a: {b: zq1}}}]",
		"a pattern":            "edits: [{target: {kind: 'Secret|readable'}, patch: {data: {v: zq1}}}]",
		"text":                 "enabled: false, patches: [{patch: '{kind: Secret, metadata: {name: b}, data: {v: zq1}}'}, {target: {kind: ConfigMap}, patch: 'data: {v: readable}'}]",
		"no kind":              "enabled: false, patches: [{target: {name: b}, patch: {stringData: {v: zq1}, spec: readable}}]",
		"a list":               "objects: [{apiVersion: v1, kind: SecretList, items: [{metadata: {name: readable}, stringData: {v: zq1}}]}]",
		"a variable's numbers": "enabled: false, namespace: readable, values: '${numbers}'",
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"cluster.yml": "vars: {numbers: {a: 90817263}}\naddons: {a: {" + body + "}}"})
			if out := expect(t, "config", 0, "(hidden)", "readable"); strings.Contains(out, "zq1") || strings.Contains(out, "90817263") {
				t.Errorf("a secret shows:\n%s", out)
			}
		})
	}
}

func TestWhatAnEditWritesIntoASecretIsHiddenEverywhere(t *testing.T) {
	const target = "target: {kind: Secret, name: b}"
	inFolder(t, map[string]string{
		"addons/own/addon.yml":      "description: Edits a Secret",
		"addons/own/edits.yml.tmpl": "[{" + target + ", in: c.yaml, patch: {a: zebra-template}}]",
		"patch.yml":                 "[{op: add, path: /data/x, value: emVicmEtZmlsZQ==}]",
		"cluster.yml": `addon_paths: addons
addons:
  own: {}
  off: {enabled: false, edits: [{` + target + `, patch: "stringData: {v: zebra-disabled}"}]}
  a:
    edits: [{` + target + `, path: patch.yml}]
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: zebra-template zebra-file zebra-disabled horse}}]`,
	})
	expect(t, "config", 0, "(hidden) (hidden) (hidden) horse")
}

func TestAnEncryptedProviderIsNotQuoted(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	inFolder(t, map[string]string{
		"vars.yml":    key.Encrypt("yaml", "cni: zebra-one"),
		"cluster.yml": "vars_files: vars.yml\nnetwork: {provider: '${cni}'}",
	})
	if out := expect(t, "validate -o json", 2, "has no definition"); strings.Contains(out, "zebra") {
		t.Errorf("the value shows:\n%s", out)
	}
}
