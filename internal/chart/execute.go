package chart

import (
	"context"
	"errors"
	"fmt"
	"path"

	"helm.sh/helm/v4/pkg/chart/common"
	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"example.com/bootstrap/internal/templating"
)

// instrument returns a copy of a chart whose templates keep within the limits of package templating.
func (c *Chart) instrument(original *helm.Chart) *helm.Chart {
	copied := clone(original)
	for _, part := range withSubcharts(copied) {
		var templates []*common.File
		for _, file := range part.Templates {
			shown := c.displayName(path.Join(part.ChartFullPath(), file.Name))
			templates = append(templates, &common.File{Name: file.Name, Data: []byte(templating.Instrument(shown, string(file.Data)))})
		}
		part.Templates = templates
	}
	return copied
}

// execute runs Helm's engine, and leaves its output unparsed.
func (c *Configured) execute(ctx context.Context, release RenderOptions) (*Rendering, error) {
	rendering, err := c.executeTemplatesOf(ctx, c.instrumented, release)
	// A template's error quotes its text and column, so it is taken from the templates as they were written.
	if _, isFault := errors.AsType[templateError](err); isFault {
		return c.executeTemplatesOf(ctx, c.enabled, release)
	}
	return rendering, err
}

// templateError is a fault that Helm's engine found in a template, as opposed to a limit or a failed lookup.
type templateError struct{ error }

func (e templateError) Unwrap() error { return e.error }

// executeTemplatesOf is execute for one of the two forms of the chart.
func (c *Configured) executeTemplatesOf(ctx context.Context, templates *helm.Chart, release RenderOptions) (*Rendering, error) {
	values, err := c.renderValues(release)
	if err != nil {
		return nil, err
	}
	execution := &templating.Execution{Timeout: release.Timeout, Later: release.Later}
	renderer := engine.Engine{CustomTemplateFuncs: execution.Funcs()}
	lookupFailed := false
	if release.Lookup != nil {
		renderer.CustomTemplateFuncs["lookup"] = func(apiVersion, kind, namespace, name string) (live map[string]any, err error) {
			execution.Outside(func() { live, err = release.Lookup(apiVersion, kind, namespace, name) })
			lookupFailed = err != nil
			return live, err
		}
	}
	var files map[string]string
	err = execution.Run(ctx, func() (err error) {
		if files, err = renderer.RenderWithContext(ctx, templates, values); err != nil && !lookupFailed {
			return templateError{err}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.enabled.Name(), err)
	}
	return &Rendering{chart: c, release: release, files: files, drewRandom: execution.DrewRandom()}, nil
}

// renderValues returns the value of dot in the chart's templates, which they may change.
func (c *Configured) renderValues(release RenderOptions) (common.Values, error) {
	version, err := common.ParseKubeVersion(release.KubeVersion)
	if err != nil {
		return nil, err
	}
	if wanted := c.enabled.Metadata.KubeVersion; wanted != "" && !helmchart.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart %s needs Kubernetes %s, not %s", c.enabled.Name(), wanted, release.KubeVersion)
	}
	capabilities := &common.Capabilities{KubeVersion: *version, APIVersions: release.APIVersions, HelmVersion: common.DefaultCapabilities.HelmVersion}
	// The revision stays 1, or a chart that prints it would change on every run.
	options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: release.IsInstall, IsUpgrade: !release.IsInstall}
	return helmvalues.ToRenderValuesWithSchemaValidation(c.defaults, c.values, options, capabilities, true)
}
