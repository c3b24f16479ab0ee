package prune

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

func TestEachKindIsDeletedBeforeWhatItMayNeed(t *testing.T) {
	inOrder := [][]schema.GroupKind{
		{{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}, {Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicyBinding"}},
		{{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}, {Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicy"}},
		{manifest.Certificate, {Group: "gateway.networking.k8s.io", Kind: "Gateway"}, {Group: "example.test", Kind: "Deployment"}},
		{manifest.CRD},
		{manifest.APIService, manifest.ValidatingWebhooks, manifest.MutatingWebhooks},
		{manifest.Deployment, manifest.DaemonSet, manifest.StatefulSet, manifest.Job, manifest.CronJob, manifest.Pod},
		{manifest.ServiceAccount, manifest.ClusterRole, manifest.Service, manifest.ConfigMap, manifest.Secret, manifest.StorageClass},
		{manifest.Claim, manifest.Volume},
		{manifest.Namespace},
	}
	for want, kinds := range inOrder {
		for _, kind := range kinds {
			if got := stageOf(manifest.NewID(kind, "", "x")); int(got) != want {
				t.Errorf("%s is in stage %d, want %d", kind, got, want)
			}
		}
	}
}

func addonsOf(removals []*plan.Removal) string {
	var names []string
	for _, removal := range removals {
		names = append(names, removal.Record.Addon)
	}
	return strings.Join(names, " ")
}

func TestAnAddonGoesInAnEarlierWaveThanItsDependencies(t *testing.T) {
	for _, c := range []struct {
		name   string
		addons []string // each is a name, and then the addons that it depends on
		want   []string
	}{
		{"no addons", nil, nil},
		{"independent addons go together", []string{"a", "b"}, []string{"a b"}},
		{"a chain", []string{"a", "b a", "c b"}, []string{"c", "b", "a"}},
		{"a diamond", []string{"base", "left base", "right base", "top left right"}, []string{"top", "left right", "base"}},
		{"a dependency that stays holds nothing up", []string{"a stays", "b"}, []string{"a b"}},
		{"a cycle goes together, after its dependents", []string{"a b", "b a", "c a"}, []string{"c", "a b"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var removals []*plan.Removal
			for _, addon := range c.addons {
				names := strings.Fields(addon)
				removals = append(removals, &plan.Removal{Record: &record.Record{Addon: names[0], Header: record.Header{DependsOn: names[1:]}}})
			}
			before := addonsOf(removals)
			var got []string
			for _, wave := range waves(removals) {
				got = append(got, addonsOf(wave))
			}
			if !slices.Equal(got, c.want) || addonsOf(removals) != before {
				t.Errorf("the waves are %q and the argument is now %q, want %q and %q", got, addonsOf(removals), c.want, before)
			}
		})
	}
}
