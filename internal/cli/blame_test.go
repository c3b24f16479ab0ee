package cli

import "testing"

func TestAChartsErrorNamesTheLayerThatWroteTheKey(t *testing.T) {
	for _, c := range []struct{ base, upper, want string }{
		{"path: nochart", "release: r", "base.yml:3: cannot read nochart"},
		{"repo: 'ftp://x', name: a", "version: 2.0.0", "base.yml:3: a chart's repo is"},
		{"name: a", "release: r", "base.yml:3: chart must be"},
		{"path: a", "version: 2.0.0", "cluster.yml:2: a chart with a path takes no"},
		{"repo: 'http://127.0.0.1:1', name: a", "version: 2.0.0", "(repo from base.yml:3; name from base.yml:3)"},
	} {
		inFolder(t, map[string]string{
			"base.yml":    "addons:\n  a:\n    chart: {" + c.base + "}",
			"cluster.yml": "extends: base.yml\naddons: {a: {chart: {" + c.upper + "}}}",
		})
		expect(t, "validate --offline --cache-dir cache", 2, c.want)
	}
}
