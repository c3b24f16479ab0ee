package manifest

import (
	"regexp"

	"k8s.io/apimachinery/pkg/labels"
)

// Target picks objects as kustomize's targets do. A nil part matches everything.
type Target struct {
	Position                     Position
	Group, Kind, Name, Namespace *regexp.Regexp
	Selector                     labels.Selector
}

// Matches reports whether the object fits every part of the target.
func (t Target) Matches(o *Object) bool {
	fits := func(pattern *regexp.Regexp, text string) bool { return pattern == nil || pattern.MatchString(text) }
	id := o.ID()
	return fits(t.Group, id.Group) && fits(t.Kind, id.Kind) && fits(t.Name, id.Name) && fits(t.Namespace, id.Namespace) &&
		(t.Selector == nil || t.Selector.Matches(labels.Set(o.GetLabels())))
}
