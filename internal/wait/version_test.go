package wait_test

import (
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/wait"
)

func TestManagedFieldsTellWhetherAnyoneWroteAStatus(t *testing.T) {
	e := newEnv(t)
	ref := ct.InNamespace(ct.Widgets, "a")
	e.Create(ct.WidgetCRD, ct.Widget("a", "size: 1"))
	live := e.Get(ref)
	if !wait.VersionOf(live).HasNoStatus {
		t.Error("a new object may have a status")
	}
	if live.SetManagedFields(nil); wait.VersionOf(live).HasNoStatus {
		t.Error("the lack of managedFields was taken for proof")
	}
	if e.Patch("operator", ref, "status: {phase: Up}", "status"); wait.VersionOf(e.Get(ref)).HasNoStatus {
		t.Error("the status was overlooked")
	}
}
