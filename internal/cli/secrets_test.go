package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAnErrorOfRenderingHidesWhatFeedsASecret(t *testing.T) {
	const value = `hunter"2<x>`
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '" + value + "'}}"
	for name, addon := range map[string]string{
		"a variable in a chart's values":  `app: {chart: {path: chart}, values: {given: "${GIVEN}"}}`,
		"a credential in a chart's value": `app: {chart: {path: chart}, values: {given: {password: '` + value + `'}}}`,
		"a credential in a values file":   `app: {chart: {path: chart}, values_files: [values.yml]}`,
		"another addon's Secret":          `app: {chart: {path: chart}, values: {given: '` + value + `'}}, keys: {manifests: [secret.yml]}`,
		"a variable in an addon's option": `folder: {given: "${GIVEN}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{
				"cluster.yml":                        "{addon_paths: [addons], addons: {" + addon + "}}",
				"values.yml":                         "given: {token: '" + value + "'}",
				"secret.yml":                         secret,
				"chart/Chart.yaml":                   "{apiVersion: v2, name: app, version: 1.0.0}",
				"chart/templates/a.yaml":             `{{ fail (printf "%s is weak" (toJson .Values.given)) }}`,
				"addons/folder/addon.yml":            "options: {type: object, properties: {given: {type: string}}}",
				"addons/folder/resources/a.yml.tmpl": `{{ fail (printf "%q is weak" .Options.given) }}`,
			})
			t.Setenv("GIVEN", value)
			commands := []string{"validate", "render", "graph", "images"}
			if strings.HasPrefix(addon, "folder") { // With no cluster, the others don't get as far as a chart's templates.
				commands = append(commands, "up", "plan", "status")
			}
			for _, command := range commands {
				expect(t, command, 2, `"(hidden)"`, "is weak")
				if out := expect(t, command+" -o json", 2, "is weak"); strings.Contains(out, "hunter") || !json.Valid([]byte(out)) {
					t.Errorf("%s printed %s", command, out)
				}
			}
		})
	}
}

func TestRenderAndImagesPrintWhatASecretHolds(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yml": `addons: {app: {objects: [
  {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2, server: r.example.com}},
  {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: r.example.com/app}]}}]}}`})
	expect(t, "render", 0, "hunter2")
	expect(t, "images", 0, "r.example.com/app")
}

func TestOnlyTheChosenAndEnabledAddonsMustBeSound(t *testing.T) {
	inFolder(t, map[string]string{"a.yml": configMap("a"), "cluster.yml": `addons:
  a: {manifests: [a.yml]}
  b: {manifests: [missing.yml], namespace: "${BOOTSTRAP_TEST_UNSET}"}
  off: {enabled: false, chart: {path: "${BOOTSTRAP_TEST_OFF}"}}`})
	for _, command := range []string{"validate", "up", "plan", "status", "fetch"} {
		out := expect(t, command+" -o json", 2, "missing.yml")
		if strings.Count(out, "BOOTSTRAP_TEST_UNSET is not set") != 1 || strings.Contains(out, "BOOTSTRAP_TEST_OFF") {
			t.Errorf("%s printed %s", command, out)
		}
	}
	expect(t, "validate --only a", 0, "warning: going on without addon b", "is valid")
	expect(t, "render --skip b", 0, "warning: going on without addon b", "kind: ConfigMap")
	expect(t, "down b -y", 2, "BOOTSTRAP_TEST_UNSET is not set")
	for _, line := range []string{"up --only a", "plan --skip b", "status --only a", "down a -y"} {
		expect(t, line, 2, "KUBECONFIG names none")
	}
}
