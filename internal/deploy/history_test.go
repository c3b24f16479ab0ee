package deploy_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
)

// parts lists the Secrets of the config's revisions whose names hold a text.
func (e env) parts(text string) []corev1.Secret {
	e.T.Helper()
	list, err := e.Typed.CoreV1().Secrets("").List(e.T.Context(), metav1.ListOptions{LabelSelector: "bootstrap/revision-of=" + e.Name})
	ct.Must(e.T, err)
	return slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool { return !strings.Contains(secret.Name, text) })
}

func (e env) dropParts(text string) {
	for _, part := range e.parts(text) {
		e.Delete(ct.Ref{Resource: ct.Secrets, Namespace: part.Namespace, Name: part.Name})
	}
}

func (e env) expectParts(want int) {
	e.T.Helper()
	if got := e.parts(""); len(got) != want {
		e.T.Fatalf("the revisions have %d Secrets, want %d", len(got), want)
	}
}

// writeConfigWith is WriteConfig with further top-level keys.
func (e env) writeConfigWith(keys string, addons ...string) {
	e.WriteFile("cluster.yml", "name: $N\n"+keys+"\naddons:\n  "+strings.Join(addons, "\n  "))
}

func (e env) secretWrites() (count int) {
	for _, r := range e.Proxy.Requests() {
		if r.IsWrite && r.Resource == "secrets" {
			count++
		}
	}
	return count
}

var appHistory = ct.Ref{Resource: ct.Secrets, Namespace: "kube-system", Name: "bootstrap.$N.app.history"}

func TestHistoryIsBoundedAndGoesWithItsAddon(t *testing.T) {
	e := newEnv(t)
	app := func(version int) string {
		return e.Addon("app", "", secretWithPassword("key", fmt.Sprint("password-", version)))
	}
	for version := range 4 {
		e.writeConfigWith("history: 3", app(version))
		e.up()
	}
	e.expectHistory("app", "2 ready", "3 ready", "4 ready")
	e.expectParts(6) // Each has one in the state namespace, and one beside its Secret.
	e.startRollback("app", 1).expectRefusal(true, "has no revision 1; it has 2, 3, 4")
	e.startRollback("ap", 0).expectRefusal(true, `has not installed addon "ap"`, `"app"`)

	before := e.secretWrites()
	if e.up(); e.secretWrites() != before {
		t.Error("a settled rerun wrote to a Secret")
	}
	e.Delete(ct.InNamespace(ct.Secrets, "key"))
	e.up()
	e.expectHistory("app", "2 ready", "3 ready", "4 ready") // A repair is no new stack.

	e.writeConfigWith("history: 1", app(3))
	e.up()
	e.expectHistory("app", "4 ready")
	e.expectParts(2)
	e.startRollback("app", 0).expectRefusal(false, "has nothing to go back to")

	for _, remove := range []func(){
		func() { e.writeConfigWith("history: 0", app(4)); e.up() },
		func() { e.writeConfigWith("history: 0", e.Addon("other", "", anchorObject)); e.up(agreeToRemovals) },
		func() { e.down() },
	} {
		e.WriteConfig(app(5))
		e.up(agreeToRemovals)
		e.Get(appHistory)
		remove()
		e.ExpectGone(appHistory)
		e.expectParts(0)
	}
}

func TestAnAddonWithNoHistoryGetsItsFirstRevisionWhenItChanges(t *testing.T) {
	e := newEnv(t)
	e.writeConfigWith("history: 0", e.Addon("app", "", ct.ConfigMap("settings", "v: one")))
	e.up()
	e.upAt("one")
	e.expectHistory("app")
	e.startRollback("app", 0).expectRefusal(false, "nothing to go back to", "the next `up` that changes it")
	e.upAt("two")
	e.expectHistory("app", "1 ready")
}

func TestTheFirstUpgradeOfARenamedAddonCanBeRolledBack(t *testing.T) {
	e := newEnv(t)
	e.WriteConfig(e.Addon("former", "", ct.ConfigMap("settings", "v: one")))
	e.up()
	e.upAt("one")
	e.upAt("two")
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "one", "data", "v")
}

func TestWhatAChartRendersOnlyOnInstallMakesNoSecondRevision(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.ConfigMap("switch", ""))
	e.writeRemovalChart(ct.ConfigMap("settings", ""), "{{ if .Release.IsInstall }}"+ct.ConfigMap("first", "")+"{{ end }}",
		`{{ if lookup "v1" "ConfigMap" .Release.Namespace "switch" }}`+ct.ConfigMap("switched", "")+"{{ end }}")
	e.WriteConfig(removalChartAddon("app", ""))
	for range 3 {
		e.up()
		e.expectHistory("app", "1 ready")
	}

	// Nor does a repair that takes two runs.
	e.Delete(settingsMap)
	remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "settings" {
			ct.Refuse(w, http.StatusBadRequest, "not now")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.startUp().expectFailure("app")
	remove()
	e.up()
	e.expectHistory("app", "1 ready")

	// With the same config, the chart can still come to render less, or more, for good.
	e.Delete(ct.InNamespace(ct.ConfigMaps, "switch"))
	e.up()
	e.expectHistory("app", "1 ready", "2 ready")
	e.Create(ct.ConfigMap("switch", ""))
	e.up()
	e.expectHistory("app", "1 ready", "2 ready", "3 ready")
}

