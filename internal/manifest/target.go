package manifest

import (
	"fmt"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Target selects objects, as the target of a kustomize patch does. A nil pattern or selector matches everything.
type Target struct {
	Position                              Position
	Group, Version, Kind, Name, Namespace *regexp.Regexp
	Labels, Annotations                   labels.Selector
}

// Matches reports whether the object matches every part of the target. An object that names no namespace is
// matched as if it were in defaultNamespace, unless its kind is built in and cluster-scoped.
func (t Target) Matches(o *Object, defaultNamespace string) bool {
	kind, namespace := o.GroupVersionKind(), o.GetNamespace()
	if namespace == "" && !IsClusterScoped(kind.GroupKind()) {
		namespace = defaultNamespace
	}
	return matches(t.Group, kind.Group) && matches(t.Version, kind.Version) && matches(t.Kind, kind.Kind) &&
		matches(t.Name, o.GetName()) && matches(t.Namespace, namespace) && t.MatchesMetadata(o)
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern == nil || pattern.MatchString(text)
}

// MatchesMetadata reports whether an object's labels and annotations match the target's selectors.
func (t Target) MatchesMetadata(o metav1.Object) bool {
	return (t.Labels == nil || t.Labels.Matches(labels.Set(o.GetLabels()))) &&
		(t.Annotations == nil || t.Annotations.Matches(labels.Set(o.GetAnnotations())))
}

// String omits the position, so that equal targets print the same. The text is part of the hash of a chart's
// inputs, so a change to it would run the upgrade hooks of installed charts.
func (t Target) String() string {
	return fmt.Sprint(t.Group, t.Version, t.Kind, t.Name, t.Namespace, t.Labels, t.Annotations)
}

// Unmatched returns the error for a target that matches no object of the addon. key is the config key that holds
// the target.
func (t Target) Unmatched(key, addon string) error {
	return t.Position.Errorf("this target of %s matches no object of addon %q", key, addon)
}
