package e2e

import (
	"path/filepath"
	"syscall"
	"testing"
)

// upgradeToEndlessChart installs a chart, so that the next run renders only once it holds the Lease. It then writes
// a chart that looks up a ConfigMap, which shows that it is being rendered, and loops.
func (e *env) upgradeToEndlessChart() {
	e.chart("", configMap("settings", ""))
	e.up()
	e.chart("", `{{ $_ := lookup "v1" "ConfigMap" "$N" "rendering" }}`+
		"{{ range until 99999 }}{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}{{ end }}")
}

func TestEndlessChartEndsWithTheTimeout(t *testing.T) {
	e := newEnv(t)
	e.upgradeToEndlessChart()
	e.run("up", "--timeout", "5s").expect(2, "all.yaml: cannot render it: it had not finished when the time ran out")
	e.expectField(theLease, "", "spec", "holderIdentity")
}

func TestEndlessChartEndsWithASignal(t *testing.T) {
	e := newEnv(t)
	e.upgradeToEndlessChart()
	up := e.start("up", "--debug").says("configmaps/rendering")
	must(t, up.cmd.Process.Signal(syscall.SIGTERM))
	up.wait().expect(130)
	e.expectField(theLease, "", "spec", "holderIdentity")
}

func TestEndlessAddonTemplateEndsWithTheTimeout(t *testing.T) {
	e := newEnv(t)
	e.write("cluster.yml", "{name: $N, addon_paths: [addons], addons: {app: {}}}")
	e.write("addons/app/addon.yml", "{version: v1}")
	e.write("addons/app/resources/a.yaml.tmpl", "{{ range 999999999999999 }}{{ end }}")
	e.run("up", "--timeout", "1s").expect(2, "a.yaml.tmpl: cannot render it: it had not finished when the time ran out")
}

func TestNamedPipeWithNoWriterEndsWithTheTimeout(t *testing.T) {
	e := newEnv(t)
	e.config("app: {manifests: [a.yaml]}")
	must(t, syscall.Mkfifo(filepath.Join(e.base().Dir, "a.yaml"), 0o600))
	e.run("up", "--timeout", "1s").expect(2, "a.yaml: it had not finished when the time ran out")
}
