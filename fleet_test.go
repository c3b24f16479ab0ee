package bootstrap_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/bootstrap"
	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/sopstest"
)

// fleetOn loads the test's cluster.yml for all its clusters, and has them all lead to the test's control plane.
func fleetOn(e *ct.Env, options ...bootstrap.Option) *bootstrap.Fleet {
	e.T.Helper()
	project, err := bootstrap.Load(e.T.Context(), filepath.Join(e.Dir, "cluster.yml"), options...)
	ct.Must(e.T, err)
	fleet, err := project.Fleet(bootstrap.FleetOptions{All: true, Connect: func(context.Context, string) (*rest.Config, error) { return e.Config, nil }})
	ct.Must(e.T, err)
	return fleet
}

const twoSites = "name: $N-${site}\nclusters: {a: {context: a, vars: {site: a}}, b: {context: b, wave: 2, vars: {site: b}}}\n"

func onSite(site, resource, name string) ct.Ref {
	return ct.Ref{Resource: resource, Namespace: "$N-" + site, Name: name}
}

func TestAFleetAsksOnceAndDeletesOnlyWhatWasListed(t *testing.T) {
	e := ct.New(t)
	write := func(file string, names ...string) {
		var objects []string
		for _, name := range names {
			objects = append(objects, ct.ConfigMap(name, ""))
		}
		e.WriteFile(file, twoSites+"addons: {app: {namespace: '$N-${site}', objects: ["+strings.Join(objects, ", ")+"]}}")
	}
	write("cluster.yml", "settings", "dropped", "late")
	before := fleetOn(e)
	write("cluster.yml", "settings", "dropped")
	_, err := fleetOn(e).Up(t.Context())
	ct.Must(t, err)
	write("cluster.yml", "settings")

	var questions []string
	answer := func(agreed bool, meanwhile func()) bootstrap.Option {
		return bootstrap.WithConfirm(func(_ context.Context, deletions []bootstrap.Deletion) bool {
			var listed []string
			for _, deletion := range deletions {
				listed = append(listed, deletion.Cluster+":"+deletion.Object.Name)
			}
			questions = append(questions, strings.Join(listed, " "))
			meanwhile()
			return agreed
		})
	}
	_, err = fleetOn(e).Up(t.Context(), answer(false, func() {}))
	ct.Must(t, err)
	e.Get(onSite("b", ct.ConfigMaps, "dropped"))

	// Another run adds an object while the user is thinking.
	_, err = fleetOn(e).Up(t.Context(), answer(true, func() {
		_, err := before.Up(t.Context())
		ct.Must(t, err)
	}))
	ct.Must(t, err)
	e.Get(onSite("b", ct.ConfigMaps, "late"))

	_, err = fleetOn(e).Up(t.Context(), answer(true, func() {}))
	ct.Must(t, err)
	e.ExpectGone(onSite("a", ct.ConfigMaps, "dropped"), onSite("b", ct.ConfigMaps, "late"))

	if _, err := fleetOn(e).Down(t.Context(), answer(false, func() {})); !errors.Is(err, bootstrap.ErrDeclined) {
		t.Errorf("a declined Down gave %v", err)
	}
	e.Get(onSite("a", ct.ConfigMaps, "settings"))
	want := "[a:dropped b:dropped a:dropped b:dropped a:dropped a:late b:dropped b:late a:settings b:settings]"
	if len(questions) != 4 || fmt.Sprint(questions) != want {
		t.Errorf("the questions were %q", questions)
	}
}

func TestAFleetDecryptsOnceAndKeepsEachClustersSecretsApart(t *testing.T) {
	e := ct.On(t, ct.SharedCluster(t)) // It changes the environment, so it is not parallel.
	key := sopstest.NewKey(t).Setenv()
	e.WriteFile("shared.yml", key.Encrypt("yaml", ct.ConfigMap("shared", "token: shared-token-1"), "--encrypted-regex", "^data$"))
	e.WriteFile("a.yml", key.Encrypt("yaml", "word: only-secret-on-a"))
	e.WriteFile("b.yml", "word: only-secret-on-a")
	sops, err := exec.LookPath("sops")
	ct.Must(t, err)
	e.WriteFile("bin/sops", fmt.Sprintf("#!/bin/sh\necho >>%s/calls\nexec %s \"$@\"", e.Dir, sops))
	t.Setenv("PATH", filepath.Join(e.Dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	e.WriteFile("cluster.yml", twoSites+"vars_files: ['${site}.yml']\n"+
		"addons: {app: {namespace: '$N-${site}', manifests: [shared.yml], objects: ["+ct.ConfigMap("own", "word: '${word}'")+"]}}")

	fleet := fleetOn(e)
	_, err = fleet.Up(t.Context())
	ct.Must(t, err)
	if calls, _ := os.ReadFile(filepath.Join(e.Dir, "calls")); len(calls) != 2 {
		t.Errorf("sops ran %d times for two encrypted files", len(calls))
	}
	for _, site := range []string{"a", "b"} {
		e.Patch("kubectl-edit", onSite(site, ct.ConfigMaps, "shared"), "data: {token: edited}")
		e.Patch("kubectl-edit", onSite(site, ct.ConfigMaps, "own"), "data: {word: edited}")
	}
	plans, err := fleet.Plan(t.Context())
	ct.Must(t, err)
	// Cluster b knows nothing of a's secret, so it shows the same text where that is its own, plain value.
	for i, want := range []string{`"(hidden)" "(hidden)"`, `"only-secret-on-a" "(hidden)"`} {
		changes := plans[i].Result.Addons[0].Changes
		if got := fmt.Sprintf("%s %s", changes[0].Fields[0].To, changes[1].Fields[0].To); got != want {
			t.Errorf("the plan of %s shows %s, want %s", plans[i].Cluster, got, want)
		}
	}
}

func TestAFleetsErrorNamesItsClusters(t *testing.T) {
	e := ct.New(t)
	e.WriteFile("cluster.yml", twoSites+"addons: {app: {namespace: '$N-${site}', objects: ["+ct.ConfigMap("Invalid_Name", "")+"]}}")
	results, err := fleetOn(e).Up(t.Context())
	run, isRunError := errors.AsType[*bootstrap.RunError](err)
	if _, isInput := errors.AsType[*bootstrap.InputError](err); !isRunError || isInput || fmt.Sprint(run.Failures[0].Clusters) != "[a]" {
		t.Fatalf("got the error %#v", err)
	}
	if results[0].State != bootstrap.ClusterFailed || results[0].Result == nil || results[1].State != bootstrap.ClusterSkipped {
		t.Errorf("the results are %+v", results)
	}
	project, err := bootstrap.Load(t.Context(), filepath.Join(e.Dir, "cluster.yml"))
	ct.Must(t, err)
	if _, err := project.On(e.Config); err == nil || !strings.Contains(err.Error(), "Project.Fleet") {
		t.Errorf("a config with clusters was bound to one: %v", err)
	}
	if _, err := project.Fleet(bootstrap.FleetOptions{Clusters: []string{}}); err == nil {
		t.Error("an empty list of clusters was taken")
	}
}
