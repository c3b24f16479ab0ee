package config

import (
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// Patch is an entry of `patches`. Either Body is set, or Path names a file that has not been read yet.
type Patch struct {
	Position manifest.Position
	Target   *manifest.Target // nil if the body names the object to patch
	Body     any              // a mapping, a list, or a string that holds either
	Path     yamltree.Word

	isEdit bool
}

// File gives the file that Path names.
func (p Patch) File(files source.Files) string {
	if p.isEdit {
		return Follow(files, p.Path)
	}
	return Path(p.Path)
}

// PatchesTo returns a field reader that appends a list of patches to *to.
func PatchesTo(r *yamltree.Reader, to *[]Patch) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) {
		if patch, isComplete := readPatch(r, key, item, yamltree.Fields{}); isComplete {
			*to = append(*to, patch)
		}
	})
}

// readPatch reads the keys of a patch, and hands the others to fields.
func readPatch(r *yamltree.Reader, key string, item *yaml.Node, fields yamltree.Fields) (_ Patch, isComplete bool) {
	patch := Patch{Position: r.At(item)}
	fields["target"] = func(key string, node *yaml.Node) { patch.Target = new(readTarget(r, key, node)) }
	fields["patch"] = func(_ string, node *yaml.Node) { patch.Body = r.Value(node) }
	fields["path"] = r.WordTo(&patch.Path)
	r.Mapping(key, item, fields)
	if isComplete = (patch.Body == nil) != (patch.Path.Text == ""); !isComplete {
		r.Errorf(item, "%s needs either `patch` or `path`", key)
	}
	return patch, isComplete
}
