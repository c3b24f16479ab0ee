package deploy_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/project"
)

var (
	theirSettings = ct.InNamespace(ct.ConfigMaps, "theirs")
	theirProxy    = ct.InNamespace(ct.Deployments, "proxy")
)

const proxyConfig = "# The proxy\nipvs:\n  strictARP: false\n  excludeCIDRs: null\nmode:   ipvs\n"

// newEnvWithTheirs has kubeadm make a ConfigMap and a Deployment in the namespace $N.
func newEnvWithTheirs(t *testing.T) env {
	e := newEnv(t)
	e.CreateAs("kubeadm", ct.Namespace("$N"), ct.ConfigMap("theirs", fmt.Sprintf("a: one, b: one, config: %q", proxyConfig)), ct.Deployment("proxy", "proxy:1"))
	return e
}

func editing(addon string, edits ...string) string {
	return addon + ": {namespace: $N, edits: [" + strings.Join(edits, ", ") + "]}"
}

func editOfSettings(rest string) string {
	return "{target: {kind: ConfigMap, name: theirs}, " + rest + "}"
}

// otherAddon keeps a config valid once its edits have left.
const otherAddon = "other: {namespace: $N, objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}]}"

func agreed(o *deploy.Options)       { o.Yes = true }
func withoutPrune(o *deploy.Options) { o.NoPrune = true }

// journals prints the journals that the config has in a namespace.
func (e env) journals(namespace string) []string {
	e.T.Helper()
	secrets, err := e.Typed.CoreV1().Secrets(e.Expand(namespace)).List(e.T.Context(), metav1.ListOptions{FieldSelector: "type=bootstrap/journal"})
	ct.Must(e.T, err)
	var texts []string
	for _, secret := range secrets.Items {
		if strings.HasPrefix(secret.Name, "bootstrap."+e.Name+".") {
			texts = append(texts, string(secret.Data["journal"]))
		}
	}
	return texts
}

// expectReplicaSets counts those in the namespace $N. Each rollout adds one.
func (e env) expectReplicaSets(want int) {
	e.T.Helper()
	sets, err := e.Typed.AppsV1().ReplicaSets(e.Name).List(e.T.Context(), metav1.ListOptions{})
	if ct.Must(e.T, err); len(sets.Items) != want {
		e.T.Fatalf("there are %d ReplicaSets, want %d", len(sets.Items), want)
	}
}

func TestAnEditIsPlannedMadeRepairedAndWithdrawn(t *testing.T) {
	e := newEnvWithTheirs(t)
	before := e.Get(theirSettings)
	const restart = "restart: [{kind: Deployment, name: proxy}]"
	e.WriteConfig(otherAddon, editing("net", editOfSettings("in: config, patch: {ipvs: {strictARP: true}}, "+restart), editOfSettings("patch: {data: {a: two, c: new}}, "+restart)))

	e.plan().expectSuccess("data.config.ipvs.strictARP", "restarted for the change to ConfigMap $N/theirs")
	e.ExpectWrites("", 0)
	e.up().expectSuccess("configured ConfigMap $N/theirs", "configured Deployment $N/proxy")
	e.ExpectField(theirSettings, "# The proxy\nipvs:\n  strictARP: true\n  excludeCIDRs: null\nmode: ipvs\n", "data", "config")
	e.ExpectField(theirSettings, "<nil>", "metadata", "annotations")
	e.expectReplicaSets(2)
	e.expectSettled()

	e.Patch("kubectl-edit", theirSettings, "{data: {a: meddled}}")
	if status := e.status().Addons[0]; status.Health != event.Healthy || len(status.Drift) != 1 {
		t.Errorf("the status is %+v, want it healthy with one drift", status)
	}
	e.up()
	e.ExpectField(theirSettings, "two", "data", "a")
	e.expectReplicaSets(3)

	e.WriteConfig(otherAddon)
	e.up().expectSuccess("to remove a whole addon, pass -y")
	e.up(agreed, withoutPrune)
	e.ExpectField(theirSettings, "two", "data", "a")
	e.plan().expectSuccess("its edit is withdrawn")
	e.up(agreed).expectSuccess("its edit is withdrawn")
	after := e.Get(theirSettings)
	if !reflect.DeepEqual(after.Object["data"], before.Object["data"]) || len(after.GetManagedFields()) != 1 || len(e.journals("kube-system")) > 0 {
		t.Errorf("the withdrawal left %v, and the journals %v", after.Object, e.journals("kube-system"))
	}
	e.expectReplicaSets(4)
	e.expectSettled()
}

