package graph

import (
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	"example.com/bootstrap/internal/manifest"
)

// NamespaceKey is the key of cluster.yml that sets an addon's namespace.
const NamespaceKey = "namespace"

// Instance describes an addon that has the same definition as another.
type Instance struct {
	Definition            string
	ChartVersion, Release string // empty without a chart
	// Variants gives keys of cluster.yml, each with the stack that the addon would have with another value for that
	// key. It is called only to explain a collision, and isSuspect accepts the values that may have caused that.
	Variants func(isSuspect func(value string) bool) iter.Seq2[string, *Stack]
}

// instancesOf groups the stacks that have one definition. The one under the definition's own name comes first in
// its group, and the others keep their order.
func instancesOf(stacks []*Stack) [][]*Stack {
	var groups [][]*Stack
	for _, stack := range stacks {
		if stack.Instance == nil {
			continue
		}
		i := slices.IndexFunc(groups, func(group []*Stack) bool { return group[0].Instance.Definition == stack.Instance.Definition })
		switch {
		case i < 0:
			groups = append(groups, []*Stack{stack})
		case stack.Name == stack.Instance.Definition:
			groups[i] = slices.Insert(groups[i], 0, stack)
		default:
			groups[i] = append(groups[i], stack)
		}
	}
	return groups
}

// shareCRDs returns the stacks with one manifest for each CRD that several instances of a definition have. Each
// instance keeps the CRD among its objects, so that it needs no other instance and survives that one's removal.
//
// The manifest is that of the newest chart, since an older schema would drop the fields that a newer controller
// writes. Among equals it is that of the first instance.
func shareCRDs(stacks []*Stack) ([]*Stack, error) {
	type key struct {
		name   string
		isHook bool
	}
	type supplier struct {
		stack *Stack
		crd   *manifest.Object
	}
	shared := slices.Clone(stacks)
	var problems []error
	for _, group := range instancesOf(stacks) {
		slices.SortStableFunc(group, func(a, b *Stack) int { return compareCharts(b, a) })
		suppliers := map[key]supplier{}
		for _, stack := range group {
			copied := *stack
			copied.Objects = slices.Clone(stack.Objects)
			for i, o := range stack.Objects {
				if o.GroupKind() != manifest.CRD || o.IsRollbackHook() {
					continue
				}
				k := key{o.GetName(), o.Hook() != nil}
				if first, found := suppliers[k]; !found {
					suppliers[k] = supplier{stack, o}
				} else if first.stack != stack {
					copied.Objects[i], problems = first.crd, append(problems, checkSharing(first.stack, stack, first.crd, o))
				}
			}
			shared[slices.Index(stacks, stack)] = &copied
		}
	}
	return shared, errors.Join(problems...)
}

// compareCharts orders two instances by the versions of their charts.
func compareCharts(a, b *Stack) int {
	first, firstErr := version.Parse(a.Instance.ChartVersion)
	second, secondErr := version.Parse(b.Instance.ChartVersion)
	switch {
	case firstErr != nil || secondErr != nil || first.EqualTo(second):
		return 0
	case first.LessThan(second):
		return -1
	}
	return 1
}

// checkSharing fails if the instance user, whose own CRD is wanted, can't do with the CRD that supplier gives.
func checkSharing(supplier, user *Stack, given, wanted *manifest.Object) error {
	problem := func(why string) error {
		return user.Position.Errorf("addons %q and %q, both instances of %q, share %s, but %s", supplier.Name, user.Name, user.Instance.Definition, given.ID(), why)
	}
	if compareCharts(supplier, user) == 0 {
		if given != wanted && !equalButForNames(specOf(given), specOf(wanted), supplier, user) {
			return problem("their options, values or patches give it different specs; make those agree, or `exclude` it from one of them")
		}
		return nil
	}
	for _, served := range manifest.ServedVersions(wanted.Object) {
		if !slices.Contains(manifest.ServedVersions(given.Object), served) {
			return problem("chart " + supplier.Instance.ChartVersion + " no longer serves its version " + served + ", as chart " +
				user.Instance.ChartVersion + " does; give both the same `chart.version`")
		}
	}
	return nil
}

// specOf returns a CRD's spec without the address of its conversion webhook. Any instance's webhook converts alike.
func specOf(crd *manifest.Object) map[string]any {
	spec := manifest.Map(crd.Object, "spec")
	if spec["conversion"] != nil {
		spec = runtime.DeepCopyJSON(spec)
		unstructured.RemoveNestedField(spec, "conversion", "webhook", "clientConfig")
	}
	return spec
}

// equalButForNames reports whether two values differ only in texts that name their own instance or its namespace.
func equalButForNames(a, b any, ofA, ofB *Stack) bool {
	equal := func(a, b any) bool { return equalButForNames(a, b, ofA, ofB) }
	switch a := a.(type) {
	case map[string]any:
		b, isMapping := b.(map[string]any)
		return isMapping && maps.EqualFunc(a, b, equal)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, equal)
	case string:
		b, isText := b.(string)
		names := func(nameA, nameB string) bool {
			return nameA != nameB && strings.Contains(a, nameA) && strings.Contains(b, nameB)
		}
		return isText && (a == b || names(ofA.Name, ofB.Name) || names(ofA.Namespace, ofB.Namespace) || names(ofA.Instance.Release, ofB.Instance.Release))
	}
	return reflect.DeepEqual(a, b)
}
