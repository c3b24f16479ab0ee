package graph

import (
	"math"
	"testing"
)

func TestHooksWaitAwaitsWhatDoesNotNeedTheHooks(t *testing.T) {
	chart := chartStack(t, []string{
		object("v1", "Secret", hookMetadata("late", "post-install", 0), ""), workload("Deployment", "web", ""), object("batch/v1", "Job", "job", ""),
		workload("Deployment", "mounts", "volumes: [{secret: {secretName: late}}]"), workload("Deployment", "hook", ""), service("hook"),
		webhookConfiguration("hook", "configmaps", ""), object("v1", "ConfigMap", "admitted", ""),
	}, []string{workload("Deployment", "beside", "")})
	chart.Release.HooksWait = true
	checkEdges(t, map[string]string{
		"Secret/late@post-install": "Deployment/beside Deployment/hook:ready Deployment/mounts Deployment/web:ready Job/job Mutating/hook:ready Service/hook:ready",
	}, chart)
}

func TestExtremeHookWeightsKeepTheirOrder(t *testing.T) {
	chart := chartStack(t, []string{hookJob("a", "pre-install", math.MaxInt, ""), hookJob("b", "pre-install", -5, "")}, nil)
	if got := nodeNames(buildAddon(t, chart).PreHooks); got != "Job/b@pre-install Job/a@pre-install" {
		t.Fatal(got)
	}
}
