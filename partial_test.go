package bootstrap_test

import (
	"testing"

	"example.com/bootstrap"
	ct "example.com/bootstrap/e2e/clustertest"
)

func TestWhatMayHaveMovedToAnUnreadAddonIsNotPruned(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	const addons = "a: {namespace: $N, manifests: [a.yml]}, b: {namespace: $N, manifests: [b.yml]}"
	up(r.Env, r.on(addons, "a.yml", ct.ConfigMap("stays", "")+"\n---\n"+ct.ConfigMap("moves", ""), "b.yml", ct.Namespace("$N, labels: {team: b}")))

	up(r.Env, r.on(addons, "a.yml", ct.ConfigMap("stays", "")), bootstrap.WithOnly("a"), bootstrap.WithYes())
	r.Get(configMap("moves"))
	r.expect("going on without addon b", "could not be read: b")
	r.ExpectField(ct.InCluster(ct.Namespaces, "$N"), "b", "metadata", "labels", "team")

	up(r.Env, r.on(addons, "a.yml", ct.ConfigMap("stays", ""), "b.yml", ct.Namespace("$N, labels: {team: b}")), bootstrap.WithOnly("a"))
	r.ExpectGone(configMap("moves"))
}
