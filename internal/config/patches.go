package config

import (
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// Patch is an entry of `patches`. Either Body is set, or Path names a file that has not been read yet.
type Patch struct {
	Position manifest.Position
	Target   *manifest.Target // nil if the body names the object to patch
	Body     any              // a mapping, a list, or a string that holds either
	Path     string
}

// PatchesTo returns a field reader that appends a list of patches to *to.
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
