package cli

import "testing"

func TestValidateWarnOnlyWarnsOfUnknownFields(t *testing.T) {
	inFolder(t, map[string]string{
		"cluster.yml": "addons: {a: {validate: '${level}', objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}]}}",
		"type.yml":    "addons: {a: {validate: warn, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: []}]}}",
	})
	for _, command := range []string{"validate", "config"} {
		expect(t, command+" --var level=warn", 0, "unknown field dta; `validate: warn` drops it")
		expect(t, command+" --var level=strict", 2, "unknown field dta")
		expect(t, command+" -c type.yml", 2, "data must be of type")
	}
}
