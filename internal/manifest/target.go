package manifest

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/labels"
)

// Target picks objects as kustomize's targets do. A nil part matches everything.
type Target struct {
	Position                              Position
	Group, Version, Kind, Name, Namespace *regexp.Regexp
	Labels, Annotations                   labels.Selector
}

// Matches reports whether the object fits every part of the target. One that names no namespace is taken to be in fallback.
func (t Target) Matches(o *Object, fallback string) bool {
	fits := func(pattern *regexp.Regexp, text string) bool { return pattern == nil || pattern.MatchString(text) }
	kind, namespace := o.GroupVersionKind(), o.GetNamespace()
	if namespace == "" && !IsClusterScoped(kind.GroupKind()) {
		namespace = fallback
	}
	return fits(t.Group, kind.Group) && fits(t.Version, kind.Version) && fits(t.Kind, kind.Kind) &&
		fits(t.Name, o.GetName()) && fits(t.Namespace, namespace) &&
		(t.Labels == nil || t.Labels.Matches(labels.Set(o.GetLabels()))) &&
		(t.Annotations == nil || t.Annotations.Matches(labels.Set(o.GetAnnotations())))
}

// String leaves the position out, so that equal targets read the same.
func (t Target) String() string {
	return fmt.Sprint(t.Group, t.Version, t.Kind, t.Name, t.Namespace, t.Labels, t.Annotations)
}

// Unmatched is the error for a target under key that matches no object.
func (t Target) Unmatched(key, addon string) error {
	return t.Position.Errorf("this target of %s matches no object of addon %q", key, addon)
}
