package config

import (
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/internal/yamltree"
)

func TestUnreserved(t *testing.T) {
	for _, c := range []struct{ keys, option, want, err string }{
		{keys: "other: 1", want: "[] false [other]"},
		{keys: "validate: warn", want: "[] true []"},
		{keys: "validate: strict", want: "[] false []"},
		{keys: "validate: false", err: "cluster.yml:1: validate must be strict or warn"},
		{keys: "ignore: [{target: {kind: A}, paths: [a.b, /c/0]}, {target: {}, paths: d}]", want: "[[[a b] [c 0]] [[d]]] false []"},
		{keys: "ignore: [{paths: [a]}]", err: "needs a target and paths"},
		{keys: "ignore: [{target: {kind: A}, paths: []}]", err: "needs a target and paths"},
		{keys: "ignore: [{target: {}, path: [a]}]", err: `did you mean "paths"?`},
		{keys: "ignore: [{target: {}, paths: [a..b]}]", err: `"a..b" is not a path`},
		{keys: "ignore: [a], validate: warn", option: "ignore", want: "[] true [ignore]"},
		{keys: "validate: true", option: "validate", want: "[] false [validate]"},
	} {
		t.Run(c.keys, func(t *testing.T) {
			cfg, err := parse("addons: {a: {" + c.keys + "}}")
			if err != nil {
				t.Fatal(err)
			}
			r := &yamltree.Reader{File: cfg.File}
			rules, options := cfg.Addon("a").ReadUnreserved(r, func(key string) bool { return key == c.option })
			if err := r.Err(); (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
				t.Fatalf("the error is %v, want %q", err, c.err)
			}
			var paths, left []any
			for _, ignore := range rules.Ignore {
				paths = append(paths, ignore.Paths)
			}
			for key := range yamltree.Pairs(options) {
				left = append(left, key.Value)
			}
			if got := fmt.Sprint(paths, rules.DropUnknown, left); c.err == "" && got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestStrictReadiness(t *testing.T) {
	for line, want := range map[string]bool{"": false, "strict_readiness: false": false, "strict_readiness: true": true, "strict_readiness: ${T}": true} {
		if c, err := parse(line + "\naddons: {a: {}}"); err != nil || c.StrictReadiness != want {
			t.Errorf("%q gives %v and %v", line, c.StrictReadiness, err)
		}
	}
	if _, err := parse("strict_readiness: very\naddons: {a: {}}"); !strings.Contains(fmt.Sprint(err), "cluster.yml:1: strict_readiness must be true or false") {
		t.Errorf("got %v", err)
	}
}
