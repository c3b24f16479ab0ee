package deploy_test

import (
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
)

func TestStatusCountsAsPendingOnlyWhatWouldBeDeleted(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(anchorObject, ct.ConfigMap("goes", ""), ct.ConfigMap("gone", ""), ct.ConfigMap("stays, annotations: {helm.sh/resource-policy: keep}", ""))
	e.up()
	e.Delete(ct.InNamespace(ct.ConfigMaps, "gone"))
	e.WriteStack(anchorObject)
	if pending := e.status().Addons[0].Pending; pending != 1 {
		t.Errorf("%d objects are pending, want 1", pending)
	}
}
