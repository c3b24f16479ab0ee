package config

import (
	"regexp"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// targetsTo returns a field reader that appends a list of targets to *to.
func targetsTo(r *yamltree.Reader, to *[]manifest.Target) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) { *to = append(*to, readTarget(r, key, item)) })
}

// readTarget reads a target in kustomize's form. Its regular expressions must match a whole value.
func readTarget(r *yamltree.Reader, key string, item *yaml.Node) manifest.Target {
	pattern := func(to **regexp.Regexp) func(string, *yaml.Node) {
		return func(key string, node *yaml.Node) {
			var err error
			if *to, err = regexp.Compile("^(?:" + r.Text(key, node) + ")$"); err != nil {
				r.Errorf(node, "%s is a regular expression: %v", key, err)
			}
		}
	}
	selector := func(to *labels.Selector) func(string, *yaml.Node) {
		return func(key string, node *yaml.Node) {
			var err error
			if *to, err = labels.Parse(r.Text(key, node)); err != nil {
				r.Errorf(node, "%s: %v", key, err)
			}
		}
	}
	t := manifest.Target{Position: r.At(item)}
	if yamltree.IsNull(item) {
		r.Errorf(item, "%s is empty; write {} to match every object", key)
	}
	r.Mapping(key, item, yamltree.Fields{
		"group": pattern(&t.Group), "version": pattern(&t.Version), "kind": pattern(&t.Kind),
		"name": pattern(&t.Name), "namespace": pattern(&t.Namespace),
		"labelSelector": selector(&t.Labels), "annotationSelector": selector(&t.Annotations),
	})
	return t
}
