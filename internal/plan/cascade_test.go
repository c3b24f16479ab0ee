package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

func withFinalizers(names ...any) edit { return field(names, "metadata", "finalizers") }

func claimsWhenDeleted(policy string) edit {
	return all(field(policy, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"),
		field([]any{map[string]any{"metadata": map[string]any{"name": "data"}}}, "spec", "volumeClaimTemplates"))
}

func TestDecideCascade(t *testing.T) {
	owns := func(kind schema.GroupKind, finalizersBetween ...string) Dependents {
		return Dependents{Found: []Dependent{{ID: id(kind, "d"), Finalizers: finalizersBetween}}}
	}
	var (
		unseen    = Dependents{ClaimsUnseen: true}
		plain     = Decision{Operation: Delete, Reason: OwnsNoData}
		spares    = Decision{Operation: Delete, Reason: SparesData, Message: "what it owns stays: PersistentVolumeClaim ns/d"}
		finalized = Decision{Operation: Keep, Reason: FinalizerOnData, Message: "it owns PersistentVolumeClaim ns/d, which the finalizer db.test/clean may delete"}
	)
	for _, c := range []struct {
		name       string
		kind       schema.GroupKind
		live       Live
		dependents Dependents
		want       Decision
	}{
		{"an object that owns no data is deleted", widget, metadataOnly(withFinalizers("db.test/clean")), Dependents{}, plain},
		{"a claim is spared", widget, metadataOnly(), owns(manifest.Claim), spares},
		{"an operator's finalizer keeps the owner", widget, metadataOnly(withFinalizers("db.test/clean")), owns(manifest.Claim), finalized},
		{"so does one on an owner in between", widget, metadataOnly(), owns(manifest.Claim, "db.test/clean"), finalized},
		{"Kubernetes' own finalizers don't", widget, metadataOnly(withFinalizers("foregroundDeletion")), owns(manifest.Claim, "batch.kubernetes.io/job-tracking"), spares},
		{"a Secret is spared, but keeps no owner", widget, metadataOnly(withFinalizers("db.test/clean")), owns(manifest.Secret),
			Decision{Operation: Delete, Reason: SparesData, Message: "what it owns stays: Secret ns/d"}},
		{"a finalizer that says that it deletes claims needs no ownerReference", widget, metadataOnly(withFinalizers("percona.com/delete-pxc-pvc")), Dependents{},
			Decision{Operation: Keep, Reason: FinalizerOnData, Message: "its finalizer percona.com/delete-pxc-pvc deletes claims"}},
		{"an owner that is terminating can't be kept", widget, metadataOnly(terminating, withFinalizers("db.test/clean")), owns(manifest.Claim), spares},
		{"unseen claims keep no ordinary object", widget, metadataOnly(), unseen, plain},
		{"nor a StatefulSet that retains them", manifest.StatefulSet, whole(claimsWhenDeleted("Retain")), unseen, plain},
		{"they keep a StatefulSet that would delete them", manifest.StatefulSet, whole(claimsWhenDeleted("Delete")), unseen, Decision{
			Operation: Keep, Reason: ClaimsUnseen, Message: "under `whenDeleted: Delete` its claims would go with it, and this user may not list claims to protect them"}},
	} {
		t.Run(c.name, func(t *testing.T) { expectDecision(t, DecideCascade(id(c.kind, "x"), c.live, c.dependents), c.want) })
	}
}

func TestAStatefulSetDeletesTheClaimsOfItsOwnPods(t *testing.T) {
	for claim, want := range map[string]bool{"data-x-0": true, "data-x-12": true, "data-x-y-0": false, "data-x-": false, "logs-x-0": false, "0": false} {
		if got := DeletesClaim(object(claimsWhenDeleted("Delete")), claim); got != want || DeletesClaim(object(claimsWhenDeleted("Retain")), claim) {
			t.Errorf("%s: got %t under Delete, want %t, and never true under Retain", claim, got, want)
		}
	}
}
