package chart

import (
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// ForRelease returns the chart and the user's values as a Helm release holds them. The caller must not change either.
// A template or file that sops has encrypted is as it is stored. Values are plain, as `helm upgrade --reuse-values` renders with them.
func (c *Configured) ForRelease() (*helm.Chart, map[string]any) {
	raw := map[string]*common.File{}
	for _, file := range c.enabled.Raw {
		raw[file.Name] = file
	}
	asStored := func(files []*common.File) []*common.File {
		files = slices.Clone(files)
		for i, file := range files {
			if stored := raw[file.Name]; stored != nil {
				files[i] = stored
			}
		}
		return files
	}
	stored := *c.enabled
	stored.Templates, stored.Files = asStored(stored.Templates), asStored(stored.Files)
	return &stored, c.values
}

// TemplateAt gives Helm's name for the template that an object's position is in. It undoes displayName.
func (c *Chart) TemplateAt(at manifest.Position) string {
	shown := strings.TrimSuffix(at.File, renderedSuffix)
	if download.IsURL(c.dir) {
		return shown
	}
	return path.Join(c.loaded.Name(), strings.TrimPrefix(shown, path.Clean(c.dir)+"/"))
}
