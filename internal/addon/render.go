package addon

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// RenderContext is all that rendering depends on besides the files.
type RenderContext struct {
	ClusterInfo
	APIVersions []string // GROUP/VERSION and GROUP/VERSION/KIND
	Chosen      func(addon string) bool

	// The rest matters only to charts, and Cluster is nil where there is none.
	Cluster   ClusterReader
	Installed func(addon string) bool
	Adopt     bool
}

// ClusterReader answers the questions of a chart.
type ClusterReader interface {
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	HelmHas(ctx context.Context, namespace, release string) (bool, error)
}

// OfflineContext stands in for a cluster when there is none to ask.
func OfflineContext() RenderContext {
	return RenderContext{
		ClusterInfo: ClusterInfo{Version: "v1.37.0", PodCIDRs: []string{"10.244.0.0/16"}},
		APIVersions: chart.BuiltInAPIVersions(), Chosen: func(string) bool { return true },
	}
}

// mostPasses bounds the renderings of charts whose CRDs depend on other charts' CRDs.
const mostPasses = 5

// Render renders each addon. It returns the stacks that are sound, and the problems of the rest.
func Render(ctx context.Context, addons []*Addon, setting RenderContext) ([]*graph.Stack, error) {
	drafts := draftAll(addons, setting.ClusterInfo)
	charts := slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.configured == nil || d.err != nil })
	// A chart's capabilities include the kinds that this run adds, and templates can add some.
	// One that is not chosen is rendered as in a full run, so that it can't fail a partial one.
	kinds, allKinds := sets.New(setting.APIVersions...), sets.New(setting.APIVersions...)
	for pass := 0; pass < mostPasses && len(charts) > 0; pass++ {
		before := kinds.Len() + allKinds.Len()
		for _, d := range drafts {
			added := d.addedKinds()
			if allKinds.Insert(added...); setting.Chosen(d.Name()) {
				kinds.Insert(added...)
			}
		}
		if pass > 0 && kinds.Len()+allKinds.Len() == before {
			break
		}
		each(charts, func(d *draft) {
			seen := allKinds
			if setting.Chosen(d.Name()) {
				seen = kinds
			}
			if pass == 0 || d.configured.SeesKinds() {
				d.finish(d.renderChart(ctx, setting, sets.List(seen)))
			}
		})
	}
	each(charts, func(d *draft) {
		if d.err == nil && setting.Chosen(d.Name()) {
			d.warnOfRandomValues(ctx)
		}
	})
	return collect(drafts)
}

// Check is Render less the templates of charts, which may fail for want of a cluster. Those addons get no stack.
func Check(addons []*Addon, facts ClusterInfo) ([]*graph.Stack, error) {
	return collect(draftAll(addons, facts))
}

func draftAll(addons []*Addon, facts ClusterInfo) []*draft {
	var drafts []*draft
	for _, a := range addons {
		drafts = append(drafts, &draft{Addon: a, lookedUp: map[[4]string]map[string]any{}})
	}
	each(drafts, func(d *draft) {
		if d.err = d.begin(facts); d.err == nil && d.chart == nil {
			d.finish(nil, nil)
		}
	})
	return drafts
}

func each(drafts []*draft, work func(*draft)) {
	var group sync.WaitGroup
	for _, d := range drafts {
		group.Go(func() { work(d) })
	}
	group.Wait()
}

func collect(drafts []*draft) ([]*graph.Stack, error) {
	var stacks []*graph.Stack
	var problems []error
	for _, d := range drafts {
		if problems = append(problems, d.err); d.err == nil && d.stack != nil {
			stacks = append(stacks, d.stack)
		}
	}
	return stacks, errors.Join(problems...)
}

// addedKinds names what the addon's CRDs and APIServices will serve, as far as it is rendered.
func (d *draft) addedKinds() []string {
	var objects []*manifest.Object
	if d.stack != nil {
		objects = d.stack.Objects
	} else if d.configured != nil {
		objects, _ = d.choose(slices.Concat(d.base.Objects, d.configured.CRDs)) // Its targets may be among the templates.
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

// RenderDeleteHooks gives a stack of nothing but the hooks of an addon that is being removed, or nil if its namespace is gone.
func RenderDeleteHooks(ctx context.Context, a *Addon, setting RenderContext) (*graph.Stack, error) {
	stacks, err := Render(ctx, []*Addon{a}, setting)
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