func TestWithdrawalRespectsWhatWasWrittenSince(t *testing.T) {
	e := newEnvWithTheirs(t)
	e.WriteConfig(editing("net", editOfSettings("patch: {data: {a: ours, b: ours}}")))
	e.up()
	e.Patch("kubeadm", theirSettings, "{data: {a: upgraded}}")
	e.up()
	e.ExpectField(theirSettings, "ours", "data", "a")
	e.Patch("kubectl-edit", theirSettings, "{data: {b: chosen}}")
	e.down().expectSuccess("not put back, as someone has changed it since it was edited: data.b")
	e.ExpectField(theirSettings, "upgraded", "data", "a")
	e.ExpectField(theirSettings, "chosen", "data", "b")
}

func TestAnEditAwaitsItsTargetAndNeverCreatesOrDeletesIt(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(editing("net", editOfSettings("patch: {data: {a: ours}}")))
	e.plan().expectSuccess("edited once it exists")
	up := e.startUp().says("waiting for ConfigMap $N/theirs, to edit it")
	e.Create(ct.ConfigMap("theirs", "a: one"))
	up.expectSuccess()
	e.ExpectField(theirSettings, "ours", "data", "a")

	// The earlier values of an object say nothing about the one that has replaced it.
	e.Delete(theirSettings)
	e.Create(ct.ConfigMap("theirs", "a: ours"))
	e.down()
	e.ExpectField(theirSettings, "ours", "data", "a")
	if left := e.journals("kube-system"); len(left) > 0 {
		t.Errorf("journals are left: %v", left)
	}
}

func TestASelectorCoversWhatExistsAndWhatTheRunCreates(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("one, labels: {role: x}", ""), ct.ConfigMap("two, labels: {role: x}", ""), ct.ConfigMap("neither", ""))
	// The edit makes its own selector false, and must not be withdrawn for that.
	e.WriteConfig(e.Addon("app", "", ct.ConfigMap("own, labels: {role: x}", "")),
		editing("marks", `{target: {kind: ConfigMap, namespace: $N, labelSelector: "role=x,!marked"}, patch: {metadata: {labels: {marked: "yes"}}}}`,
			`{target: {kind: Servise, labelSelector: a=b}, patch: {metadata: {labels: {a: c}}}}`))
	e.plan().expectSuccess("edited once it is written")
	e.up().expectSuccess(`the cluster does not serve the kind Servise`)
	expectMarks := func(marks map[string]string) {
		for name, want := range marks {
			e.ExpectField(ct.InNamespace(ct.ConfigMaps, name), want, "metadata", "labels", "marked")
		}
	}
	expectMarks(map[string]string{"one": "yes", "two": "yes", "own": "yes", "neither": "<nil>"})
	e.up().expectNot("configured")
	e.expectEmptyPlan()

	e.Patch("kubectl-label", ct.InNamespace(ct.ConfigMaps, "two"), "{metadata: {labels: {role: null}}}")
	e.up()
	expectMarks(map[string]string{"one": "yes", "two": "<nil>"})
}

