package cli

import (
	"os"
	"testing"
)

// A command that has settled which config is meant goes on to look for a cluster, and here finds none.
const settled = "KUBECONFIG names none"

func TestUsageOfHistoryAndRollback(t *testing.T) {
	inFolder(t, nil)
	expect(t, "list web", 2, "list takes no argument")
	expect(t, "list -c cluster.yml", 2, "not defined")
	expect(t, "history a b", 2, "one addon at most")
	expect(t, "rollback", 2, "the name of one addon")
	expect(t, "rollback a b", 2, "the name of one addon")
	expect(t, "rollback a --to 0", 2, "--to takes the number of a revision")
	expect(t, "rollback a --to -1", 2, "--to takes the number of a revision")
	expect(t, "rollback a --to last", 2, `invalid value "last"`)
	expect(t, "rollback a --exit-code", 2, "only with --plan")
	expect(t, "up --name a", 2, "not defined")
}

func TestWhichConfigIsMeant(t *testing.T) {
	inFolder(t, map[string]string{
		"broken/cluster.yml": "addons: [",
		"misspelt.yml":       "nome: prod\naddons:\n  web: {}",
		"addons.yml":         "name: prod\naddons:\n  web: {namespace: '${UNSET}'}\n  db: {manifests: [gone.yml], timeout: soon}",
	})
	for _, command := range []string{"status", "down -y"} {
		expect(t, command, 2, "found no cluster.yml or cluster.yaml here; name the file with -c, or the installed config with --name")
		expect(t, command+" -c addons.yml", 2, "UNSET")
	}
	const wayOut = "--name works without the file"
	for _, command := range []string{"history", "rollback web"} {
		expect(t, command, 2, "the config named default", settled)
		expect(t, command+" -c addons.yml", 2, settled)
		expect(t, command+" --var a=b", 2, "found no cluster.yml")
		expect(t, command+" -c misspelt.yml", 2, `misspelt.yml:1: unknown key "nome"`, wayOut)
		expect(t, command+" -c absent.yml", 2, "cannot read absent.yml", wayOut)
	}
	if err := os.Symlink("absent.yml", "cluster.yml"); err != nil {
		t.Fatal(err)
	}
	expect(t, "rollback web", 2, "name the file with -c")

	t.Chdir("broken")
	expect(t, "history", 2, "cluster.yml:1", wayOut)
	for _, command := range []string{"status", "down -y", "history", "rollback web"} {
		expect(t, command+" --name prod", 2, settled)
		expect(t, command+" --state-namespace ops", 2, settled)
		expect(t, command+" --name prod -c cluster.yml", 2, "can't go with -c or --var")
		expect(t, command+" --state-namespace ops --var a=b", 2, "can't go with -c or --var")
		expect(t, command+" --name=", 2, "--name is empty")
		expect(t, command+" --name a,b", 2, `"a,b"`)
	}
}
