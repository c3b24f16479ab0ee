package addon

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// variantSuffix makes another name of a name.
const variantSuffix = "-other"

// instance describes the addon as one of several instances of its definition, or gives nil if it is the only one.
func (b *stackBuilder) instance(ctx context.Context, renderCtx RenderContext) *graph.Instance {
	if len(b.instances) < 2 {
		return nil
	}
	instance := &graph.Instance{Definition: b.definition.Name}
	if b.chart != nil {
		instance.ChartVersion, instance.Release = b.chart.Version, b.chart.release
	}
	instance.Variants = func(isSuspect func(value string) bool) iter.Seq2[string, *graph.Stack] {
		return func(yield func(string, *graph.Stack) bool) {
			for _, change := range b.changes(isSuspect) {
				if stack := b.renderVariant(ctx, renderCtx, change); stack != nil && !yield(change.key, stack) {
					return
				}
			}
		}
	}
	return instance
}

// change gives one key of cluster.yml another value, in a copy of an addon.
type change struct {
	key   string
	apply func(*Addon)
}

// changes lists the keys that may part two instances, those first that only rename objects. A chart can have
// thousands of values, so only those that isSuspect accepts are listed.
func (b *stackBuilder) changes(isSuspect func(value string) bool) []change {
	changes := []change{{graph.NamespaceKey, func(a *Addon) { a.entry.Namespace = b.namespace() + variantSuffix }}}
	if b.chart != nil {
		changes = append(changes, change{"chart.release", func(a *Addon) { a.chart.release += variantSuffix }})
	}
	for _, key := range slices.Compact(slices.Sorted(maps.Values(b.objectKeys))) {
		changes = append(changes, change{key, func(a *Addon) {
			a.objects = slices.DeleteFunc(slices.Clone(a.objects), func(o *manifest.Object) bool { return a.objectKeys[o] == key })
		}})
	}
	var switches []change
	eachLeaf(b.options, nil, func(path []string, value any) {
		c := change{strings.Join(path, "."), func(a *Addon) {
			a.options = runtime.DeepCopyJSON(a.options)
			_ = unstructured.SetNestedField(a.options, otherValue(value), path...) // The path leads through mappings.
		}}
		if _, isSwitch := value.(bool); isSwitch {
			switches = append(switches, c)
		} else {
			changes = append(changes, c)
		}
	})
	if b.chart != nil {
		values, _ := b.configured.Values() // The chart has been rendered with them.
		eachLeaf(values, nil, func(path []string, value any) {
			if text := fmt.Sprint(value); isSuspect(text) || (value == true && isSuspect(path[len(path)-1])) {
				changes = append(changes, change{"values." + strings.Join(path, "."), func(a *Addon) {
					layer := otherValue(value)
					for _, key := range slices.Backward(path[1:]) {
						layer = map[string]any{key: layer}
					}
					a.chart.values = append(slices.Clip(a.chart.values), map[string]any{path[0]: layer})
				}})
			}
		})
	}
	return append(changes, switches...)
}

// eachLeaf visits each value below a mapping that is no mapping itself, in the order of the keys.
func eachLeaf(mapping map[string]any, path []string, visit func(path []string, value any)) {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		below := append(slices.Clip(path), key)
		if inner, isMapping := mapping[key].(map[string]any); isMapping {
			eachLeaf(inner, below, visit)
		} else {
			visit(below, mapping[key])
		}
	}
}

// otherValue returns a value of the same shape that differs from value. An unset option is taken for a name.
func otherValue(value any) any {
	switch value := value.(type) {
	case string:
		return value + variantSuffix
	case bool:
		return !value
	case int64:
		return value + 1
	case float64:
		return value + 1
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = otherValue(item)
		}
		return list
	case map[string]any:
		mapping := map[string]any{}
		for key, item := range value {
			mapping[key] = otherValue(item)
		}
		return mapping
	}
	return "other"
}

// renderVariant renders the addon with one change, and gives nil if its templates refuse that. It asks no cluster.
func (b *stackBuilder) renderVariant(ctx context.Context, renderCtx RenderContext, c change) *graph.Stack {
	changed := *b.Addon
	changed.entry = new(*b.entry)
	if b.chart != nil {
		changed.chart = new(*b.chart)
	}
	c.apply(&changed)
	variant := startBuilders(ctx, []*Addon{&changed}, renderCtx)[0]
	if variant.err == nil && b.chart != nil {
		variant.base.Release, variant.lookups, renderCtx.Cluster = b.base.Release, maps.Clone(b.lookups), emptyCluster{}
		variant.finishWithChart(ctx, renderCtx, b.apiVersions)
	}
	return variant.stack // It is set even if a target of the user's misses an object that has been renamed.
}

// emptyCluster answers those lookups of a variant that the real rendering has not made.
type emptyCluster struct{}

func (emptyCluster) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return map[string]any{}, nil
}

func (emptyCluster) HelmHas(context.Context, string, string) (bool, error) { return false, nil }

func (emptyCluster) LacksRelease(context.Context, string, string) bool { return true }
