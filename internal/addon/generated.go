package addon

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/templating"
)

// markGenerated sets Generated on the Secrets that hold values which the addon folder's own templates drew at
// random. Those may reach a Secret through a chart's values or a patch, so the whole addon is rendered once more.
func (b *stackBuilder) markGenerated(ctx context.Context, renderCtx RenderContext) {
	if b.err != nil || !b.execution.DrewRandom() || !slices.ContainsFunc(b.stack.Objects, (*manifest.Object).HoldsSecretValues) {
		return
	}
	again := &stackBuilder{Addon: b.Addon, lookups: b.lookups, execution: templating.Execution{Timeout: b.execution.Timeout, Later: true}}
	if again.err = again.start(ctx, renderCtx.ClusterInfo); again.err == nil && b.chart == nil {
		again.finish(ctx, nil, nil)
	} else if again.err == nil {
		again.base.Release = b.base.Release
		again.finishWithChart(ctx, renderCtx, b.apiVersions)
	}
	var remade []*manifest.Object
	if again.err == nil {
		remade = again.stack.Objects
	}
	b.stack.Objects = manifest.MarkGenerated(b.stack.Objects, remade)
}
