package revision

import (
	"regexp"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/manifest"
)

// Target is a manifest.Target as it is stored.
type Target struct {
	Group       *regexp.Regexp `json:"group,omitempty"`
	Version     *regexp.Regexp `json:"version,omitempty"`
	Kind        *regexp.Regexp `json:"kind,omitempty"`
	Name        *regexp.Regexp `json:"name,omitempty"`
	Namespace   *regexp.Regexp `json:"namespace,omitempty"`
	Labels      selector       `json:"labels,omitzero"`
	Annotations selector       `json:"annotations,omitzero"`
}

func targetOf(t manifest.Target) Target {
	return Target{t.Group, t.Version, t.Kind, t.Name, t.Namespace, selector{t.Labels}, selector{t.Annotations}}
}

func (t Target) at(position manifest.Position) manifest.Target {
	return manifest.Target{
		Position: position, Group: t.Group, Version: t.Version, Kind: t.Kind, Name: t.Name, Namespace: t.Namespace,
		Labels: t.Labels.parsed, Annotations: t.Annotations.parsed,
	}
}

// selector is stored as its text.
type selector struct{ parsed labels.Selector }

func (s selector) MarshalText() ([]byte, error) { return []byte(s.parsed.String()), nil }

func (s *selector) UnmarshalText(text []byte) (err error) {
	s.parsed, err = labels.Parse(string(text))
	return err
}
