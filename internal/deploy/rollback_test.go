package deploy_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/project"
)

func rollBackOnFailure(o *deploy.Options) { o.RollbackOnFailure = true }

func (e env) startRollback(addon string, to int, options ...option) *run {
	e.T.Helper()
	return e.start("rollback", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.summary, err = d.Rollback(ctx, p, addon, to)
		return err
	}, options...)
}

// rollback runs Rollback, which must succeed.
func (e env) rollback(addon string, to int) *run {
	e.T.Helper()
	return e.startRollback(addon, to).expectSuccess()
}

func (e env) planRollback(addon string, to int) *run {
	e.T.Helper()
	return e.start("rollback --plan", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.plan, err = d.PlanRollback(ctx, p, addon, to)
		return err
	}).expectSuccess()
}

// expectRefusal checks that a command gave an error with each text, and whether that is one of the input.
func (r *run) expectRefusal(isInput bool, texts ...string) {
	r.Env.T.Helper()
	r.Wait()
	if _, got := errors.AsType[*failure.InputError](r.err); r.err == nil || got != isInput {
		r.Env.T.Fatalf("%s gave the error %v, want one for which input is %t:\n%s", r.Name, r.err, isInput, r.Output())
	}
	r.ExpectText(texts...)
}

func (e env) revisions(addon string) []event.Revision {
	e.T.Helper()
	var history *event.History
	e.start("history", func(ctx context.Context, d *deploy.Run, p *project.Project, _ *run) (err error) {
		history, err = d.History(ctx, p)
		return err
	}, only(addon)).expectResult()
	return history.Addons[0].Revisions
}

// expectHistory takes each revision as its number and state, with "<N" for a rollback to N and "!" for a problem.
func (e env) expectHistory(addon string, want ...string) {
	e.T.Helper()
	var got []string
	for _, r := range e.revisions(addon) {
		text := fmt.Sprint(r.Revision, " ", r.State)
		if r.RollbackTo != 0 {
			text += fmt.Sprint(" <", r.RollbackTo)
		}
		if r.Problem != "" {
			text += " !"
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		e.T.Fatalf("the history of %s is %q, want %q", addon, got, want)
	}
}

// upAt installs the addon app with one ConfigMap, whose key v has that value.
func (e env) upAt(value string, more ...string) *run {
	e.T.Helper()
	e.WriteStack(append(more, ct.ConfigMap("settings", "v: "+value))...)
	return e.up()
}

func TestRollbackUndoesChangesAdditionsRemovalsAndEdits(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("theirs, namespace: $N", "mode: own, size: own"))
	theirs, added, dropped := ct.InNamespace(ct.ConfigMaps, "theirs"), ct.InNamespace(ct.ConfigMaps, "added"), ct.InNamespace(ct.Secrets, "dropped")
	edit := func(data string) string {
		return "edits: [{target: {kind: ConfigMap, name: theirs}, patch: {data: {" + data + "}}}]"
	}
	e.WriteConfig(e.Addon("app", edit("mode: first"), ct.ConfigMap("settings", "v: one"), secretWithPassword("dropped", "first-password")))
	e.up()
	e.WriteConfig(e.Addon("app", edit("mode: second, size: second"), ct.ConfigMap("settings", "v: two, w: new"), ct.ConfigMap("added", "")))
	e.up()
	e.expectSettled()

	before := len(e.Writes(""))
	if planned := e.planRollback("app", 0).expectSuccess("settings", "added", "dropped", "theirs"); planned.plan.Addons[0].RollbackTo != 1 {
		t.Errorf("the plan is not for revision 1:\n%s", planned.Output())
	}
	e.ExpectWrites("", before)

	e.rollback("app", 0)
	e.ExpectField(settingsMap, "map[v:one]", "data")
	e.ExpectField(theirs, "map[mode:first size:own]", "data")
	e.ExpectField(dropped, base64.StdEncoding.EncodeToString([]byte("first-password")), "data", "password")
	e.ExpectGone(added)
	e.expectHistory("app", "1 ready", "2 ready", "3 ready <1")
	if made := e.revisions("app")[2]; made.User == "" || made.Time.IsZero() || made.Counts[event.Deleted] != 1 || made.Counts[event.Created] != 1 {
		t.Errorf("the rollback's revision is %+v", made)
	}
	if status := e.status().Addons[0]; status.Pending == 0 || len(status.Drift) > 0 || !strings.Contains(fmt.Sprint(status.Notes), "behind the config") {
		t.Errorf("status doesn't show that the cluster is behind the file: %+v", status)
	}

	e.rollback("app", 1).expectSuccess("is the same as revision 1 already")
	e.up()
	e.ExpectField(settingsMap, "two", "data", "v")
	e.ExpectField(theirs, "second", "data", "size")
	e.expectHistory("app", "1 ready", "2 ready", "3 ready <1", "4 ready")
}

