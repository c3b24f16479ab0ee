package config

import (
	"strings"
	"testing"
)

func TestOnlyProblemsInsideAddonsLeaveTheIdentitySound(t *testing.T) {
	const faultyAddons = "addons:\n  web: {namespace: '${UNSET}'}\n  db:\n    timeout: soon\n    needs: [absent]\n"
	for text, want := range map[string]string{
		"name: prod\n" + faultyAddons:                                     "",
		"name: prod\naddons: {db: {timeout: soon}}":                       "",
		"name: prod\nx-a: &a {timeout: soon}\naddons: {db: *a}":           "",
		"nome: prod\n" + faultyAddons:                                     `unknown key "nome"`,
		"name: prod${UNSET}\n" + faultyAddons:                             "UNSET",
		"state_namespace: Not valid\n" + faultyAddons:                     "state_namespace",
		"context: ${UNSET}\n" + faultyAddons:                              "UNSET",
		"extends: absent.yml\n" + faultyAddons:                            "absent.yml",
		"{nome: prod, addons: {db: {}}}":                                  `unknown key "nome"`,
		"addons: {db: {namespace: &n 'a${UNSET}'}}\nname: *n":             "UNSET",
		"name: prod\naddons:\n  db: {timeout: soon}\nname: test\n":        "name",
		"name: prod\naddons:\n  db: {timeout: soon\n  web: {needs: [a]\n": "cluster.yml:",
	} {
		c, all := Parse("cluster.yml", []byte(text), func(string) (string, bool) { return "", false })
		err := c.IdentityErr()
		if all == nil || (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "timeout"))) {
			t.Errorf("%q has the problems %v\nof which those of its identity are %v, want %q", text, all, err, want)
		}
	}
}
