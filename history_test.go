package bootstrap_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func TestUpAndPlanRefuseAProjectWithNoFile(t *testing.T) {
	e := clustertest.New(t)
	project, err := bootstrap.Installed(e.Name, "")
	must(t, err)
	installed, err := project.On(e.Config)
	must(t, err)
	_, err = installed.Up(t.Context(), bootstrap.WithYes())
	expectError[*bootstrap.InputError](t, err, "has no cluster.yml")
	_, err = installed.Plan(t.Context())
	expectError[*bootstrap.InputError](t, err, "has no cluster.yml")
	must(t, project.Check(t.Context()))
	e.ExpectWrites("", 0)
}

func TestBadArgumentsOfARollbackAreInputErrors(t *testing.T) {
	_, err := bootstrap.Installed("Not valid", "")
	expectError[*bootstrap.InputError](t, err, `"Not valid"`)
	_, err = bootstrap.List(t.Context(), nil, "", "")
	expectError[*bootstrap.InputError](t, err, "*rest.Config is nil")

	project, err := bootstrap.Installed("", "")
	must(t, err)
	cluster, err := project.On(&rest.Config{Host: "https://127.0.0.1:1"})
	must(t, err)
	_, err = cluster.Rollback(t.Context(), "", 0)
	expectError[*bootstrap.InputError](t, err, "the name of an addon")
	_, err = cluster.PlanRollback(t.Context(), "web", -1)
	expectError[*bootstrap.InputError](t, err, "no revision -1")
	_, err = cluster.Up(t.Context(), bootstrap.WithRollbackOnFailure(-1))
	expectError[*bootstrap.InputError](t, err, "negative")
}

func TestUpThatWasRolledBackIsStillAnError(t *testing.T) {
	e := clustertest.New(t)
	versioned := func(text, more string) *bootstrap.Cluster {
		return bind(e, "name: $N\naddons: {a: {namespace: $N, objects: ["+clustertest.ConfigMap("a", "text: "+text)+more+"]}}")
	}
	up(e, versioned("old", ""))
	summary, err := versioned("new", ", "+clustertest.Job("migrate", testcluster.ImageFailing, "")).Up(t.Context(), bootstrap.WithRollbackOnFailure(0))
	expectError[*bootstrap.RunError](t, err, "migrate")
	expectStates(t, summary, "a failed")
	if back := summary.Addons[0].Rollback; back == nil || !back.Succeeded() || !strings.HasSuffix(err.Error(), "\na was rolled back to revision 1, and is ready") {
		t.Errorf("the rollback ended as %+v, and the error is %v", back, err)
	}
	e.ExpectField(configMap("a"), "old", "data", "text")
}
