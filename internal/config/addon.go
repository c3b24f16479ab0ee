package config

import (
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/images"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/yamltree"
)

// Addon is one entry under `addons`.
type Addon struct {
	Name     string
	Position manifest.Position
	// Err has the entry's problems if a variable in it is unset, or a file that it quotes can't be read. The entry is then incomplete, which matters only to a run that needs it.
	Err error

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

	Sources
	Objects     []*yaml.Node
	Values      *yaml.Node
	ValuesFiles []ValuesFile

	Include, Exclude []manifest.Target
	Patches          []Patch
	ImageRepository  string

	// Options holds every key that is not one of CommonKeys. Only the addon's definition can validate those keys.
	Options *yaml.Node
}

// CommonKeys lists the keys that every addon takes.
func CommonKeys() []string { return new(Addon).fields(&yamltree.Reader{}).Keys() }

// readAddon reads one entry of `addons`, given its key and its value.
func readAddon(r *yamltree.Reader, name, body *yaml.Node) *Addon {
	a := &Addon{Position: r.At(name), Enabled: true}
	if r.NameTo(&a.Name)("the addon name", name); a.Name == "" {
		r.Errorf(name, "an addon needs a name")
	}
	if _, isBool := yamltree.Bool(body); isBool {
		r.Errorf(body, "addon %q must be a mapping; write `%s: {enabled: %s}`", a.Name, a.Name, body.Value)
		body = &yaml.Node{Kind: yaml.MappingNode}
	}
	a.Options = r.OpenMapping("addon "+a.Name, body, a.fields(r))
	a.Options.Line = name.Line
	return a
}

// fields returns the readers that store each common key in a.
func (a *Addon) fields(r *yamltree.Reader) yamltree.Fields {
	return a.With(r, yamltree.Fields{
		"enabled":                r.BoolTo(&a.Enabled),
		"namespace":              validNameTo(r, &a.Namespace),
		"timeout":                r.DurationTo(&a.Timeout),
		"needs":                  r.WordsTo(&a.Needs),
		"wait_for":               ConditionsTo(r, &a.WaitFor),
		"tolerate_control_plane": r.BoolTo(&a.TolerateControlPlane),
		"adopt":                  r.BoolTo(&a.Adopt),
		"handover":               r.BoolTo(&a.Handover),
		"create_only":            targetsTo(r, &a.CreateOnly),
		"recreate":               targetsTo(r, &a.Recreate),
		"include":                targetsTo(r, &a.Include),
		"exclude":                targetsTo(r, &a.Exclude),
		"patches":                PatchesTo(r, &a.Patches),
		"image_repository":       repositoryTo(r, &a.ImageRepository),
		"values_files":           valuesFilesTo(r, &a.ValuesFiles),
		"values":                 func(key string, node *yaml.Node) { a.Values = r.OpenMapping(key, node, nil) },
		"objects":                yamltree.Each(func(_ string, item *yaml.Node) { a.Objects = append(a.Objects, item) }),
	})
}

// ConditionsTo returns a field reader that appends a list of conditions, in the syntax of `bootstrap wait`, to
// *to.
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

// validNameTo is NameTo, but stores no invalid name. All output shows the names of a config, and this may be a secret in the wrong place.
func validNameTo(r *yamltree.Reader, to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		name, own := *to, r.Fresh()
		if own.NameTo(&name)(key, node); own.Err() == nil {
			*to = name
		}
		r.Add(own.Err())
	}
}

// repositoryTo returns a field reader that stores an image repository, without a trailing slash, in *to.
func repositoryTo(r *yamltree.Reader, to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		if *to = strings.TrimSuffix(r.Text(key, node), "/"); *to != "" && !images.IsRepository(*to) {
			r.Errorf(node, "%s must be a registry's host with an optional path, such as mirror.example.com/k8s", key)
		}
	}
}

// checkNeeds reports each entry of `needs` that names an unknown addon or the addon itself, or that makes an
// enabled addon need a disabled one.
func (c *Config) checkNeeds(r *yamltree.Reader) {
	for _, a := range c.Addons {
		for _, need := range a.Needs {
			switch needed := c.Addon(need.Text); {
			case needed == nil:
				r.Add(need.Errorf("addon %q needs %q, which this file doesn't list%s", a.Name, need.Text, spelling.Hint(need.Text, c.AddonNames())))
			case needed == a:
				r.Add(need.Errorf("addon %q needs itself", a.Name))
			case a.Enabled && !needed.Enabled:
				r.Add(need.Errorf("addon %q needs %q, which is disabled", a.Name, need.Text))
			}
		}
	}
}