func TestFailedTriesShareARevisionAndSpareTheLastGoodOne(t *testing.T) {
	e := newEnv(t)
	try := func(value string, more ...string) *run {
		e.writeConfigWith("history: 2", e.Addon("app", "", append(more, ct.ConfigMap("settings", "v: "+value))...))
		return e.startUp()
	}
	try("one").expectSuccess()
	for _, value := range []string{"two", "two", "three"} {
		try(value, ct.Job("migrate", testcluster.ImageFailing, "")).expectFailure("app")
	}
	e.expectHistory("app", "1 ready", "3 failed")
	e.expectParts(2)
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "one", "data", "v")
}

func TestARevisionUnderNoWaitIsNotGoodOnceItHasFailed(t *testing.T) {
	e := newEnv(t)
	e.upAt("one")
	e.WriteStack(ct.ConfigMap("settings", "v: two"), ct.Job("migrate", testcluster.ImageFailing, ""))
	e.up(noWait)
	e.expectHistory("app", "1 ready", "2 applied")
	e.startUp(rollBackOnFailure).expectFailure("app")
	e.expectHistory("app", "1 ready", "2 failed", "3 ready <1")

	// A rollback to such a revision finds that out too, and the next one passes it over.
	e.up(noWait)
	e.upAt("three")
	e.startRollback("app", 0).expectFailure("app")
	e.expectHistory("app", "1 ready", "2 failed", "3 ready <1", "4 failed", "5 ready", "6 failed <4")
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "three", "data", "v")
}

func TestADamagedRevisionIsRefusedByNameAndStopsNothingElse(t *testing.T) {
	e := newEnv(t)
	for _, value := range []string{"one", "two", "three", "four"} {
		e.upAt(value, secretWithPassword("key", "password-"+value))
	}
	refOf := func(secret corev1.Secret) ct.Ref {
		return ct.Ref{Resource: ct.Secrets, Namespace: secret.Namespace, Name: secret.Name}
	}
	gone, damaged := e.parts(".rev-3-")[0], e.parts(".rev-2-")[1]
	e.Delete(refOf(gone))
	e.Patch("kubectl-edit", refOf(damaged), "data: {stack: AAAA}")

	e.expectHistory("app", "1 ready", "2 ready !", "3 ready !", "4 ready")
	e.startRollback("app", 0).expectRefusal(false, "revision 3", gone.Name+" is gone", "--to")
	e.startRollback("app", 2).expectRefusal(false, "revision 2", damaged.Name+" does not match")
	e.ExpectField(settingsMap, "four", "data", "v")
	e.rollback("app", 1)
	e.ExpectField(settingsMap, "one", "data", "v")

	e.Patch("kubectl-edit", appHistory, "data: {history: AAAA}")
	e.startRollback("app", 0).expectRefusal(false, "app.history is damaged")
	e.upAt("five").expectSuccess("a new one starts")
	e.expectHistory("app", "1 ready")
	e.expectParts(1)

	e.Patch("kubectl-edit", appHistory, "data: {history: "+base64.StdEncoding.EncodeToString([]byte(`{"format": 2}`))+"}")
	check := e.watchUnchanged(appHistory)
	e.upAt("six").expectSuccess("has format 2")
	check()
}

func TestALargeRevisionIsSplit(t *testing.T) {
	e := newEnv(t)
	random := rand.NewChaCha8([32]byte{})
	var large []string
	for i := range 3 {
		noise := make([]byte, 400<<10)
		_, _ = random.Read(noise)
		large = append(large, ct.Object("v1", "ConfigMap", fmt.Sprint("large", i), "binaryData: {noise: "+base64.StdEncoding.EncodeToString(noise)+"}"))
	}
	e.upAt("one", large...)
	e.expectParts(2)
	want := e.Get(ct.InNamespace(ct.ConfigMaps, "large2")).Object["binaryData"]
	e.upAt("two")
	e.rollback("app", 0)
	e.ExpectField(ct.InNamespace(ct.ConfigMaps, "large2"), fmt.Sprint(want), "binaryData")
}

