package config

import (
	"regexp"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

func targetsTo(r *yamltree.Reader, to *[]manifest.Target) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) { *to = append(*to, readTarget(r, key, item)) })
}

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

// Patch is an entry of `patches`, whose body may still lie in a file.
type Patch struct {
	Position manifest.Position
	Target   *manifest.Target // nil where the body names its own object
	Body     any              // a mapping, a list, or the text of either
	Path     string
}

// PatchesTo reads a list of patches into a variable.
func PatchesTo(r *yamltree.Reader, to *[]Patch) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) {
		patch := Patch{Position: r.At(item)}
		r.Mapping(key, item, yamltree.Fields{
			"target": func(key string, node *yaml.Node) { patch.Target = new(readTarget(r, key, node)) },
			"patch":  func(_ string, node *yaml.Node) { patch.Body = r.Value(node) },
			"path":   r.TextTo(&patch.Path),
		})
		if (patch.Body == nil) == (patch.Path == "") {
			r.Errorf(item, "%s needs either `patch` or `path`", key)
		} else {
			*to = append(*to, patch)
		}
	})
}
