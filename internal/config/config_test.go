package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/bootstrap/internal/yamltree"
)

var environment = map[string]string{"TEXT": "a: b\n- c", "N": "3", "ZIP": "007", "V": "1.10", "F": "0.5", "YES": "yes", "T": "true", "EMPTY": "", "AGAIN": "${N}"}

func parse(text string) (*Config, error) {
	return Parse("cluster.yml", []byte(text), func(name string) (string, bool) { value, ok := environment[name]; return value, ok })
}

func TestParseFillsInDefaults(t *testing.T) {
	c, err := parse(`
hosts: [{address: "${UNSET}"}]
etcd: {}
network: {provider: flannel, pod_network_cidr: "10.1.2.3/16, fd00::/56"}
addons:
  web: &web {timeout: 90s, needs: flannel, manifests: [a]}
  off: {<<: *web, enabled: no}
  bare:
`)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.Name, " ", c.StateNamespace, " ", c.PodCIDRs, c.AddonNames(), c.Addon("bare").Enabled, c.Addon("off").Enabled, " ", Path(c.Addon("web").Manifests[0].Word), c.Warnings)
	if want := "default kube-system [10.1.0.0/16 fd00::/56] [bare flannel off web] true false a" +
		"[cluster.yml:2: ignoring hosts, etcd: hosts are not managed here, only addons]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if off := c.Addon("off"); off.Timeout != 90*time.Second || off.Needs[0].Text != "flannel" {
		t.Errorf("the merge gave %+v", off)
	}
}

func TestVariablesExpandInsideValues(t *testing.T) {
	for written, want := range map[string]any{
		"${TEXT}":           "a: b\n- c",
		"${N}":              int64(3),
		`"${N}"`:            "3",
		"${N}${N}":          "33",
		"${F}":              0.5,
		"${T}":              true,
		"${ZIP}":            "007",
		"${V}":              "1.10",
		"${YES}":            "yes",
		"${EMPTY}":          "",
		"${AGAIN}":          "${N}",
		"${UNSET:-5}":       int64(5),
		"${EMPTY:-x}":       "x",
		"${UNSET:-}":        "",
		"$${UNSET} $1 $$ $": "${UNSET} $1 $$ $",
	} {
		c, err := parse("addons:\n  a:\n    option: " + written)
		if err != nil {
			t.Errorf("%s: %v", written, err)
		} else if got := new(yamltree.Reader).Value(c.Addon("a").Options.Content[1]); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %#v, want %#v", written, got, want)
		}
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := parse(`naem: x
name: Bad_Name
network:
  pod_network_cidr: 10.0.0.0
  providr: flannel
addons:
  web:
    enabled: maybe
    timeout: 10
    needs: [dbb, web, off]
    wait_for: [deployment]
    namespace: ${UNSET}
    manifests: ${bad name}
    create_only: [{knd: Secret}]
  db: true
  off: {enabled: false}
  off: {}
`)
	want := []string{
		`:1: unknown key "naem" in the file; did you mean "name"?`, `:2: name "Bad_Name" must be`, `:4: pod_network_cidr: "10.0.0.0" is not a range`,
		`:5: unknown key "providr" in network; did you mean "provider"?`, ":8: enabled must be true or false", ":9: timeout must be a positive duration",
		`:10: addon "web" needs "dbb", which this file doesn't list; did you mean "db"?`, `:10: addon "web" needs itself`, `:10: addon "web" needs "off", which is disabled`,
		`:11: cannot wait for "deployment"`, ":12: the variable UNSET is not set", ":13: malformed variable", `:14: unknown key "knd"`,
		":15: addon \"db\" must be a mapping; write `db: {enabled: true}`", `:17: "off" is already set on line 16`,
	}
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), "cluster.yml"+text) {
			t.Errorf("missing %s", text)
		}
	}
	if got := strings.Count(fmt.Sprint(err), "cluster.yml:"); got != len(want) || t.Failed() {
		t.Errorf("%d problems, want %d:\n%v", got, len(want), err)
	}
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"":                           "lists no addon",
		"addons: {}":                 "lists no addon",
		"addons: [a]":                "addons must be a mapping",
		"addons: {a: {}}\n---\nb: c": "cluster.yml:3: a second YAML document",
		"addons: {a: {b: ${N}}}":     "a variable needs quotes",
		"addons: &a {a: *a}":         "nests deeper",
		bomb:                         "aliases expand to more",
		"network: {provider: a}\naddons: {a: {enabled: false}}": "is disabled, but network.provider names it",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %s", text, err, want)
		}
	}
}
