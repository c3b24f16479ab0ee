package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnUnsetVariableIsItsOwnAddonsProblem(t *testing.T) {
	const unset = "the variable UNSET is not set"
	for _, c := range []struct{ text, withB, withoutB string }{
		{`addons: {a: {}, b: {option: "${UNSET}"}}`, unset, ""},
		{`addons: {a: {}, b: {chart: {repo: "${UNSET}", name: b}, manifests: ["${UNSET}"]}}`, unset, ""},
		{`addons: {a: {}, b: {enabled: "${UNSET}"}}`, unset, ""},
		{`addons: {a: {}, b: "${UNSET}"}`, unset, ""},
		{`addons: {a: {}, b: {enabled: false, chart: {path: "${UNSET}"}}}`, "", ""},
		{`addons: {a: {}, b: {enabled: "${OFF:-false}", option: "${UNSET}"}}`, "", ""},
		{`addons: {a: &same {option: "${UNSET}"}, b: *same}`, unset, unset},
		{`{name: "${UNSET}", addons: {a: {}, b: {}}}`, unset, unset},
		{`addons: {a: {}, b: {enabled: false, option: "${bad name}"}}`, "malformed", "malformed"},
		{`addons: {a: {}, b: {enabled: false, timeout: 3}}`, "timeout", "timeout"},
	} {
		cfg, err := parse(c.text)
		expect := func(what string, err error, want string) {
			if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s, %s: got %v, want %q", c.text, what, err, want)
			}
		}
		expect("with b", err, c.withB)
		expect("without b", cfg.Err(func(addon string) bool { return addon != "b" }), c.withoutB)
	}
}
