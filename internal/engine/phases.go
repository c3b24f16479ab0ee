package engine

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// phase is the order of deletion. Each phase is awaited before the next starts.
type phase int

const (
	customObjects phase = iota // their finalizers need the operator and its webhook
	definitions                // deleting a CRD deletes more custom objects
	webhooks                   // without a backend they would refuse every write
	workloads
	supplies
	storage
	namespaces
)

func phaseOf(id manifest.ID) phase {
	switch kind := id.GroupKind(); {
	case !manifest.IsBuiltIn(kind):
		return customObjects
	case kind == manifest.CRD:
		return definitions
	case manifest.IsWebhookConfiguration(kind), kind == manifest.APIService, kind.Group == manifest.ValidatingWebhooks.Group:
		return webhooks
	case manifest.MakesPods(kind):
		return workloads
	case kind == manifest.Claim, kind == manifest.Volume:
		return storage
	case kind == manifest.Namespace:
		return namespaces
	}
	return supplies
}

func (rm *removal) takesCNI() bool {
	return slices.ContainsFunc(rm.entries, func(entry record.Entry) bool { return entry.CNI })
}

// waves orders removals so that an addon goes before those that it waited for.
func waves(removals []*removal) [][]*removal {
	var ordered [][]*removal
	for rest := slices.Clone(removals); len(rest) > 0; {
		wave := slices.DeleteFunc(slices.Clone(rest), func(rm *removal) bool {
			return slices.ContainsFunc(rest, func(other *removal) bool { return slices.Contains(other.record.After, rm.record.Addon) })
		})
		if len(wave) == 0 {
			wave = slices.Clone(rest) // They wait for each other, so only the phases order them.
		}
		ordered = append(ordered, wave)
		rest = slices.DeleteFunc(rest, func(rm *removal) bool { return slices.Contains(wave, rm) })
	}
	return ordered
}
