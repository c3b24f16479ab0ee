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

func TestAnErrorNamesWhereItsVariableWasSet(t *testing.T) {
	t.Setenv("FROM_ENV", "Bad")
	for _, c := range []struct{ body, flags, want string }{
		{"namespace: '${ns}'", "", "inner hyphens (from the variable ns, cluster.yml:2)\n"},
		{"namespace: '${ns}'", "--var ns=Other", "(from the variable ns, --var)"},
		{"namespace: '${outer}'", "", "(from the variable outer, cluster.yml:2, and ns, cluster.yml:2)"},
		{"timeout: '${filed}'", "", "(from the variable filed, vars.env:2)"},
		{"manifests: '${ns}'", "", "(from the variable ns, cluster.yml:2)"},
		{"needs: '${ns}'", "", "(from the variable ns, cluster.yml:2)"},
		{"chart: {path: '${ns}'}", "", "(path from the variable ns, cluster.yml:2)"},
		{"mtu: '${ns}'", "", "(from the variable ns, cluster.yml:2)"},
		{"namespace: '${FROM_ENV}'", "", "inner hyphens\n"},
	} {
		inFolder(t, map[string]string{
			"base.yml":    "addons: {flannel: {" + c.body + "}}",
			"cluster.yml": "extends: base.yml\nvars: {ns: Prod_EU, outer: 'a-${ns}'}\nvars_files: vars.env",
			"vars.env":    "\nfiled=soon",
		})
		expect(t, "validate "+c.flags, 2, "base.yml:1: ", c.want)
	}
}

func TestAReleaseNameIsNotBlamedForADefinitionsChart(t *testing.T) {
	inFolder(t, map[string]string{
		"addons/own/addon.yml": "chart: {path: nochart}",
		"cluster.yml":          "addon_paths: addons\naddons: {own: {chart: {release: r}}}",
	})
	expect(t, "validate", 2, "addon.yml:1: cannot read")
}
