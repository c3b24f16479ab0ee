package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/markdowntest"
)

// comment parses what the process printed on standard output, and checks that its prose has each text.
func (p *process) comment(texts ...string) markdowntest.Comment {
	p.t.Helper()
	comment := markdowntest.Parse(p.t, p.stdout.String())
	for _, text := range texts {
		if !strings.Contains(comment.Prose, text) {
			p.t.Fatalf("the comment does not say %q:\n%s", text, comment.Prose)
		}
	}
	return comment
}

// quoted is text as a YAML string.
func quoted(text string) string {
	encoded, _ := json.Marshal(text) // A string always has an encoding.
	return strings.ReplaceAll(string(encoded), "\u0085", `\u0085`)
}

func TestAPlanOf400ObjectsFitsOneInertComment(t *testing.T) {
	e := newEnv(t)
	markup, ends := markdowntest.Markup, markdowntest.LineEnds
	before, after := []string{clustertest.Namespace("$N")}, []string{clustertest.Namespace("$N")}
	for i := range 400 {
		name, text := fmt.Sprintf("planted-%d", i), strings.Repeat("`", i+1)+"\n"
		for j := range 5 {
			text += markup[(5*i+j)%len(markup)] + ends[(i+j)%len(ends)]
		}
		before = append(before, clustertest.ConfigMap(name, `file: "old\n", word: old`))
		after = append(after, clustertest.ConfigMap(name, "file: "+quoted(text)+", word: "+quoted(markup[i%len(markup)])))
	}
	// The names of RBAC objects may hold almost anything. The deletion and the failure come last in the plan.
	const oddName = "z ``` <b>@planted #123 | [a](b)"
	e.stack(append(before, clustertest.Role("Role", quoted(oddName)))...)
	e.up()
	e.stack(append(after, clustertest.ConfigMap("z-refused", quoted("\n```\n</details> @planted")+": x"))...)

	p := e.run("plan", "-o", "markdown").expect(1)
	comment := p.comment("400 to change, 1 to delete", "would fail", "of 400 diffs")
	for _, text := range []string{"- delete Role $N/" + oddName, "ConfigMap $N/z-refused"} {
		if !strings.Contains(comment.Unfolded, e.expand(text)) {
			t.Errorf("%q is not in plain view:\n%s", text, comment.Unfolded)
		}
	}
	for i := range 400 {
		if !strings.Contains(comment.Code, fmt.Sprintf("~ change ConfigMap %s/planted-%d\n", e.id, i)) {
			t.Fatalf("planted-%d is not listed", i)
		}
	}
	for _, text := range markup {
		if !strings.Contains(comment.Code, text) {
			t.Errorf("no diff shows %q", text)
		}
	}
	if strings.Contains(comment.Unfolded, "data.file") {
		t.Error("a diff is not folded")
	}
}

func TestMarkdownKeepsExitStatusesAndSecrets(t *testing.T) {
	e := newEnv(t)
	write := func(password string) {
		e.stack(clustertest.Namespace("$N"), clustertest.Object("v1", "Secret", "planted", "stringData: {password: "+password+"}"))
	}
	write("first-Xk29fj3")
	e.up()
	e.run("plan", "-o", "markdown", "--exit-code").expect(0).comment("0 to change")
	write("second-Qp84mz1")
	e.run("plan", "-o", "markdown", "--exit-code").expect(3, "(hidden)").expectNot("Xk29fj3", "Qp84mz1").comment("1 to change")
	e.up()
	e.run("rollback", "app", "--plan", "-o", "markdown").expect(0, "back to revision 1").expectNot("Xk29fj3", "Qp84mz1").comment("Rollback plan", "1 to change")
	e.run("rollback", "app", "-o", "markdown").expect(2, "only for plan and rollback --plan")
	e.run("plan", "-o", "markdown", "-c", "@planted\n```\n<b>.yml").expect(2, "\n! ").comment("No plan could be made")
}

func TestStatusExitCode(t *testing.T) {
	e := newEnv(t)
	write := func(value string) {
		e.stack(clustertest.Namespace("$N"), clustertest.ConfigMap("settings", "a: "+value))
	}
	write("one")
	e.run("status", "--exit-code").expect(3, "not installed")
	e.up()
	e.run("status", "--exit-code").expect(0)
	e.run("status", "--exit-code", "--name", "$N-misspelt").expect(3)
	write("two")
	e.run("status", "--exit-code").expect(0)
	write("one")
	e.base().Patch("kubectl-edit", clustertest.InNamespace(clustertest.ConfigMaps, "settings"), `{"data": {"a": "edited"}}`)
	e.run("status", "--exit-code").expect(3, "drift")
	e.run("status").expect(0, "drift")
}

func TestPreviewsOfAFleet(t *testing.T) {
	e := newEnv(t)
	// The entries share one server, as each has a config name and a namespace of its own.
	e.write("cluster.yml", fmt.Sprintf(`addons:
  app: {namespace: "$N-${site}", objects: [{apiVersion: v1, kind: Namespace, metadata: {name: "$N-${site}"}}]}
  shared: {objects: [{apiVersion: v1, kind: Namespace, metadata: {name: $N}}]}
clusters:
  planted-a: {kubeconfig: %[1]s, name: $N-a, vars: {site: a}}
  planted-b: {kubeconfig: %[1]s, name: $N-b, vars: {site: b}}
  planted-c: {kubeconfig: %[1]s, name: $N-c, vars: {site: c}, cluster_id: another}`, e.kubeconfig))
	text := e.run("plan", "--all-clusters")
	p := e.run("plan", "--all-clusters", "-o", "markdown").expect(text.cmd.ProcessState.ExitCode(), "! cluster planted-c: ", "@ on planted-b\n")
	if code := p.comment("2 of 3 clusters", "1 cluster gave no plan").Code; strings.Count(code, e.expand("create Namespace $N\n")) != 1 {
		t.Errorf("the shared change does not stand once:\n%s", code)
	}
	e.run("plan", "--cluster", "planted-[ab]", "-o", "markdown", "--exit-code").expect(3).comment("Plan for 2 clusters")
	e.run("plan", "-o", "markdown").expect(2).comment("No plan could be made")

	e.up("--cluster", "planted-a", "--only", "app")
	e.run("status", "--exit-code", "--only", "app", "--cluster", "planted-a").expect(0)
	e.run("status", "--exit-code", "--only", "app", "--cluster", "planted-[ab]").expect(3)
	e.run("status", "--exit-code", "--only", "app", "--all-clusters").expect(text.cmd.ProcessState.ExitCode())
}
