package chart

import (
	"maps"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Where a mapping overrides a value that is not a mapping, or the reverse, Helm discards the overridden value and
// quotes it in the process's standard log. The functions here give Helm input with the same result and no such conflict.

// usableDefaults returns a tree of charts that holds only metadata and default values,
// without the defaults that conflict with the user's values or with a parent chart's.
func usableDefaults(c *helm.Chart, overrides map[string]any) *helm.Chart {
	usable := &helm.Chart{Metadata: c.Metadata, Values: withoutConflicts(c.Values, overrides)}
	for _, sub := range c.Dependencies() {
		fromParent, _ := usable.Values[sub.Name()].(map[string]any)
		fromAbove, _ := overrides[sub.Name()].(map[string]any)
		if value, isSet := overrides[sub.Name()]; isSet && value == nil {
			fromParent = nil // A null removes all that the parent sets for the subchart.
		}
		inherited := loader.MergeMaps(fromParent, fromAbove)
		delete(inherited, common.GlobalKey) // Helm lays the parent's globals over these, so they may not be what wins.
		usable.AddDependency(usableDefaults(sub, inherited))
	}
	return usable
}

// withoutConflicts returns defaults without the entries that conflict with overrides. It changes neither argument.
func withoutConflicts(defaults, overrides map[string]any) map[string]any {
	kept := maps.Clone(defaults)
	for key, override := range overrides {
		defaultMap, defaultIsMap := defaults[key].(map[string]any)
		overrideMap, overrideIsMap := override.(map[string]any)
		switch {
		case defaultIsMap && overrideIsMap:
			kept[key] = withoutConflicts(defaultMap, overrideMap)
		case defaultIsMap != overrideIsMap && override != nil && defaults[key] != nil:
			delete(kept, key)
		}
	}
	return kept
}

// subchartSwitches returns the part of the user's values that can turn a subchart on or off, which is all that Helm's
// ProcessDependencies reads of them. That function also imports defaults from subcharts, so it must see every default.
func subchartSwitches(c *helm.Chart, values map[string]any) map[string]any {
	keys := sets.New("tags", common.GlobalKey)
	for _, part := range withSubcharts(c) {
		keys.Insert(strings.Split(part.Name(), ".")...).Insert(part.Name())
		for _, dependency := range part.Metadata.Dependencies {
			keys.Insert(dependency.Alias).Insert(dependency.Tags...)
			for condition := range strings.SplitSeq(strings.TrimSpace(dependency.Condition), ",") {
				keys.Insert(strings.Split(condition, ".")...)
			}
		}
	}
	return onlyKeys(values, keys)
}

// onlyKeys returns a copy of values that has, at every depth, only the given keys.
func onlyKeys(values map[string]any, keys sets.Set[string]) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		if !keys.Has(key) {
			continue
		}
		if nested, isMap := value.(map[string]any); isMap {
			value = onlyKeys(nested, keys)
		}
		kept[key] = value
	}
	return kept
}