func TestRevisionsGiveWayUnderAQuota(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.Object("v1", "ResourceQuota", "quota, namespace: $N", `spec: {hard: {secrets: "3"}}`))
	awaitUsed := func(count int64) {
		e.Eventually("the quota's count", func() bool {
			live, err := e.Typed.CoreV1().ResourceQuotas(e.Name).Get(t.Context(), "quota", metav1.GetOptions{})
			used, isCounted := live.Status.Used[corev1.ResourceSecrets]
			return err == nil && isCounted && used.Value() == count
		})
	}
	awaitUsed(0)
	key := secretWithPassword("key", "first-password")
	e.upAt("one", key).expectNot("could not be stored")
	e.upAt("two", key)
	e.upAt("three", key).expectSuccess("revision 3 could not be stored, so it can't be rolled back to", "exceeded quota")
	e.expectHistory("app", "1 ready", "2 ready", "3 ready !")
	e.expectParts(4)
	before := e.secretWrites()
	if e.up().expectNot("could not be stored"); e.secretWrites() != before {
		t.Error("a settled rerun tried again")
	}
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "two", "data", "v")

	e.upAt("four", key, secretWithPassword("second", "second-password")).expectSuccess("revision 1 can't be rolled back to any more")
	e.Get(ct.InNamespace(ct.Secrets, "second"))

	e.upAt("five", key, secretWithPassword("second", "second-password")).expectSuccess("this change can't be rolled back to revision 5")
	e.Delete(ct.InNamespace("/v1/resourcequotas", "quota"))
	e.Eventually("the revision to be stored once there is room", func() bool {
		e.up()
		return e.revisions("app")[5].Problem == ""
	})
	e.upAt("six", key)
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "five", "data", "v")
}

func TestTheLeastRBACKeepsAHistoryAndWarnsOfWhatItCannotStore(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N-away"), ct.Role("Role", "user, namespace: $N-away", ct.Rule(`""`, "configmaps", "get, create, patch, delete")),
		ct.Binding("Role", "user, namespace: $N-away", "user", "kind: User, name: $N-user"))
	e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule(`""`, "configmaps", "get, create, patch, delete")))
	up := func(value string, more ...string) *run {
		e.writeConfigWith("state_namespace: $N\nvars: {TOKEN: hunter2-token}", e.Addon("app", "objects: ["+strings.Join(more, ", ")+"]", ct.ConfigMap("settings", "v: "+value)))
		return e.up()
	}
	up("one").expectNot("could not be stored")
	up("two")
	e.rollback("app", 0)
	e.ExpectField(settingsMap, "one", "data", "v")

	up("three", ct.ConfigMap("client, namespace: $N-away", `token: "${TOKEN}"`)).expectSuccess("revision 4 could not be stored", "forbidden")
	e.expectHistory("app", "1 ready", "2 ready", "3 ready <1", "4 ready !")
	e.down().expectNot("could not be deleted")
	e.expectParts(0)
}

func TestAFirstRevisionThatARunDidNotGetToIsMadeByTheNext(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"), ct.Object("v1", "ResourceQuota", "quota, namespace: $N", "spec: {hard: {pods: 5}}")) // The revision then comes last.
	e.writeConfigWith("state_namespace: $N", e.Addon("app", "", ct.ConfigMap("settings", "")))
	var isCut atomic.Bool
	isCut.Store(true)
	// To refuse every write from the history's first on leaves what a kill would.
	var hasBegun atomic.Bool
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasSuffix(r.Name, ".history") {
			hasBegun.Store(true)
		}
		if isCut.Load() && hasBegun.Load() && r.IsWrite && r.Resource == "secrets" {
			ct.Refuse(w, http.StatusBadRequest, "cut")
			return
		}
		next.ServeHTTP(w, request)
	})
	e.up()
	isCut.Store(false)
	e.expectHistory("app")
	e.up()
	e.expectHistory("app", "1 ready")
}

func TestAPlanHidesWhatAnUnreadableRevisionMayHaveWritten(t *testing.T) {
	e := newEnv(t)
	e.upAt("one")
	e.upAt("two")
	e.dropParts(".rev-2-")
	secrets := &redact.Redactor{}
	r := e.start("rollback --plan", func(ctx context.Context, d *deploy.Run, p *project.Project, r *run) (err error) {
		r.plan, err = d.PlanRollback(ctx, p, "app", 0)
		r.plan = secrets.Plan(r.plan)
		return err
	}, func(o *deploy.Options) { o.Secrets = secrets })
	r.expectSuccess(redact.Hidden, "one").expectNot("two")
}

func TestAValueThatWasSecretStaysOutOfTheStateNamespace(t *testing.T) {
	e := newEnv(t)
	for _, password := range []string{"first-password", "second-password"} {
		e.WriteConfig(e.Addon("vault", "", secretWithPassword("key", password)), e.Addon("app", "", ct.ConfigMap("settings", "stale: first-password, v: "+password[:3])))
		e.up()
	}
	if !slices.ContainsFunc(e.parts("app.rev-2-"), func(part corev1.Secret) bool { return part.Namespace == e.Name }) {
		t.Error("the ConfigMap that still holds the first password is stored in the state namespace")
	}
}
