package e2e

import (
	"testing"

	"example.com/bootstrap/e2e/testcluster/programs"
)

// The first release marked objects by the config's name alone, whatever its state_namespace.
func TestWhatTheFirstReleaseMarkedStaysItsConfigsOwn(t *testing.T) {
	e := newEnv(t)
	released, err := programs.BuildBootstrap(t.Context(), pastReleases[0].commit)
	must(t, err)
	configure := func(stateNamespace string, documents ...string) {
		e.write("cluster.yml", "name: $N\nstate_namespace: "+stateNamespace+"\naddons:\n  "+e.addon("app", "", documents...))
	}
	settings, token := inNamespace(configMaps, "settings"), object("v1", "Secret", "token", `data: {value: ""}`)
	e.create(namespace("$N"), configMap("common", "theirs: set"))
	stack := []string{configMap("settings", "a: one, b: two"), configMap("common", "ours: set, leaving: set"), configMap("leaving", ""), token}
	configure("$N-state", stack...)
	p := e.prepare("up")
	p.cmd.Path = released
	p.launch().expect(0)
	e.expectSettled()

	configure("kube-system", configMap("settings", "a: theirs"))
	e.run("up").expect(1, "it belongs to bootstrap (name: $N, state_namespace: $N-state)")

	configure("$N-state", configMap("settings", "a: one"), configMap("common", "ours: set"), token)
	e.up()
	e.expectSettled()
	e.expectField(settings, "map[a:one]", "data")
	e.expectField(inNamespace(configMaps, "common"), "map[ours:set theirs:set]", "data")
	e.expectGone(inNamespace(configMaps, "leaving"))
}
