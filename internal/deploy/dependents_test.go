package deploy_test

import (
	"fmt"
	"net/http"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

var (
	// anchorObject stays in an addon, so that what leaves it is not the whole addon.
	anchorObject = ct.ConfigMap("anchor", "")

	setThatDeletesClaims = ct.Workload("StatefulSet", "db", "db", "", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, "+
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]")
	thatSet, claimOfThatSet = ct.InNamespace("apps/v1/statefulsets", "db"), ct.InNamespace(ct.Claims, "data-db-0")
)

// ownedByLive is the metadata of an object that a live object controls.
func (e env) ownedByLive(name string, owner ct.Ref) string {
	live := e.Get(owner)
	return fmt.Sprintf("%s, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]", name, live.GetAPIVersion(), live.GetKind(), live.GetName(), live.GetUID())
}

// expectOwnerless checks that the objects exist, and that the garbage collector has no cause to take them.
func (e env) expectOwnerless(refs ...ct.Ref) {
	e.T.Helper()
	for _, ref := range refs {
		e.ExpectField(ref, "<nil>", "metadata", "ownerReferences")
	}
}

func (e env) installSetThatDeletesClaims() {
	e.WriteStack(anchorObject, setThatDeletesClaims)
	e.up(noWait)
	e.Eventually("the claim's owner, and the pod", func() bool {
		claim := e.Find(claimOfThatSet)
		return claim != nil && len(claim.GetOwnerReferences()) > 0 && e.Find(ct.InNamespace(ct.Pods, "db-0")) != nil
	})
}

func TestAStatefulSetGoesWithItsPodsButNotItsClaims(t *testing.T) {
	e := newEnv(t)
	e.installSetThatDeletesClaims()
	e.Create(ct.Claim("data-db-7", "")) // The controller would adopt it along with a pod of that ordinal.
	e.WriteStack(anchorObject)

	const spared = "what it owns stays: PersistentVolumeClaim $N/data-db-0, PersistentVolumeClaim $N/data-db-7"
	e.plan().expectSuccess("- delete StatefulSet $N/db (" + spared + ")")
	e.up().expectSuccess(spared)
	e.Eventually("the end of the pod", func() bool { return e.Find(ct.InNamespace(ct.Pods, "db-0")) == nil })
	e.ExpectGone(thatSet)
	e.expectOwnerless(claimOfThatSet, ct.InNamespace(ct.Claims, "data-db-7"))
	e.expectSettled()
}

func TestAClaimSurvivesARunThatCanDoNothingAfterTheDeletion(t *testing.T) {
	e := newEnv(t)
	e.installSetThatDeletesClaims()
	uid := e.Get(thatSet).GetUID()
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Resource == "persistentvolumeclaims" && r.IsWrite && len(e.Writes("statefulsets")) > 1 {
			ct.Refuse(w, http.StatusBadRequest, "as good as killed")
			return
		}
		next.ServeHTTP(w, req)
	})
	e.down()
	e.Eventually("the garbage collector's visit", func() bool {
		owners := e.Get(claimOfThatSet).GetOwnerReferences()
		return len(owners) == 1 && owners[0].UID != uid
	})
}

func TestDataIsSparedThroughAnyDepthOfOwners(t *testing.T) {
	e := newEnv(t)
	top, middle, pod := ct.InCluster(ct.ClusterRoles, "$N"), ct.InNamespace(ct.ServiceAccounts, "middle"), ct.InNamespace(ct.Pods, "pod")
	e.WriteStack(ct.Role("ClusterRole", "$N"))
	e.up()
	e.Create(ct.ServiceAccount(e.ownedByLive("middle", top)), ct.Namespace(e.ownedByLive("$N-owned", top)), ct.CRD("Widget", "widgets", "Namespaced"))
	e.Patch("operator", ct.TheWidgetCRD, "metadata: {name: "+e.ownedByLive("widgets.$N.test", top)+"}")
	e.Create(ct.Claim(e.ownedByLive("deep", middle), ""), ct.Pod(e.ownedByLive("pod", middle), "pod",
		"volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"))
	ephemeral := ct.InNamespace(ct.Claims, "pod-scratch")
	e.Create(ct.Claim(e.ownedByLive(ephemeral.Name, pod), "")) // The test cluster doesn't run the controller that makes it.

	e.down()
	e.Eventually("the end of what holds no data", func() bool { return e.Find(middle) == nil && e.Find(pod) == nil && e.Find(ephemeral) == nil })
	e.Get(ct.InNamespace(ct.Claims, "deep"))
	e.expectOwnerless(ct.InCluster(ct.Namespaces, "$N-owned"), ct.TheWidgetCRD)
}

