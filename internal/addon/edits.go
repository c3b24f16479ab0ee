package addon

import (
	"context"
	"errors"
	"slices"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// resolveEdits parses the patches of edits that are given as files or as text.
func resolveEdits(files source.Files, entries []config.Edit) ([]manifest.Edit, error) {
	var edits []manifest.Edit
	var problems []error
	for _, entry := range entries {
		patches, err := resolvePatches(files, []config.Patch{entry.Patch})
		if merge, _ := patches[0].Body.(map[string]any); merge["$patch"] == "delete" {
			err = entry.Position.Errorf("an edit never deletes its target")
		}
		edits = append(edits, manifest.Edit{Position: entry.Position, Patch: patches[0], In: entry.In, Restart: entry.Restart})
		problems = append(problems, err)
	}
	return edits, errors.Join(problems...)
}

// renderEdits gives the edits of the definition's addon.yml, those of its edits.yml.tmpl, and then the user's.
func (b *stackBuilder) renderEdits(ctx context.Context, data definition.TemplateData) ([]manifest.Edit, error) {
	r, root, err := b.renderYAML(ctx, definition.EditsFile, data)
	entries := slices.Clone(b.definition.Edits)
	if !yamltree.IsNull(root) {
		config.EditsTo(r, &entries)("edits", root)
		err = r.Err()
	}
	edits, resolveErr := resolveEdits(b.files.Until(ctx), entries)
	return append(edits, b.edits...), errors.Join(err, resolveErr)
}
