package config

import (
	"regexp"
	"time"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/labels"

	"bootstrap/internal/condition"
	"bootstrap/internal/manifest"
	"bootstrap/internal/spelling"
	"bootstrap/internal/yamltree"
)

// Addon is one entry under `addons`.
type Addon struct {
	Name     string
	Position manifest.Position

	Enabled              bool
	Namespace            string
	Timeout              time.Duration
	Needs                []yamltree.Word
	WaitFor              []condition.Condition
	TolerateControlPlane bool
	Adopt                bool
	Handover             bool
	CreateOnly           []manifest.Target
	Recreate             []manifest.Target

	Manifests []yamltree.Word
	Kustomize []yamltree.Word
	Objects   []*yaml.Node

	// Options holds every other key. Only the addon's definition can judge them.
	Options *yaml.Node
}

// ReservedKeys can't name an option, so that cluster.yml can gain them without breaking an addon.
var ReservedKeys = []string{"chart", "values", "values_files", "patches", "include", "exclude"}

// CommonKeys lists the keys that every addon takes.
func CommonKeys() []string { return new(Addon).fields(&yamltree.Reader{}).Keys() }

func readAddon(r *yamltree.Reader, name, body *yaml.Node) *Addon {
	a := &Addon{Position: r.At(name), Enabled: true}
	if r.NameTo(&a.Name)("the addon name", name); a.Name == "" {
		r.Errorf(name, "an addon needs a name")
	}
	if _, isSwitch := yamltree.Bool(body); isSwitch {
		r.Errorf(body, "addon %q must be a mapping; write `%s: {enabled: %s}`", a.Name, a.Name, body.Value)
		body = &yaml.Node{Kind: yaml.MappingNode}
	}
	a.Options = r.OpenMapping("addon "+a.Name, body, a.fields(r))
	a.Options.Line = name.Line
	return a
}

func (a *Addon) fields(r *yamltree.Reader) yamltree.Fields {
	return yamltree.Fields{
		"enabled":                r.BoolTo(&a.Enabled),
		"namespace":              r.NameTo(&a.Namespace),
		"timeout":                r.DurationTo(&a.Timeout),
		"needs":                  r.WordsTo(&a.Needs),
		"wait_for":               ConditionsTo(r, &a.WaitFor),
		"tolerate_control_plane": r.BoolTo(&a.TolerateControlPlane),
		"adopt":                  r.BoolTo(&a.Adopt),
		"handover":               r.BoolTo(&a.Handover),
		"create_only":            targetsTo(r, &a.CreateOnly),
		"recreate":               targetsTo(r, &a.Recreate),
		"manifests":              r.WordsTo(&a.Manifests),
		"kustomize":              r.WordsTo(&a.Kustomize),
		"objects":                yamltree.Each(func(_ string, item *yaml.Node) { a.Objects = append(a.Objects, item) }),
	}
}

// ConditionsTo reads a list in the syntax of `bootstrap wait` into a variable.
func ConditionsTo(r *yamltree.Reader, to *[]condition.Condition) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) {
		if item.Kind != yaml.ScalarNode {
			r.Errorf(item, "%s must be text, such as deployment/web=Available", key)
		} else if parsed, err := condition.ParseLine(item.Value); err != nil {
			r.Errorf(item, "%v", err)
		} else {
			*to = append(*to, parsed)
		}
	})
}

func targetsTo(r *yamltree.Reader, to *[]manifest.Target) func(string, *yaml.Node) {
	pattern := func(to **regexp.Regexp) func(string, *yaml.Node) {
		return func(key string, node *yaml.Node) {
			var err error
			if *to, err = regexp.Compile("^(?:" + r.Text(key, node) + ")$"); err != nil {
				r.Errorf(node, "%s is a regular expression: %v", key, err)
			}
		}
	}
	return yamltree.Each(func(key string, item *yaml.Node) {
		target := manifest.Target{Position: r.At(item)}
		if yamltree.IsNull(item) {
			r.Errorf(item, "%s is empty; write {} to match every object", key)
		}
		r.Mapping(key, item, yamltree.Fields{
			"group":     pattern(&target.Group),
			"kind":      pattern(&target.Kind),
			"name":      pattern(&target.Name),
			"namespace": pattern(&target.Namespace),
			"labelSelector": func(key string, node *yaml.Node) {
				var err error
				if target.Selector, err = labels.Parse(r.Text(key, node)); err != nil {
					r.Errorf(node, "%s: %v", key, err)
				}
			},
		})
		*to = append(*to, target)
	})
}

func (c *Config) checkNeeds(r *yamltree.Reader) {
	for _, a := range c.Addons {
		for _, need := range a.Needs {
			at := &yaml.Node{Line: need.Position.Line}
			switch needed := c.Addon(need.Text); {
			case needed == nil:
				r.Errorf(at, "addon %q needs %q, which this file doesn't list%s", a.Name, need.Text, spelling.Hint(need.Text, c.AddonNames()))
			case needed == a:
				r.Errorf(at, "addon %q needs itself", a.Name)
			case a.Enabled && !needed.Enabled:
				r.Errorf(at, "addon %q needs %q, which is disabled", a.Name, need.Text)
			}
		}
	}
}
