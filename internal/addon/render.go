package addon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/templating"
)

// RenderContext is all that rendering depends on besides the files.
type RenderContext struct {
	definition.ClusterInfo
	APIVersions []string                // GROUP/VERSION and GROUP/VERSION/KIND
	Chosen      func(addon string) bool // whether the addon is part of this run
	Timeout     time.Duration           // for each execution of an addon's templates; 0 means none

	// The remaining fields matter only to charts. Cluster is nil when rendering offline.
	Cluster   ClusterReader
	Installed func(addon string) bool
	Adopt     bool
}

// ClusterReader reads from the cluster what rendering a chart needs.
type ClusterReader interface {
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	// HelmHas reports whether a release is installed, and Helm itself wrote its latest revision.
	HelmHas(ctx context.Context, namespace, release string) (bool, error)
	// LacksRelease reports whether a release is known not to be installed, by anyone.
	LacksRelease(ctx context.Context, namespace, release string) bool
}

// OfflineContext returns a RenderContext for rendering without a cluster.
func OfflineContext() RenderContext {
	return RenderContext{
		ClusterInfo: definition.ClusterInfo{Version: "v1.37.0", PodCIDRs: []string{"10.244.0.0/16"}},
		APIVersions: chart.BuiltInAPIVersions(), Chosen: func(string) bool { return true },
	}
}

// maxPasses is the limit on how often charts are rendered, where one chart's CRDs depend on another's.
const maxPasses = 5

// Render renders each addon. It returns the stacks that are valid, and the problems of the rest. It is safe to
// render the same addons from several goroutines. The stacks share objects with the addons, so a caller must copy
// an object before changing it.
func Render(ctx context.Context, addons []*Addon, renderCtx RenderContext) ([]*graph.Stack, error) {
	builders := startBuilders(ctx, addons, renderCtx)
	charts := slices.DeleteFunc(slices.Clone(builders), func(b *stackBuilder) bool { return b.configured == nil || b.err != nil })
	// A chart's capabilities include the kinds that this run adds, and rendering a chart can add more.
	// A chart that is not chosen sees the kinds of all addons, as in a full run, so that it can't fail a partial run.
	withChosen, withAll := sets.New(renderCtx.APIVersions...), sets.New(renderCtx.APIVersions...)
	for pass := 0; pass < maxPasses && len(charts) > 0; pass++ {
		before := withChosen.Len() + withAll.Len()
		for _, b := range builders {
			added := b.addedAPIVersions()
			if withAll.Insert(added...); renderCtx.Chosen(b.Name()) {
				withChosen.Insert(added...)
			}
		}
		if pass > 0 && withChosen.Len()+withAll.Len() == before {
			break
		}
		inParallel(charts, func(b *stackBuilder) {
			seen := withAll
			if renderCtx.Chosen(b.Name()) {
				seen = withChosen
			}
			if pass == 0 || b.configured.UsesAPIVersions() {
				b.finishWithChart(ctx, renderCtx, sets.List(seen))
			}
		})
	}
	inParallel(charts, func(b *stackBuilder) {
		if b.err == nil && renderCtx.Chosen(b.Name()) {
			b.warnOfRandomValues(ctx)
		}
	})
	inParallel(builders, func(b *stackBuilder) { b.markGenerated(ctx, renderCtx) })
	return collect(ctx, builders, renderCtx)
}

// startBuilders starts a builder for each addon, and finishes the builders that have no chart.
func startBuilders(ctx context.Context, addons []*Addon, renderCtx RenderContext) []*stackBuilder {
	var builders []*stackBuilder
	for _, a := range addons {
		builders = append(builders, &stackBuilder{Addon: a, lookups: map[lookupKey]map[string]any{}, execution: templating.Execution{Timeout: renderCtx.Timeout}})
	}
	inParallel(builders, func(b *stackBuilder) {
		if b.err = b.start(ctx, renderCtx.ClusterInfo); b.err == nil && b.chart == nil {
			b.finish(ctx, nil, nil)
		}
	})
	return builders
}

func inParallel(builders []*stackBuilder, work func(*stackBuilder)) {
	var group sync.WaitGroup
	for _, b := range builders {
		group.Go(func() { work(b) })
	}
	group.Wait()
}

// collect returns the finished stacks, and the errors of the builders that failed.
func collect(ctx context.Context, builders []*stackBuilder, renderCtx RenderContext) ([]*graph.Stack, error) {
	var stacks []*graph.Stack
	var problems []error
	for _, b := range builders {
		if problems = append(problems, b.err); b.err == nil && b.stack != nil {
			b.stack.Instance = b.instance(ctx, renderCtx)
			stacks = append(stacks, b.stack)
		}
	}
	return stacks, errors.Join(problems...)
}

// addedAPIVersions lists, in the form of RenderContext.APIVersions, what the CRDs and APIServices that are
// rendered so far will serve.
func (b *stackBuilder) addedAPIVersions() []string {
	var objects []*manifest.Object
	if b.stack != nil {
		objects = b.stack.Active()
	} else if b.configured != nil {
		objects, _ = b.filter(slices.Concat(b.base.Objects, b.configured.CRDs)) // An unmatched target is no error yet, as it may match the chart's templates.
	}
	var added []string
	for _, o := range objects {
		switch group := manifest.Text(o.Object, "spec", "group"); o.GroupKind() {
		case manifest.APIService:
			added = append(added, group+"/"+manifest.Text(o.Object, "spec", "version"))
		case manifest.CRD:
			for _, version := range manifest.ServedVersions(o.Object) {
				added = append(added, group+"/"+version, group+"/"+version+"/"+manifest.DefinedKind(o.Object).Kind)
			}
		}
	}
	return added
}

// RenderDeleteHooks returns a stack with only the hooks of an addon that is being removed, or nil if the addon's
// namespace is gone. The addon must have a chart.
func RenderDeleteHooks(ctx context.Context, a *Addon, renderCtx RenderContext) (*graph.Stack, error) {
	stacks, err := Render(ctx, []*Addon{a}, renderCtx)
	if err != nil {
		return nil, err
	}
	full := stacks[0]
	if full.Release.Pre == manifest.PreInstall {
		return nil, nil
	}
	return &graph.Stack{
		Name: full.Name, Position: full.Position, Namespace: full.Namespace,
		Objects: slices.DeleteFunc(full.Objects, func(o *manifest.Object) bool { return o.Hook() == nil }),
		Release: &graph.Release{Inputs: full.Release.Inputs, Pre: manifest.PreDelete, Post: manifest.PostDelete},
	}, nil
}
