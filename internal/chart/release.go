package chart

import (
	"cmp"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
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
			files[i] = &common.File{Name: file.Name, Data: cmp.Or(raw[file.Name], file).Data}
		}
		return files
	}
	stored := *c.enabled
	stored.ModTime, stored.SchemaModTime = time.Time{}, time.Time{} // They would tell only when the files were checked out.
	stored.Templates, stored.Files = asStored(stored.Templates), asStored(stored.Files)
	return &stored, c.values
}

// Templates gives Helm's name for each template, by the file in its objects' positions.
func (r *Rendering) Templates() map[string]string {
	names := map[string]string{}
	for name := range r.files {
		names[r.chart.displayName(name)+renderedSuffix] = name
	}
	return names
}
