package deploy_test

import (
	"strings"
	"testing"
	"time"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/deploy"
)

func TestEndlessChartEndsWithTheRunsTimeoutThoughItsContextHasNone(t *testing.T) {
	e := newEnv(t)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	e.WriteFile("chart/templates/a.yaml", ct.ConfigMap("settings", ""))
	e.WriteConfig("app: {namespace: $N, chart: {path: chart}}")
	e.up()
	e.WriteFile("chart/templates/a.yaml", "{{ range 999999999999999 }}{{ end }}")
	r := e.startUp(func(o *deploy.Options) { o.Timeout = 3 * time.Second })
	if <-r.Done; r.err == nil || !strings.Contains(r.err.Error(), "a.yaml: cannot render it: it had not finished when the time ran out") {
		t.Errorf("got %v", r.err)
	}
	e.ExpectField(ct.TheLease, "", "spec", "holderIdentity")
}