func TestTwoEditsOfOneObjectDoNotUndoEachOther(t *testing.T) {
	e := newEnvWithTheirs(t)
	first := editing("first", editOfSettings("patch: {data: {a: both}}"), editOfSettings("in: config, patch: {ipvs: {strictARP: true}}"))
	second := editing("second", editOfSettings("patch: {data: {a: both}}"), editOfSettings("in: config, patch: {ipvs: {scheduler: rr}}"))
	e.WriteConfig(first, second)
	e.up()
	e.expectSettled()
	e.WriteConfig(second)
	e.up(agreed)
	e.ExpectField(theirSettings, "both", "data", "a")
	e.ExpectField(theirSettings, "# The proxy\nipvs:\n  strictARP: false\n  excludeCIDRs: null\n  scheduler: rr\nmode: ipvs\n", "data", "config")

	// A renamed addon takes the earlier values along, with no write and no yes.
	writes := len(e.Writes(""))
	e.WriteConfig(strings.Replace(second, "second", "renamed", 1))
	e.expectEmptyPlan()
	e.up().expectNot("left in place")
	e.ExpectWrites("", writes)

	// Another config shares a value, and may not contradict one.
	other := func(value string) {
		e.WriteFile("cluster.yml", "name: $N-other\naddons:\n  "+editing("net", editOfSettings("patch: {data: {a: "+value+"}}")))
	}
	other("different")
	e.startUp().expectFailure("net", "this edit and one of addon renamed of the config named $N give data.a different values")
	other("both")
	e.up()
	e.WriteConfig(second)
	e.down()
	e.ExpectField(theirSettings, "both", "data", "a")
	e.ExpectField(theirSettings, proxyConfig, "data", "config")
	other("both")
	e.down()
	e.ExpectField(theirSettings, "one", "data", "a")
}

func TestEditsThatCannotHoldAreRefusedByPlanAndUp(t *testing.T) {
	for name, c := range map[string]struct{ other, edit, want string }{
		"two addons disagree": {editing("other", editOfSettings("patch: {data: {a: x}}")), editOfSettings("patch: {data: {a: z}}"), "give data.a different values"},
		"the config sets it": {
			"other: {namespace: $N, objects: [" + ct.ConfigMap("theirs", "a: one") + "]}", editOfSettings("patch: {data: {a: z}}"), "changes data.a, which the config sets at",
		},
		"no such field": {otherAddon, editOfSettings("patch: {dat: {a: z}}"), `unknown field "dat"`},
		"no such key":   {otherAddon, editOfSettings("in: conf, patch: {a: z}"), `it has no key "conf"; its keys are: a, b, config`},
		"a number":      {otherAddon, editOfSettings("patch: {data: {a: 1}}"), "number"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnvWithTheirs(t)
			e.WriteConfig(c.other, editing("net", c.edit))
			plan := e.plan()
			if plan.ExpectText(c.want); plan.plan.Succeeds() {
				t.Error("the plan succeeds")
			}
			e.startUp().expectFailure("net", c.want, "cluster.yml:").expectNot("resourceVersion")
			e.ExpectField(theirSettings, "one", "data", "a")
		})
	}
}

func TestASecretsEarlierValueStaysInItsNamespace(t *testing.T) {
	e := newEnv(t)
	secret := ct.InNamespace(ct.Secrets, "theirs")
	const earlier, encoded = "the-earlier-password", "dGhlLWVhcmxpZXItcGFzc3dvcmQ="
	e.Create(ct.Namespace("$N"), ct.Object("v1", "Secret", "theirs", "stringData: {password: "+earlier+", config: 'token: "+earlier+"'}"))
	e.WriteConfig(editing("keys", "{target: {kind: Secret, name: theirs}, patch: {stringData: {password: the-new-password}}}",
		"{target: {kind: Secret, name: theirs}, in: config, patch: {token: the-new-password}}"))
	e.plan().expectSuccess("data.config.token").expectNot(earlier, encoded, "the-new-password")
	e.up()
	e.expectSettled()
	inState, beside := strings.Join(e.journals("kube-system"), ""), strings.Join(e.journals("$N"), "")
	if inState == "" || strings.Contains(inState, "changes") || !strings.Contains(beside, encoded) || strings.Contains(beside, "the-new-password") {
		t.Errorf("the state namespace has %s, and the Secret's %s", inState, beside)
	}
	e.down()
	e.ExpectField(secret, encoded, "data", "password")
	if left := append(e.journals("kube-system"), e.journals("$N")...); len(left) > 0 {
		t.Errorf("journals are left: %v", left)
	}
}

