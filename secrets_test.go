package bootstrap_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"example.com/bootstrap"
	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/report"
)

// Every secret value in this file has this word in it, and nothing else has.
const secretWord = "hunter"

func secretWith(name, value string) string {
	return ct.Object("v1", "Secret", name, "stringData: {value: '"+value+"'}")
}

// reported collects all that the calls on its clusters report, as text and as JSON.
type reported struct {
	*ct.Env
	all ct.Transcript
}

// on binds the files to the test's cluster. addons are the entries of cluster.yml.
func (r *reported) on(addons string, files ...string) *bootstrap.Cluster {
	r.T.Helper()
	files = append(files, "cluster.yml", "{name: $N, addons: {"+addons+"}}", "chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	project, err := bootstrap.LoadFS(r.T.Context(), filesOf(r.Env, files...), "cluster.yml", bootstrap.WithLazySources(),
		bootstrap.WithDebug(), bootstrap.WithProgress(&r.all), bootstrap.WithEvents(func(e bootstrap.Event) { _ = r.keep(e, nil) }))
	must(r.T, err)
	cluster, err := project.On(r.Config)
	must(r.T, err)
	return cluster
}

// withObjects is on for one addon with these manifests.
func (r *reported) withObjects(keys string, documents ...string) *bootstrap.Cluster {
	r.T.Helper()
	return r.on("app: {namespace: $N, manifests: [app.yml], "+keys+"}", "app.yml", strings.Join(documents, "\n---\n"))
}

// keep adds a call's result and error, and returns the error.
func (r *reported) keep(result any, err error) error {
	must(r.T, json.NewEncoder(&r.all).Encode(result))
	if plan, ok := result.(*bootstrap.Plan); ok && plan != nil {
		report.New(&r.all, &r.all, report.Options{}).Plan(plan)
	}
	if wrapper, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // The outermost error is meant.
		fmt.Fprintf(&r.all, "%+v %+v\n", err, wrapper.Unwrap())
	}
	return err
}

// expect checks that the texts were reported, and no secret value.
func (r *reported) expect(texts ...string) {
	r.T.Helper()
	all := r.all.String()
	if strings.Contains(all, secretWord) || strings.Contains(all, base64.StdEncoding.EncodeToString([]byte(secretWord))) {
		r.T.Fatalf("a secret value was reported:\n%s", all)
	}
	for _, text := range texts {
		if !strings.Contains(all, r.Expand(text)) {
			r.T.Fatalf("%q was not reported:\n%s", text, all)
		}
	}
}

func TestADiffHidesTheOldAndNewValuesOfSecrets(t *testing.T) {
	// The old value has no successor in its field, so only the live Secret can tell that it is secret.
	before, after := ct.ConfigMap("copy", `old: "a hunter-old b", file: "level: 1\nlogin: hunter-old\n"`), ct.ConfigMap("copy", `file: "level: 2\nlogin: gone\n"`)
	for name, c := range map[string]struct{ keys, secret string }{
		"rotated":     {"", secretWith("keys", "hunter-new")},
		"pruned":      {"", ct.ConfigMap("other", "")},
		"create_only": {"create_only: [{kind: Secret}]", secretWith("keys", "hunter-new")},
	} {
		t.Run(name, func(t *testing.T) {
			r := &reported{Env: ct.New(t)}
			up(r.Env, r.withObjects(c.keys, secretWith("keys", "hunter-old"), before))
			cluster := r.withObjects(c.keys, c.secret, after)
			must(t, r.keep(cluster.Plan(t.Context())))
			must(t, r.keep(cluster.Up(t.Context())))
			r.expect(`- data.old: "a (hidden) b"`, "- login: (hidden)", "+ level: 2", `"from":"a (hidden) b"`)
		})
	}
}

func TestDriftHidesASecretsValueBeforeItIsShortened(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	long := strings.Repeat("x ", 145) + "hunter-one"
	cluster := r.withObjects("", secretWith("keys", "hunter-one"), ct.ConfigMap("copy", `long: "`+long+`", file: "a: 1\nlogin: hunter-one"`))
	up(r.Env, cluster)
	r.Patch("kubectl-edit", configMap("copy"), `data: {long: short, file: "a: 1\nlogin: hunter-two"}`)
	must(t, r.keep(cluster.Plan(t.Context())))
	must(t, r.keep(cluster.Status(t.Context())))
	r.expect("x x (hidden)", "? login: (hidden)", `"drift":[{`)
}

func TestWhatAChartLooksUpIsHidden(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	r.Create(ct.Namespace("$N"), secretWith("foreign", "hunter-foreign"))
	const find = `{{ $found := (lookup "v1" "Secret" .Release.Namespace "foreign").data.value }}`
	const addon = "app: {namespace: $N, chart: {path: chart}}"
	must(t, r.keep(r.on(addon, "chart/templates/a.yaml", ct.ConfigMap("a", ""), "chart/templates/NOTES.txt", find+"Log in with {{ b64dec $found }}.").Up(t.Context())))
	err := r.keep(r.on(addon, "chart/templates/a.yaml", find+`{{ fail (print $found " is weak") }}`).Plan(t.Context()))
	expectError[*bootstrap.InputError](t, err, "(hidden) is weak")
	r.expect("Log in with (hidden).")
}

