package definition

import (
	"context"
	"errors"
	"path"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/templating"
	"example.com/bootstrap/internal/yamltree"
)

// InstanceDefaults renders `instance_defaults`: the defaults of an instance under another name than the definition's.
// It gives nil for the instance under the definition's own name.
func (d *Definition) InstanceDefaults(ctx context.Context, data TemplateData) (map[string]any, error) {
	if d.instanceDefaults == nil || data.Name == d.Name {
		return nil, nil
	}
	r := &yamltree.Reader{File: path.Join(d.Dir, File)}
	templates := (&Resources{templates: newTemplateSet()}).Templates(&templating.Execution{})
	var problems []error
	var render func(node *yaml.Node) *yaml.Node
	render = func(node *yaml.Node) *yaml.Node {
		copied := *node // The definition is shared between its instances.
		copied.Content = slices.Clone(node.Content)
		for i, child := range node.Content {
			copied.Content[i] = render(child)
		}
		if node.Kind == yaml.ScalarNode && node.Tag == "!!str" {
			name := r.File + " (instance_defaults)"
			err := templates.Add(name, node.Value)
			if err == nil {
				var text []byte
				text, err = templates.Execute(ctx, name, data)
				copied.Value = string(text)
			}
			problems = append(problems, err)
		}
		return &copied
	}
	defaults, _ := readValue(r, "instance_defaults", render(d.instanceDefaults), d.schema).(map[string]any)
	return defaults, errors.Join(append(problems, r.Err())...)
}

// fillUnset gives options each value of defaults that it lacks, at any depth of mappings.
func fillUnset(options, defaults map[string]any) {
	for key, fallback := range defaults {
		if options[key] == nil {
			options[key] = fallback
		} else if inner, isMapping := options[key].(map[string]any); isMapping {
			innerDefaults, _ := fallback.(map[string]any)
			fillUnset(inner, innerDefaults)
		}
	}
}
