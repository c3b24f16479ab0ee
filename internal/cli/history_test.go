package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

// running is a command line on a test's cluster.
type running struct {
	clustertest.Command
	status *int
}

// begin starts a command line, in which $N is the test's name and $FILE its cluster.yml.
func begin(ctx context.Context, e *clustertest.Env, line string) running {
	args := strings.Fields(e.Expand(line))
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$FILE", filepath.Join(e.Dir, "cluster.yml"))
	}
	return beginArgs(ctx, e, line, append([]string{"bootstrap", "--kubeconfig", e.Proxy.Kubeconfig}, args...))
}

// parsing has parallel tests take turns at urfave/cli's parser, which writes to a global help flag.
// A command has been parsed once it prints something.
var parsing sync.Mutex

// noticingWriter calls notice before each write.
type noticingWriter struct {
	io.Writer
	notice func()
}

func (w noticingWriter) Write(data []byte) (int, error) {
	w.notice()
	return w.Writer.Write(data)
}

func beginArgs(ctx context.Context, e *clustertest.Env, name string, args []string) running {
	done := make(chan struct{})
	r := running{clustertest.Command{Env: e, Name: name, Stdout: &clustertest.Transcript{}, Stderr: &clustertest.Transcript{}, Done: done}, new(int)}
	parsing.Lock()
	parsed := sync.OnceFunc(parsing.Unlock)
	go func() {
		defer close(done)
		defer parsed()
		*r.status = Run(ctx, args, Streams{In: strings.NewReader(""), Out: noticingWriter{r.Stdout, parsed}, Err: noticingWriter{r.Stderr, parsed}})
	}()
	return r
}

func (r running) end(status int, texts ...string) running {
	r.Env.T.Helper()
	if r.Wait(); *r.status != status {
		r.Env.T.Fatalf("%s exited with %d, want %d:\n%s", r.Name, *r.status, status, r.Output())
	}
	r.ExpectText(texts...)
	return r
}

func run(e *clustertest.Env, line string, status int, texts ...string) running {
	e.T.Helper()
	return begin(e.T.Context(), e, line).end(status, texts...)
}

// document decodes all of a command's standard output.
func document[T any](r running) (result T) {
	r.Env.T.Helper()
	clustertest.Must(r.Env.T, json.Unmarshal([]byte(r.Stdout.String()), &result))
	return result
}

// summaryOf checks that a command printed a stream of events, and decodes the last.
func summaryOf(r running) (summary bootstrap.Summary) {
	r.Env.T.Helper()
	r.ExpectText(`{"type":"start"`, `{"type":"summary"`)
	for line := range strings.Lines(r.Stdout.String()) {
		summary = bootstrap.Summary{}
		clustertest.Must(r.Env.T, json.Unmarshal([]byte(line), &summary))
	}
	return summary
}

var (
	settings = clustertest.InNamespace(clustertest.ConfigMaps, "settings")
	extra    = clustertest.InNamespace(clustertest.ConfigMaps, "extra")
)

func TestRollbackWithABrokenFileAndWithNone(t *testing.T) {
	e := clustertest.New(t)
	e.WriteStack(clustertest.ConfigMap("settings", "a: old"))
	run(e, "up -c $FILE", 0)
	run(e, "rollback app -c $FILE", 1)
	e.WriteStack(clustertest.ConfigMap("settings", "a: new"), clustertest.ConfigMap("extra", ""))
	run(e, "up -c $FILE", 0)

	e.WriteConfig("app: {namespace: '${UNSET}', manifests: [gone.yml]}", "other: {timeout: soon}")
	run(e, "history app -c $FILE", 0, "REVISION", "\napp    2 ")
	run(e, "history ap --name $N", 2, `did you mean "app"?`)
	run(e, "rollback ap --name $N", 2, `did you mean "app"?`)
	run(e, "rollback app --to 9 --name $N", 2, "9")
	run(e, "rollback app --plan --exit-code -c $FILE", 3, "app (back to revision 1):", `~ data.a: "new" -> "old"`, "- delete ConfigMap $N/extra")
	if plan := document[bootstrap.Plan](run(e, "rollback app --plan --no-prune -o json --name $N", 0)).Addons[0]; plan.RollbackTo != 1 {
		t.Errorf("the plan is %+v", plan)
	}
	e.ExpectField(settings, "new", "data", "a")

	run(e, "rollback app -c $FILE", 0, "app (back to revision 1)")
	e.ExpectField(settings, "old", "data", "a")
	e.ExpectGone(extra)
	if o := summaryOf(run(e, "rollback app --to 2 -o json --name $N", 0)).Addons[0]; o.RollbackTo != 2 || o.Revision != 4 {
		t.Errorf("the outcome is %+v", o)
	}
	e.Get(extra)
	if revisions := document[bootstrap.History](run(e, "history -o json --name $N", 0)).Addons[0].Revisions; len(revisions) != 4 || revisions[2].RollbackTo != 1 {
		t.Errorf("the revisions are %+v", revisions)
	}

	if status := document[bootstrap.Status](run(e, "status -o json --name $N", 0)).Addons[0]; status.Health != bootstrap.Healthy {
		t.Errorf("the status is %+v", status)
	}
	run(e, "down -y --name $N --state-namespace kube-system", 0, "removed")
	e.ExpectGone(settings, extra)
	run(e, "status --name $N-misspelt", 0, "found no installed addon of that config")
}