func TestACustomObjectIsKeptWhereItsFinalizerMayDeleteAClaim(t *testing.T) {
	e := newEnv(t)
	plain, guarded := ct.InNamespace(ct.Widgets, "plain"), ct.InNamespace(ct.Widgets, "guarded")
	e.WriteStack(ct.WidgetCRD, ct.Widget("plain", ""), ct.Widget("guarded", ""))
	e.up()
	e.Patch("operator", guarded, "metadata: {finalizers: [db.test/clean]}")
	e.Create(ct.Claim(e.ownedByLive("of-plain", plain), ""), ct.Claim(e.ownedByLive("of-guarded", guarded), ""),
		ct.ConfigMap(e.ownedByLive("precious", plain)+", annotations: {helm.sh/resource-policy: KEEP}", ""))
	e.WriteStack(ct.WidgetCRD)

	const why = "it owns PersistentVolumeClaim $N/of-guarded, which the finalizer db.test/clean may delete"
	e.plan().expectSuccess("- delete Widget $N/plain (what it owns stays: ", "= keep Widget $N/guarded ("+why)
	e.up().expectSuccess(why)
	e.ExpectGone(plain)
	e.Get(guarded)
	e.expectOwnerless(ct.InNamespace(ct.Claims, "of-plain"), ct.InNamespace(ct.ConfigMaps, "precious"))
	e.expectSettled()
}

func TestAnAccountThatCannotProtectClaimsLeavesTheirStatefulSet(t *testing.T) {
	for verbs, says := range map[string]string{"get": "owners were not checked", "get, list": "PersistentVolumeClaim $N/data-db-0, which would go with it and can't be protected"} {
		t.Run(verbs, func(t *testing.T) {
			e := newEnv(t)
			e.Config = e.ConfigOf(e.ConfinedKubeconfig(ct.Rule(`"", apps`, "configmaps, statefulsets", "get, create, patch, delete"), ct.Rule(`""`, "persistentvolumeclaims", verbs)))
			e.WriteFile("cluster.yml", "name: $N\nstate_namespace: $N\naddons:\n  "+e.Addon("app", "", anchorObject, setThatDeletesClaims))
			e.up(noWait)
			e.Eventually("the claim", func() bool { return e.Find(claimOfThatSet) != nil })

			e.down().expectSuccess(says)
			e.ExpectGone(ct.InNamespace(ct.ConfigMaps, "anchor"))
			e.Get(thatSet)
		})
	}
}

func TestAHookIsDeletedWithoutTheClaimThatItOwns(t *testing.T) {
	e := newEnv(t)
	hook := ct.InNamespace(ct.ConfigMaps, "hook")
	e.writeRemovalChart(anchorObject, ct.ConfigMap("hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}", ""))
	e.WriteConfig(removalChartAddon("app", ""))
	e.up()
	first := e.Get(hook).GetUID()
	e.Create(ct.Claim(e.ownedByLive("data", hook), ""))

	e.WriteConfig(removalChartAddon("app", "values: {changed: true}"))
	if e.up(); e.Get(hook).GetUID() == first {
		t.Fatal("the hook was not made anew")
	}
	e.expectOwnerless(ct.InNamespace(ct.Claims, "data"))
}
