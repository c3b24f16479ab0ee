package chart

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// Configured is a chart with its values, and without the subcharts that the values turn off.
type Configured struct {
	*Chart
	// Digest is the hash of the chart and the values together.
	Digest string
	// CRDs are the objects in the chart's crds/ folders.
	CRDs []*manifest.Object

	enabled      *helm.Chart // with only the enabled subcharts
	instrumented *helm.Chart // enabled, with the templates that are executed
	defaults     *helm.Chart // what Helm merges values with; see usableDefaults
	values       map[string]any
	undecrypted  []*common.File // see withPlainFiles
}

// Configure merges the layers of values, later over earlier, and checks them against the chart's schemas.
func (c *Chart) Configure(layers []map[string]any) (*Configured, []Violation, error) {
	var merged map[string]any
	for _, layer := range layers {
		merged = loader.MergeMaps(merged, layer)
	}
	encoded, err := json.Marshal(merged)
	if err != nil {
		return nil, nil, err
	}
	configured := &Configured{Chart: c, Digest: download.Sum(append(encoded, c.Digest...)), enabled: clone(c.loaded), values: map[string]any{}}
	// Templates tell numbers apart by type, and Helm reads every number as a float.
	if err := json.Unmarshal(encoded, &configured.values); err != nil {
		return nil, nil, err
	}
	if err := helmchart.ProcessDependencies(configured.enabled, subchartSwitches(c.loaded, configured.values)); err != nil {
		return nil, nil, err
	}
	configured.instrumented = c.instrument(configured.enabled)
	configured.defaults = usableDefaults(configured.enabled, configured.values)
	all, err := helmvalues.CoalesceValues(configured.defaults, configured.values)
	if err != nil {
		return nil, nil, err
	}
	if configured.CRDs, err = c.crdsOf(configured.enabled); err != nil {
		return nil, nil, err
	}
	return configured, c.validate(configured.enabled, all, nil), nil
}

// crdsOf returns the objects in the crds/ folders of a chart and its enabled subcharts.
// Those files are large, so each is parsed once, when first needed, and all renderings share its objects.
func (c *Chart) crdsOf(enabled *helm.Chart) ([]*manifest.Object, error) {
	type key struct {
		file *common.File
		name string
	}
	names := map[*common.File]string{} // Aliases give a file several names, and messages use the first.
	var all []*manifest.Object
	for _, crd := range enabled.CRDObjects() {
		if names[crd.File] == "" {
			names[crd.File] = c.displayName(crd.Filename)
		}
		name := names[crd.File]
		parse, _ := c.crdParsers.LoadOrStore(key{crd.File, name}, sync.OnceValues(func() ([]*manifest.Object, error) {
			found, err := documents(name, string(crd.File.Data))
			if err != nil {
				return nil, err
			}
			return parseAll(found, manifest.ChartCRD)
		}))
		objects, err := parse.(func() ([]*manifest.Object, error))()
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// clone copies the parts of a chart that Helm changes while it enables subcharts, or that a template could change.
// Files and default values stay shared, as Helm copies the values before each use.
func clone(c *helm.Chart) *helm.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, metadata.Dependencies, metadata.Annotations = &metadata, nil, maps.Clone(metadata.Annotations)
	for _, dependency := range c.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	subcharts := slices.Clone(c.Dependencies())
	slices.SortFunc(subcharts, func(a, b *helm.Chart) int { return strings.Compare(a.Name(), b.Name()) })
	for i, sub := range subcharts {
		subcharts[i] = clone(sub)
	}
	copied.SetDependencies(subcharts...)
	return &copied
}
