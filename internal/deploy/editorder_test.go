package deploy_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// after has an addon's edits wait for another's.
func after(needed, addon string) string {
	return strings.Replace(addon, "{", "{needs: ["+needed+"], ", 1)
}

func TestAnEditThatMovesToALaterAddonChangesNothing(t *testing.T) {
	e := newEnvWithTheirs(t)
	const restart = ", restart: [{kind: Deployment, name: proxy}]"
	moving, staying := editOfSettings("in: config, patch: {limits: {rate: 1}}"+restart), editOfSettings("patch: {data: {b: stays}}")
	e.WriteConfig(editing("first", moving, staying))
	e.up(noWait)
	edited, restarted := e.Get(theirSettings), e.Get(theirProxy)

	e.WriteConfig(editing("first", staying), after("first", editing("second", moving)))
	e.expectEmptyPlan()
	e.up()
	if e.Get(theirSettings).GetResourceVersion() != edited.GetResourceVersion() || e.Get(theirProxy).GetGeneration() != restarted.GetGeneration() {
		t.Error("the move wrote the object, or restarted its workload")
	}
	e.expectSettled()

	e.WriteConfig(editing("first", staying))
	e.up(agreed, noWait)
	e.ExpectField(theirSettings, proxyConfig, "data", "config")
	if e.Get(theirProxy).GetGeneration() != restarted.GetGeneration()+1 {
		t.Error("the withdrawal did not restart the workload once")
	}
}

func TestAnOwnersNewValueComesBackWhicheverAddonLetsGoLast(t *testing.T) {
	e := newEnvWithTheirs(t)
	edit := editOfSettings("patch: {data: {a: both}}")
	e.WriteConfig(editing("first", edit), after("first", editing("second", edit)))
	e.up()
	e.Patch("kubeadm", theirSettings, "{data: {a: upgraded}}")
	e.up()
	e.WriteConfig(editing("second", edit))
	e.up(agreed)
	e.ExpectField(theirSettings, "both", "data", "a")
	e.WriteConfig(otherAddon)
	e.up(agreed)
	e.ExpectField(theirSettings, "upgraded", "data", "a")
}

func TestAWithdrawalIsReportedThoughItsLastStepIsRetried(t *testing.T) {
	e := newEnvWithTheirs(t)
	e.WriteConfig(editing("net", editOfSettings("patch: {data: {a: two}}")))
	e.up()
	// The second write gives up the fields. It meets a conflict, as it does when a controller has written a status.
	var writes atomic.Int32
	defer e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Name == "theirs" && writes.Add(1) == 2 {
			e.Patch("kubeadm", theirSettings, "{data: {b: meanwhile}}")
		}
		next.ServeHTTP(w, req)
	})()
	e.WriteConfig(otherAddon)
	e.up(agreed).expectSuccess("configured ConfigMap $N/theirs")
	e.ExpectField(theirSettings, "one", "data", "a")
	if writes.Load() != 3 {
		t.Errorf("the object got %d writes, not 3", writes.Load())
	}
}