func TestRollbackLeavesWhatHoldsDataAndSaysSo(t *testing.T) {
	e := newEnv(t)
	stack := func(version, fields, keys string) {
		labelled := ", labels: {v: " + version + "}"
		e.WriteConfig(e.Addon("app", keys, ct.ConfigMap("settings", "v: "+version), ct.Claim("data"+labelled, ""), secretWithPassword("seed", "password-"+version),
			ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true, fields))))
		e.up(noWait)
	}
	stack("one", ct.SizeField, "")
	stack("two", ct.SizeField+", color: {type: string}", "")
	stack("two", ct.SizeField+", color: {type: string}", "create_only: [{kind: Secret}]")
	crd, claim, secret := ct.InCluster(ct.CRDs, "widgets.$N.test"), ct.InNamespace(ct.Claims, "data"), ct.InNamespace(ct.Secrets, "seed")
	check, generation := e.watchUnchanged(secret), e.Get(crd).GetGeneration()

	notes := []string{"a CRD is never rolled back", "a PersistentVolumeClaim is never rolled back", "`create_only`, and so never rolled back"}
	e.planRollback("app", 1).expectSuccess(notes...)
	e.startRollback("app", 1, noWait).expectSuccess(notes...)
	e.ExpectField(settingsMap, "one", "data", "v")
	e.ExpectField(claim, "two", "metadata", "labels", "v")
	if check(); e.Get(crd).GetGeneration() != generation {
		t.Error("the CRD was rolled back")
	}
	e.down()
	e.Get(secret)
}

func TestRollbackLeavesAnObjectThatHasMovedToAnotherAddon(t *testing.T) {
	e := newEnv(t)
	e.upAt("one", ct.ConfigMap("moved", "v: one"), ct.ConfigMap("both", "v: one"))
	both := ct.ConfigMap("both", "v: two")
	e.WriteConfig(e.Addon("app", "", ct.ConfigMap("settings", "v: two"), both), e.Addon("other", "", ct.ConfigMap("moved", "v: two"), both))
	e.up()
	e.rollback("app", 0).expectSuccess("moved: addon other has it", "both: addon other has it")
	e.ExpectField(settingsMap, "one", "data", "v")
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "moved"), "two", "data", "v")
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "both"), "two", "data", "v")

	// The other addon's own way back doesn't delete what the first one's revision has.
	e.WriteConfig(e.Addon("app", "", ct.ConfigMap("settings", "v: one"), ct.ConfigMap("wanders", "v: one")), e.Addon("other", "", anchorObject))
	e.up(agreeToRemovals)
	e.WriteConfig(e.Addon("app", "", ct.ConfigMap("settings", "v: one")), e.Addon("other", "", anchorObject, ct.ConfigMap("wanders", "v: two")))
	e.up()
	e.rollback("app", 0)
	e.rollback("other", 0)
	wanders := ct.InNamespace(ct.ConfigMaps, "wanders")
	e.Get(wanders)
	e.rollback("app", 4)
	e.ExpectField(wanders, "one", "data", "v")
}

func TestRollbackDoesNotOverruleAnotherAddonsEdit(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("settings", "v: theirs"))
	editor := func(name, value string) string {
		return name + ": {namespace: $N, edits: [{target: {kind: ConfigMap, name: settings}, patch: {data: {v: " + value + "}}}]}"
	}
	for _, value := range []string{"one", "two"} {
		e.WriteConfig(editor("app", value), editor("other", value))
		e.up()
	}
	e.startRollback("app", 0).expectFailure("app", "one of addon other", "different values")

	// Without a revision, as after an install by an earlier release, its journal tells.
	e.Delete(ct.Ref{Resource: ct.Secrets, Namespace: "kube-system", Name: "bootstrap.$N.other.history"})
	e.startRollback("app", 1).expectFailure("app", "one of addon other", "different values")
	e.ExpectField(settingsMap, "two", "data", "v")
}

