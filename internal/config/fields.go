package config

import (
	"maps"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// FieldRules are an addon's keys about single fields of its objects. Unlike the common keys they are not reserved:
// an addon folder may have an option of the same name, which then wins. So they are read only once the definition is known.
type FieldRules struct {
	Ignore []manifest.Ignore
	// DropUnknown is `validate: warn`.
	DropUnknown bool
	Edits       []Edit
}

// FieldRuleKeys lists the keys of FieldRules.
func FieldRuleKeys() []string { return new(FieldRules).fields(&yamltree.Reader{}).Keys() }

// ReadFieldRules takes the keys of FieldRules out of the addon's Options, except those that isOption claims. It returns the remaining options.
func (a *Addon) ReadFieldRules(r *yamltree.Reader, isOption func(key string) bool) (rules FieldRules, options *yaml.Node) {
	fields := rules.fields(r)
	maps.DeleteFunc(fields, func(key string, _ func(string, *yaml.Node)) bool { return isOption(key) })
	options = r.OpenMapping("addon "+a.Name, a.Options, fields)
	options.Line = a.Options.Line
	return rules, options
}

func (f *FieldRules) fields(r *yamltree.Reader) yamltree.Fields {
	return yamltree.Fields{
		"ignore": yamltree.Each(func(key string, item *yaml.Node) { f.Ignore = append(f.Ignore, readIgnore(r, key, item)) }),
		"edits":  EditsTo(r, &f.Edits),
		"validate": func(key string, node *yaml.Node) {
			level := r.Text(key, node)
			if f.DropUnknown = level == "warn"; !f.DropUnknown && level != "strict" {
				r.Errorf(node, "%s must be strict or warn", key)
			}
		},
	}
}

func readIgnore(r *yamltree.Reader, key string, item *yaml.Node) manifest.Ignore {
	var ignore manifest.Ignore
	hasTarget, hasPaths := false, false
	r.Mapping(key, item, yamltree.Fields{
		"target": func(key string, node *yaml.Node) { ignore.Target, hasTarget = readTarget(r, key, node), true },
		"paths": yamltree.Each(func(key string, node *yaml.Node) {
			hasPaths = true
			if path, err := manifest.ParseFieldPath(r.Text(key, node)); err != nil {
				r.Errorf(node, "%s: %v", key, err)
			} else {
				ignore.Paths = append(ignore.Paths, path)
			}
		}),
	})
	if !hasTarget || !hasPaths {
		r.Errorf(item, "%s needs a target and paths, as in {target: {kind: Deployment, name: web}, paths: [spec.replicas]}", key)
	}
	return ignore
}
