package prune

import (
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// stage is the order of deletion. The objects of each stage are gone before the next starts.
type stage int

const (
	bindings stage = iota // an admission policy may refuse any deletion, and refuses every write once its parameters are gone
	policies
	customObjects // their finalizers need the operator and its webhook
	crds          // deleting a CRD deletes further custom objects
	webhooks      // without a backend they would refuse every write
	workloads
	otherObjects // what the workloads used: accounts, roles, Services, ConfigMaps and the rest
	storage
	namespaces
)

func stageOf(id manifest.ID) stage {
	switch kind := id.GroupKind(); {
	case !manifest.IsBuiltIn(kind):
		return customObjects
	case kind == manifest.CRD:
		return crds
	case kind.Group == manifest.ValidatingWebhooks.Group && strings.HasSuffix(kind.Kind, "AdmissionPolicyBinding"):
		return bindings
	case kind.Group == manifest.ValidatingWebhooks.Group && strings.HasSuffix(kind.Kind, "AdmissionPolicy"):
		return policies
	case kind == manifest.APIService, manifest.IsWebhookConfiguration(kind):
		return webhooks
	case manifest.MakesPods(kind):
		return workloads
	case kind == manifest.Claim, kind == manifest.Volume:
		return storage
	case kind == manifest.Namespace:
		return namespaces
	}
	return otherObjects
}

// splitOffCNI parts the removals that delete a CNI from the rest.
func splitOffCNI(removals []*plan.Removal) (others, cnis []*plan.Removal) {
	for _, removal := range removals {
		if slices.ContainsFunc(removal.Entries, func(entry record.Entry) bool { return entry.CNI }) {
			cnis = append(cnis, removal)
		} else {
			others = append(others, removal)
		}
	}
	return others, cnis
}

// waves groups removals so that an addon goes in an earlier wave than the addons that it depends on.
func waves(removals []*plan.Removal) [][]*plan.Removal {
	var ordered [][]*plan.Removal
	for rest := slices.Clone(removals); len(rest) > 0; {
		wave := slices.DeleteFunc(slices.Clone(rest), func(removal *plan.Removal) bool {
			return slices.ContainsFunc(rest, func(other *plan.Removal) bool { return slices.Contains(other.Record.DependsOn, removal.Record.Addon) })
		})
		if len(wave) == 0 {
			wave = slices.Clone(rest) // They depend on each other, so only the stages order them.
		}
		ordered = append(ordered, wave)
		rest = slices.DeleteFunc(rest, func(removal *plan.Removal) bool { return slices.Contains(wave, removal) })
	}
	return ordered
}