func TestRollbackRecreatesWhatTheUpgradeHadTo(t *testing.T) {
	e := newEnv(t)
	frozen := func(value string) string {
		return ct.Object("v1", "ConfigMap", "settings", "immutable: true, data: {v: "+value+"}")
	}
	e.WriteStack(frozen("one"))
	e.up()
	e.WriteConfig(e.Addon("app", "recreate: [{kind: ConfigMap}]", frozen("two")))
	e.up()
	e.dropParts(".rev-2-") // A killed run stores none.
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "one", "data", "v")
}

func TestRollbackRunsItsOwnHooksAndKeepsALookedUpPassword(t *testing.T) {
	e := newEnv(t)
	hook := func(phase string) string {
		return ct.ConfigMap(phase+", annotations: {helm.sh/hook: "+phase+"}", "v: '{{ .Values.v }}'")
	}
	e.writeRemovalChart(ct.ConfigMap("settings", "v: '{{ .Values.v }}'"), hook("pre-rollback"), hook("post-rollback"), hook("pre-upgrade"),
		`{{ $old := (lookup "v1" "Secret" .Release.Namespace "db").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ $old.password | default (randAlpha 16 | b64enc) }}
  user: {{ .Values.v | b64enc }}
{{- if eq .Values.v "two" }}
  seal: {{ $old.seal | default (randAlpha 16 | b64enc) }}
{{- end }}`)
	for _, version := range []string{"one", "two"} {
		e.WriteConfig(removalChartAddon("app", "values: {v: "+version+"}"))
		e.up()
	}
	db, encode := ct.InNamespace(ct.Secrets, "db"), func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "pre-rollback"))
	seal := manifest.Text(e.Get(db).Object, "data", "seal")
	e.Patch("kubectl-edit", db, "data: {password: "+encode("rotated-by-hand")+"}")

	e.planRollback("app", 0).expectSuccess("a pre-rollback hook", "a post-rollback hook", "through `lookup`, so they are not rolled back: password, seal").expectNot("pre-upgrade")
	e.rollback("app", 0)
	for name, want := range map[string]string{"settings": "one", "pre-rollback": "one", "post-rollback": "one", "pre-upgrade": "two"} {
		e.ExpectField(ct.InNamespace(ct.ConfigMaps, name), want, "data", "v")
	}
	e.ExpectField(db, encode("rotated-by-hand"), "data", "password")
	e.ExpectField(db, seal, "data", "seal")
	e.ExpectField(db, encode("one"), "data", "user")
	e.plan().expectSuccess("a pre-upgrade hook")
}

func TestRollbackOnFailureUndoesOnlyFailedUpgrades(t *testing.T) {
	e := newEnv(t)
	web := ct.InNamespace(ct.Deployments, "web")
	e.WriteConfig(e.Addon("app", "", ct.Deployment("web", "web:1")), e.Addon("fine", "", ct.ConfigMap("settings", "v: one")))
	e.up()
	failing := ct.Job("migrate", testcluster.ImageFailing, "")
	e.WriteConfig(e.Addon("app", "", ct.Deployment("web", "web:2"), failing), e.Addon("fine", "", ct.ConfigMap("settings", "v: two")),
		e.Addon("new", "", ct.Job("first", testcluster.ImageFailing, "")))

	r := e.startUp(rollBackOnFailure).expectFailure("app", "migrate")
	r.ExpectText("new: warning: it has no good revision to go back to")
	if back := event.OutcomeOf(r.summary, "app", "").Rollback; back == nil || back.State != event.Ready || back.RollbackTo != 1 || back.Revision != 3 {
		t.Fatalf("the rollback ended as %+v:\n%s", back, r.Output())
	}
	if image := manifest.Text(manifest.Maps(e.Get(web).Object, "spec", "template", "spec", "containers")[0], "image"); image != "web:1" {
		t.Errorf("the image is %s", image)
	}
	e.ExpectGone(ct.InNamespace(ct.Jobs, "migrate"))
	e.Get(ct.InNamespace(ct.Jobs, "first"))
	e.ExpectField(settingsMap, "two", "data", "v")
	e.expectHistory("app", "1 ready", "2 failed", "3 ready <1")
	e.expectHistory("fine", "1 ready", "2 ready")
	e.expectHistory("new", "1 failed")
}

