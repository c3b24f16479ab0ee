package report

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
)

// PlanGroup is what some clusters' plans have in common, and no other's has. Its addons count no unchanged objects.
type PlanGroup struct {
	Clusters []string
	Plan     *event.Plan
}

// planItem is one change, failure or note of an addon's plan, under that plan's heading. With none of them it is the heading alone.
type planItem struct {
	Heading event.AddonPlan
	Change  *event.Change
	Failure *event.Failure
	Note    *event.Note
}

func itemsOf(addon *event.AddonPlan) (items []planItem) {
	heading := event.AddonPlan{Addon: addon.Addon, Removed: addon.Removed, Note: addon.Note, RollbackTo: addon.RollbackTo}
	for i := range addon.Changes {
		items = append(items, planItem{Heading: heading, Change: &addon.Changes[i]})
	}
	for i := range addon.Failures {
		items = append(items, planItem{Heading: heading, Failure: &addon.Failures[i]})
	}
	for i := range addon.Notes {
		items = append(items, planItem{Heading: heading, Note: &addon.Notes[i]})
	}
	if len(items) == 0 && (addon.Note != "" || addon.RollbackTo != 0) {
		return []planItem{{Heading: heading}}
	}
	return items
}

// GroupPlans sorts all that the clusters' plans say by which clusters say it. The group of the most clusters comes first.
func GroupPlans(results []event.ClusterResult[event.Plan]) []PlanGroup {
	type shared struct {
		planItem
		clusters []string
	}
	var items []*shared
	byContent := map[[sha256.Size]byte]*shared{}
	for _, r := range results {
		if r.Result == nil {
			continue
		}
		for _, addon := range r.Result.Addons {
			for _, item := range itemsOf(addon) {
				encoded, _ := json.Marshal(item) // It is plain data.
				key := sha256.Sum256(encoded)
				if byContent[key] == nil {
					byContent[key] = &shared{planItem: item}
					items = append(items, byContent[key])
				}
				if known := byContent[key]; len(known.clusters) == 0 || known.clusters[len(known.clusters)-1] != r.Cluster {
					known.clusters = append(known.clusters, r.Cluster)
				}
			}
		}
	}
	var groups []PlanGroup
	byClusters := map[string]*event.Plan{}
	for _, item := range items {
		key := strings.Join(item.clusters, " ")
		if byClusters[key] == nil {
			byClusters[key] = &event.Plan{}
			groups = append(groups, PlanGroup{item.clusters, byClusters[key]})
		}
		item.addTo(byClusters[key])
	}
	slices.SortStableFunc(groups, func(a, b PlanGroup) int { return len(b.Clusters) - len(a.Clusters) })
	return groups
}

func (item planItem) addTo(plan *event.Plan) {
	i := slices.IndexFunc(plan.Addons, func(addon *event.AddonPlan) bool { return addon.Addon == item.Heading.Addon })
	if i < 0 {
		i, plan.Addons = len(plan.Addons), append(plan.Addons, &item.Heading)
	}
	switch addon := plan.Addons[i]; {
	case item.Change != nil:
		addon.Changes = append(addon.Changes, *item.Change)
	case item.Failure != nil:
		addon.Failures = append(addon.Failures, *item.Failure)
	case item.Note != nil:
		addon.Notes = append(addon.Notes, *item.Note)
	}
}