func TestRevisionHasTheCommitOfItsFile(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	e := clustertest.New(t)
	e.WriteStack(clustertest.ConfigMap("settings", "a: old"))
	commit := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm First && git rev-parse HEAD")
	commit.Dir, commit.Env = e.Dir, append(commit.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	head, err := commit.Output()
	clustertest.Must(t, err)
	run(e, "up -c $FILE", 0)
	e.WriteStack(clustertest.ConfigMap("settings", "a: new"))
	run(e, "up -c $FILE", 0)
	run(e, "history --name $N", 0, string(head[:7])+" ", string(head[:7])+"-dirty ")
}

func TestRollbackOnFailureHasTimeOfItsOwn(t *testing.T) {
	e := clustertest.New(t)
	image := func(want string) {
		t.Helper()
		if spec := fmt.Sprint(e.Get(clustertest.InNamespace(clustertest.Deployments, "web")).Object["spec"]); !strings.Contains(spec, e.Expand("image:"+want)) {
			t.Fatalf("the Deployment does not have the image %s: %s", want, spec)
		}
	}
	e.WriteStack(clustertest.Deployment("web", "$N-old"))
	run(e, "up -c $FILE", 0)
	defer e.Cluster.HoldImage(e.Name + "-new")()
	e.WriteStack(clustertest.Deployment("web", "$N-new"))

	r := run(e, "up -c $FILE --rollback-on-failure --timeout 20s", 1, "app (back to revision 1)")
	r.ExpectFailureText("app", "timed out", "app was rolled back to revision 1, and is ready")
	image("$N-old")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r = begin(ctx, e, "up -c $FILE --rollback-on-failure --timeout 1h")
	r.AwaitText("configured Deployment")
	interrupt()
	r.end(130).ExpectNoText("back to revision")
	image("$N-new")
}

func TestListShowsEveryInstalledAddon(t *testing.T) {
	e := clustertest.New(t)
	list := func(flags string, want string, texts ...string) running {
		t.Helper()
		r := run(e, "list -o json "+flags, 0, texts...)
		var rows []string
		for _, a := range document[bootstrap.Inventory](r).Addons {
			if strings.HasPrefix(a.Name, e.Name) {
				rows = append(rows, fmt.Sprintf("%s %s %s %d %d %t", a.Name, a.StateNamespace, a.Addon, a.Objects, a.Revision, a.Problem != ""))
			}
		}
		if got := strings.Join(rows, "; "); got != e.Expand(want) {
			t.Errorf("list %s gave %q, want %q", flags, got, e.Expand(want))
		}
		return r
	}
	confined := e.ConfinedKubeconfig()
	list("--name $N", "", `"addons": []`)

	e.Create(clustertest.ConfigMap("theirs", ""))
	e.WriteConfig(
		"damaged: {objects: ["+clustertest.ConfigMap("damaged, namespace: $N", "")+"]}",
		"editor: {edits: [{target: {kind: ConfigMap, namespace: $N, name: theirs}, patch: {data: {a: b}}}]}",
		"kept: {objects: ["+clustertest.Namespace("$N-kept")+"]}")
	run(e, "up -c $FILE", 0)
	run(e, "down kept -y --name $N", 0)
	e.Patch("someone", clustertest.Ref{Resource: clustertest.Secrets, Namespace: "kube-system", Name: "bootstrap.$N.damaged.0"}, `{"data": {"record": "e30="}}`)
	e.WriteFile("cluster.yml", "{name: $N-b, state_namespace: $N, history: 0, addons: {app: {objects: ["+clustertest.ConfigMap("b, namespace: $N", "")+"]}}}")
	run(e, "up -c $FILE", 0)

	const first, second = "$N kube-system damaged 0 1 true; $N kube-system editor 1 1 false", "$N-b $N app 1 0 false"
	list("", first+"; "+second).ExpectNoText("warning")
	list("--name $N", first)
	list("--state-namespace $N --kubeconfig "+confined, second).ExpectNoText("warning")
	run(e, "list --name $N", 0, "damaged of $N: the record in Secret kube-system/bootstrap.$N.damaged.0 is damaged")
	run(e, "list --name a,b", 2, `"a,b"`)

	const narrowed = "only the configs with the state namespace kube-system"
	run(e, "list --kubeconfig "+confined, 1, narrowed, "forbidden")
	e.Create(clustertest.Role("Role", "$N, namespace: kube-system", clustertest.Rule(`""`, "secrets", "list")),
		clustertest.Binding("Role", "$N, namespace: kube-system", "$N", "kind: User, name: $N-user"))
	e.Eventually("the user's new right", func() bool {
		r := begin(t.Context(), e, "list --kubeconfig "+confined)
		r.Wait()
		return *r.status == 0
	})
	list("--kubeconfig "+confined, first, narrowed)
}