func TestAWebhooksWarningsAndDenialsAreHidden(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	r.Cluster.ServeService(r.Name, "hook", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		var objects [2]struct{ Data map[string][]byte }
		_ = json.NewDecoder(request.Body).Decode(&review)
		_ = json.Unmarshal(review.Request.OldObject.Raw, &objects[0])
		_ = json.Unmarshal(review.Request.Object.Raw, &objects[1])
		old, given := objects[0].Data["value"], objects[1].Data["value"]
		escaped, _ := json.Marshal(string(given))
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: old == nil, Warnings: []string{fmt.Sprintf("weak: %s", escaped)}}
		_ = json.Unmarshal(fmt.Appendf(nil, `{"status": {"message": %q}}`, fmt.Sprintf("%q may not become %q", old, given)), review.Response)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	webhook := strings.Replace(ct.Webhook("$N", "", "secrets", r.CABundle()), "CREATE", "CREATE, DELETE", 1)
	with := func(value string) *bootstrap.Cluster {
		return r.on("app: {namespace: $N, manifests: [app.yml]}, hook: {namespace: $N, manifests: [hook.yml]}",
			"app.yml", secretWith("keys", value), "hook.yml", strings.Join(append([]string{webhook}, ct.WebhookBackend...), "\n---\n"))
	}
	must(t, r.keep(with(`hunter"<1>`).Up(t.Context())))
	r.expect(`warning: weak: "(hidden)"`)

	const denial = `"(hidden)" may not become "(hidden)"`
	must(t, r.keep(with(`hunter"<2>`).Plan(t.Context())))
	expectError[*bootstrap.RunError](t, r.keep(with(`hunter"<2>`).Up(t.Context())), denial)
	err := bootstrap.Apply(t.Context(), r.Config, bootstrap.Manifests{YAML: []byte(secretWith("keys", `hunter"<3>`))}, bootstrap.WithNamespace(r.Name), bootstrap.WithProgress(&r.all))
	expectError[*bootstrap.RunError](t, r.keep(nil, err), denial)
	expectError[*bootstrap.RunError](t, r.keep(with(`hunter"<2>`).Down(t.Context(), bootstrap.WithOnly("app"))), `"(hidden)" may not become ""`)
	r.expect("Secret $N/keys")
}

func TestAContainersLogIsHidden(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	// The simulated container's log has this word. The live Secret holds it, and the config does not.
	const logged = "database_url"
	const keys = "create_only: [{kind: Secret}]"
	up(r.Env, r.withObjects(keys, secretWith("keys", logged)))
	err := r.keep(r.withObjects(keys, secretWith("keys", "hunter-new"), ct.Job("crash", testcluster.ImageFailing, "")).Up(t.Context()))
	if log := expectError[*bootstrap.RunError](t, err, "crash")[0].Log; strings.Contains(r.all.String(), logged) {
		t.Errorf("the value was reported, and the log is %q", log)
	}
	r.expect("the setting (hidden) is missing")
}

func TestOneRunsSecretsDoNotStayWithTheProject(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	r.Create(ct.Namespace("$N"), secretWith("foreign", "plain-later"))
	cluster := r.on("app: {namespace: $N, chart: {path: chart}}",
		"chart/templates/a.yaml", `{{ $_ := lookup "v1" "Secret" .Release.Namespace "foreign" }}`+ct.ConfigMap("a", ""), "chart/templates/NOTES.txt", "plain-later")
	first := up(r.Env, cluster).Addons[0].Message
	r.Delete(ct.InNamespace(ct.Secrets, "foreign"))
	if second := up(r.Env, cluster).Addons[0].Message; first != "(hidden)" || second != "plain-later" {
		t.Errorf("the notes were %q, and then %q", first, second)
	}
}

func TestTheChosenAddonRunsThoughAnotherCannotBeRead(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	files := filesOf(r.Env, "cluster.yml", config("a")+`  b: {manifests: ["${BOOTSTRAP_TEST_UNSET}"]}`+"\n  c: {manifests: [missing.yml]}")
	project, err := bootstrap.LoadFS(t.Context(), files, "cluster.yml", bootstrap.WithOnly("a"), bootstrap.WithProgress(&r.all))
	must(t, err)
	cluster, err := project.On(r.Config)
	must(t, err)
	expectStates(t, up(r.Env, cluster), "a ready")
	r.Get(configMap("a"))
	must(t, errors.Join(r.keep(cluster.Plan(t.Context())), r.keep(cluster.Status(t.Context()))))
	r.expect("going on without addon b", "going on without addon c")

	_, err = cluster.Up(t.Context(), bootstrap.WithOnly("a", "b"))
	expectError[*bootstrap.InputError](t, err, "BOOTSTRAP_TEST_UNSET is not set")
	must(t, r.keep(cluster.Down(t.Context())))
	r.ExpectGone(configMap("a"))
}

func TestDeleteHooksDoNotRunWithoutTheirVariable(t *testing.T) {
	r := &reported{Env: ct.New(t)}
	with := func(keys string) *bootstrap.Cluster {
		return r.on("app: {namespace: $N, "+keys+"}", "chart/templates/a.yaml", ct.ConfigMap("a", ""),
			"chart/templates/hook.yaml", ct.ConfigMap("farewell, annotations: {helm.sh/hook: pre-delete}", `to: "{{ .Values.to }}"`))
	}
	up(r.Env, with("chart: {path: chart}, values: {to: all}"))
	for _, keys := range []string{`chart: {path: chart}, values: {to: "${BOOTSTRAP_TEST_UNSET}"}`, `chart: "${BOOTSTRAP_TEST_UNSET}"`} {
		_, err := with("enabled: false, "+keys).Up(t.Context(), bootstrap.WithYes())
		expectError[*bootstrap.RunError](t, err, "delete hooks: cluster.yml:1: the variable BOOTSTRAP_TEST_UNSET is not set")
		r.Get(configMap("a"))
		r.ExpectGone(configMap("farewell"))
	}
}