func TestRollbackOnFailureGetsItsOwnTime(t *testing.T) {
	e := newEnv(t)
	e.upAt("one")
	e.WriteConfig(e.Addon("app", "wait_for: [configmap/never]", ct.ConfigMap("settings", "v: two")))
	e.startUp(rollBackOnFailure, func(o *deploy.Options) { o.Limit = 20 * time.Second }).expectFailure("app", "configmap/never")
	e.ExpectField(settingsMap, "one", "data", "v")
	e.expectHistory("app", "1 ready", "2 failed", "3 ready <1")
}

func TestStatusAndDownWorkFromTheRevisions(t *testing.T) {
	e := newEnv(t)
	e.writeRemovalChart(ct.ConfigMap("settings", "v: one"), ct.Job("farewell, annotations: {helm.sh/hook: pre-delete}", "farewell", ""))
	e.WriteConfig(removalChartAddon("app", ""), e.Addon("bare", "", ct.ConfigMap("bare", "")))
	e.up()
	e.Delete(ct.Ref{Resource: ct.Secrets, Namespace: "kube-system", Name: "bootstrap.$N.bare.history"})
	e.Patch("kubectl-edit", settingsMap, "data: {v: edited}")
	e.Delete(ct.InNamespace(ct.ConfigMaps, "bare"))

	addons := e.start("status", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.status, err = d.Status(ctx, p.WithoutFile())
		return err
	}).expectResult().status.Addons
	if app, bare := addons[0], addons[1]; app.Health != event.Healthy || len(app.Drift) != 1 || app.Pending != 0 || bare.Health != event.Unhealthy {
		t.Errorf("want drift in app and a problem in bare, got %+v and %+v", app, bare)
	}
	e.start("up", func(ctx context.Context, d *deploy.Run, p *project.Project, _ *run) error {
		_, err := d.Up(ctx, p.WithoutFile())
		return err
	}, agreeToRemovals).expectRefusal(true, "no cluster.yml")

	e.start("down", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.summary, err = d.Down(ctx, p.WithoutFile())
		return err
	}).expectSuccess("farewell")
	e.ExpectGone(settingsMap)
	if len(e.Writes("jobs")) == 0 {
		t.Error("the delete hook did not run")
	}
}

func TestRollbackLeavesAFieldThatIsIgnoredNow(t *testing.T) {
	e := newEnv(t)
	e.upAt("one", ct.ConfigMap("tuned", "size: small"))
	e.upAt("two", ct.ConfigMap("tuned", "size: small"))
	tuned := ct.InNamespace(ct.ConfigMaps, "tuned")
	e.Patch("kubectl-edit", tuned, "data: {size: large}")
	e.WriteConfig(e.Addon("app", "ignore: [{target: {name: tuned}, paths: [data.size]}]", ct.ConfigMap("tuned", "size: small"), ct.ConfigMap("settings", "v: two")))
	e.up()
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "one", "data", "v")
	e.ExpectField(tuned, "large", "data", "size")
}

func TestRollbackToAVersionThatTheCRDNoLongerServesIsRefusedWhole(t *testing.T) {
	e := newEnv(t)
	e.upAt("one", ct.WidgetCRD, ct.Widget("one", "size: 1"))
	retired := strings.Replace(ct.CRDVersion("v1", false, ct.SizeField), "served: true", "served: false", 1)
	e.upAt("two", ct.CRD("Widget", "widgets", "Namespaced", retired, ct.CRDVersion("v2", true, ct.SizeField)), ct.Object("$N.test/v2", "Widget", "one", "spec: {size: 2}"))
	e.startRollback("app", 0).expectFailure("app", "no longer serves")
	e.ExpectField(settingsMap, "two", "data", "v")
}

func TestRollbackNamesAnotherAddonsWorkloadThatItDoesNotRestart(t *testing.T) {
	e := newEnv(t)
	reader := strings.Replace(ct.Deployment("reader", "reader"), "name: main", "name: main, envFrom: [{configMapRef: {name: settings}}]", 1)
	for _, value := range []string{"one", "two"} {
		e.WriteConfig(e.Addon("app", "", ct.ConfigMap("settings", "v: "+value)), e.Addon("user", "restart_on_change: true", reader))
		e.up(noWait)
	}
	e.rollback("app", 0).expectSuccess("reader of addon user uses it")
}