func TestWithdrawalTakesTheServersDefaultsAlong(t *testing.T) {
	e := newEnvWithTheirs(t)
	before := e.Get(theirProxy).Object["spec"]
	e.WriteConfig(editing("net", `{target: {kind: Deployment, name: proxy}, patch: {spec: {template: {spec: {containers: [
      {name: main, livenessProbe: {httpGet: {port: 80}}, ports: [{containerPort: 80}], resources: {limits: {cpu: 1000m}}}, {name: sidecar, image: side:1}]}}}}}`))
	e.up().expectNot("warning")
	e.expectReplicaSets(2)
	requests := len(e.Proxy.Requests())
	e.expectSettled()
	for _, r := range e.Proxy.Requests()[requests:] {
		if r.Verb == "patch" && r.Resource != "leases" {
			t.Errorf("a settled run sent %+v", r)
		}
	}
	e.down()
	if after := e.Get(theirProxy).Object["spec"]; !reflect.DeepEqual(after, before) {
		t.Errorf("got  %v\nwant %v", after, before)
	}
}

func TestAnEditIsNotDoneUntilItsRolloutIs(t *testing.T) {
	e := newEnvWithTheirs(t)
	release := e.Cluster.HoldImage(e.Name)
	defer release()
	e.WriteConfig(editing("net", "{target: {kind: Deployment, name: proxy}, patch: [{op: replace, path: /spec/template/spec/containers/0/image, value: $N}]}"))
	e.up(noWait)
	if status := e.status().Addons[0]; status.Health != event.Unhealthy {
		t.Errorf("the status is %+v", status)
	}
	rerun := e.startUp().says("waiting for Deployment $N/proxy to be ready")
	release()
	rerun.expectSuccess()
}

func TestAValueThatTwoAddonsLetGoOfAtOnceComesBack(t *testing.T) {
	e := newEnvWithTheirs(t)
	edits := func(own string) string {
		return editOfSettings("patch: {data: {a: both, " + own + ": set}}, restart: [{kind: Deployment, name: proxy}]")
	}
	e.WriteConfig(editing("first", edits("first")), editing("second", edits("second")))
	e.up(noWait)
	// Each addon's journal is confirmed only after its restart.
	release := e.HoldWrites("deployments")
	down := e.start("down", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.summary, err = d.Down(ctx, p)
		return err
	})
	e.Eventually("both withdrawals", func() bool { return len(e.Get(theirSettings).Object["data"].(map[string]any)) == 3 })
	release()
	down.expectSuccess()
	e.ExpectField(theirSettings, "one", "data", "a")
}

func TestASelectorGoesByTheConfigAndNotByAnEditThatIsLeaving(t *testing.T) {
	e := newEnvWithTheirs(t)
	e.Patch("kubeadm", theirSettings, "{metadata: {labels: {kept: x}}}")
	e.WriteConfig(editing("old", editOfSettings("patch: {metadata: {labels: {kept: null, added: x}}}")))
	e.up()
	selecting := func(label string) string {
		return "{target: {kind: ConfigMap, namespace: $N, labelSelector: " + label + "}, patch: {data: {" + label + ": seen}}}"
	}
	e.WriteConfig(editing("new", selecting("kept"), selecting("added")))
	e.up(agreed)
	e.ExpectField(theirSettings, "seen", "data", "kept")
	e.ExpectField(theirSettings, "<nil>", "data", "added")
	e.expectEmptyPlan()
}
