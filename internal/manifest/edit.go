package manifest

import (
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

// EditManagerPrefix and a config's name make the field manager of its edits.
const EditManagerPrefix = "bootstrap-edit/"

// Edit is a patch to objects in the cluster that someone else owns.
type Edit struct {
	Position Position
	Patch
	// In names a key of a ConfigMap or Secret. The patch is then to the YAML or JSON text under that key.
	In string
	// Restart selects the workloads whose pods are replaced whenever the edit changes an object.
	Restart []Target
}

// plainPattern matches the pattern of a target that is only a name. A dot in it is taken for a dot.
var plainPattern = regexp.MustCompile(`^\^\(\?:((?:[A-Za-z0-9_:@-]|\\?\.)*)\)\$$`)

// PlainName gives the one name that a pattern of a Target spells out. It is false for nil and for a true pattern.
func PlainName(pattern *regexp.Regexp) (string, bool) {
	if pattern == nil {
		return "", false
	}
	match := plainPattern.FindStringSubmatch(pattern.String())
	if match == nil {
		return "", false
	}
	return strings.ReplaceAll(match[1], `\`, ""), true
}

// PlainPattern is the pattern that PlainName takes for a name.
func PlainPattern(name string) *regexp.Regexp {
	return regexp.MustCompile("^(?:" + regexp.QuoteMeta(name) + ")$")
}

// PatternText gives a pattern of a Target as it was written, and "" for nil.
func PatternText(pattern *regexp.Regexp) string {
	if name, isPlain := PlainName(pattern); isPlain || pattern == nil {
		return name
	}
	return strings.TrimSuffix(strings.TrimPrefix(pattern.String(), "^(?:"), ")$")
}

// NamedIn gives a target that has a plain name and no namespace the given one.
func (t Target) NamedIn(namespace string) Target {
	if _, isNamed := PlainName(t.Name); isNamed && t.Namespace == nil {
		t.Namespace = PlainPattern(namespace)
	}
	return t
}

// IsRestartable reports whether the kind is a workload that replaces its pods when their template changes.
func IsRestartable(kind schema.GroupKind) bool {
	return kind == Deployment || kind == DaemonSet || kind == StatefulSet
}

// Covers reports whether the edit's target matches an identity. Its selectors are not asked.
//
// As with kubectl, a kind of Kubernetes' own, such as Node, doesn't stand for custom kinds of the same name unless a group is given.
func (e Edit) Covers(id ID) bool {
	t := e.Target
	if name, isNamed := PlainName(t.Name); isNamed && name != id.Name {
		return false
	}
	return e.CoversKind(id.GroupKind()) && matches(t.Name, id.Name) && (id.Namespace == "" || matches(t.Namespace, id.Namespace))
}

// CoversKind is Covers for a kind alone.
func (e Edit) CoversKind(kind schema.GroupKind) bool {
	if e.Target.Group == nil && !IsBuiltIn(kind) && builtInKindNames().Has(kind.Kind) {
		return false
	}
	return matches(e.Target.Group, kind.Group) && matches(e.Target.Kind, kind.Kind)
}

var builtInKindNames = sync.OnceValue(func() sets.Set[string] {
	names := sets.New[string]()
	for kind := range scheme.Scheme.AllKnownTypes() {
		names.Insert(kind.Kind)
	}
	return names
})

// Selects reports whether the edit's target, with its selectors, matches an object.
func (e Edit) Selects(object *unstructured.Unstructured) bool {
	return e.Covers(IDOf(object)) && e.Target.MatchesMetadata(object)
}
