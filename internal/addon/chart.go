package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// chartSource is an addon's chart, and the values that cluster.yml gives it.
type chartSource struct {
	*chart.Chart
	position  manifest.Position
	release   string
	hooksWait bool
	values    []map[string]any // later over earlier
}

// HasChart reports whether the addon has a chart, which can be rendered only with the cluster and its record at hand.
func (a *Addon) HasChart() bool { return a.chart != nil }

// loadChart loads the addon's chart, if entry names one, and the values that cluster.yml gives it.
func (a *Addon) loadChart(ctx context.Context, l Loader, entry *config.Chart) (err error) {
	if entry == nil {
		if a.entry.Values != nil || len(a.entry.ValuesFiles) > 0 {
			return a.entry.Position.Errorf("addon %q has values, but no chart to give them to", a.Name())
		}
		return nil
	}
	a.chart = &chartSource{position: entry.Position, release: cmp.Or(entry.Release, a.Name()), hooksWait: entry.HooksWait}
	var problems []error
	if l.Config.HelmReleases && helmchart.ValidateReleaseName(a.chart.release) != nil {
		problems = append(problems, entry.Position.Errorf("Helm takes no release named %q; set `chart.release` to at most 53 lower-case letters, digits and hyphens", a.chart.release))
	}
	for _, file := range a.entry.ValuesFiles {
		path := file.Text
		if !download.IsURL(path) {
			path = config.Path(file.Word)
		}
		if file.Optional && l.Files.IsAbsent(path) {
			continue
		}
		values, err := source.Once(l.Files, l.key(valuesKey{path, file.Key}), func(files source.Files) (map[string]any, error) {
			return chart.ReadValues(ctx, files, l.Cache, path, file.Key)
		})
		a.chart.values, problems = append(a.chart.values, values), append(problems, file.Place(err))
	}
	if entry.IsValid() {
		location := locationOf(entry)
		a.chart.Chart, err = source.Once(l.Files, l.key(location), func(files source.Files) (*chart.Chart, error) { return chart.Load(ctx, files, l.Cache, location) })
	}
	if r := l.Config.Reader(); a.entry.Values != nil {
		values := a.chart.inlineValues(r, a.entry.Values, l.Cache.Warn)
		a.chart.values, problems = append(a.chart.values, values), append(problems, r.Err())
	}
	return errors.Join(append(problems, entry.Place(err))...)
}

// configureChart merges the user's values over the definition's, and reports each violation of the chart's schema
// at its line in cluster.yml.
func (b *stackBuilder) configureChart(ctx context.Context, data definition.TemplateData) (*chart.Configured, error) {
	own, root, err := b.renderYAML(ctx, definition.ValuesFile, data)
	if err != nil {
		return nil, err
	}
	var defaults map[string]any
	if root != nil {
		defaults = b.chart.inlineValues(own, root, func(string) {}) // The user of a definition can't act on a warning.
	}
	configured, violations, err := b.chart.Configure(append([]map[string]any{defaults}, b.chart.values...))
	r := b.config.Reader()
	for _, violation := range violations {
		written := cmp.Or(b.entry.Values, &yaml.Node{Line: b.entry.Options.Line})
		definition.ReportViolations(r, definition.NodeAt(written, violation.Path), strings.Join(append([]string{"values"}, violation.Path...), "."), violation.ValidationError)
	}
	return configured, errors.Join(b.chart.position.Place(err), r.Err())
}

// newRelease hashes the inputs of the chart's rendering, and finds out whether this run is an install or an
// upgrade.
func (b *stackBuilder) newRelease(ctx context.Context, renderCtx RenderContext, options chart.RenderOptions) (_ *graph.Release, err error) {
	var patches []any
	for _, patch := range b.patches {
		patches = append(patches, patch.Target.String(), patch.Body)
	}
	inputs, err := json.Marshal([]any{
		b.configured.Digest, b.chart.release, b.namespace(), b.definition.Version, b.options,
		patches, fmt.Sprint(b.entry.Include, b.entry.Exclude), b.imageRepository, b.entry.TolerateControlPlane,
	})
	if err != nil {
		return nil, err
	}
	release := &graph.Release{Inputs: download.Sum(inputs)[:32], Pre: manifest.PreInstall, Post: manifest.PostInstall, HooksWait: b.chart.hooksWait}
	stored, values := b.configured.ForRelease()
	release.Name, release.Stored, release.Source = b.chart.release, b.config.HelmReleases, &graph.Source{Chart: stored, Values: values}
	release.Chart = graph.ChartName{Name: stored.Name(), Version: stored.Metadata.Version, AppVersion: stored.Metadata.AppVersion}
	if renderCtx.Cluster == nil {
		return release, nil
	}
	isInstalled := renderCtx.Installed(b.Name()) && !b.namespaceIsGone(ctx, renderCtx.Cluster)
	if isInstalled && release.Stored {
		isInstalled = !b.isUninstalled(ctx, renderCtx.Cluster, options)
	}
	if renderCtx.Adopt || b.entry.Adopt || b.entry.Handover {
		release.InHelm, err = renderCtx.Cluster.HelmHas(ctx, b.namespace(), b.chart.release)
		if err == nil && !release.InHelm && !isInstalled && !b.namespaceIsGone(ctx, renderCtx.Cluster) {
			if release.InHelm, err = b.objectsAreInHelm(ctx, renderCtx.Cluster, options); err != nil {
				err = ClusterError{fmt.Errorf("addon %s: a look for its Helm release: %w", b.Name(), err)}
			}
		}
	}
	// Install hooks on a release that is being adopted could replace its passwords.
	if release.InHelm || isInstalled {
		release.Pre, release.Post = manifest.PreUpgrade, manifest.PostUpgrade
	}
	return release, err
}

// helmRelease names the chart's release.
func (a *Addon) helmRelease() installer.Release {
	return installer.Release{Name: a.chart.release, Namespace: a.namespace()}
}

// completeSource moves the test hooks, which have been patched with the stack's objects, to the source of its release, and adds what the rendering tells.
func (b *stackBuilder) completeSource(stack *graph.Stack) {
	source := *stack.Release.Source
	source.Notes, stack.Release = b.rendering.Notes, new(*stack.Release)
	stack.Release.Source, source.Templates = &source, b.rendering.Templates()
	stack.Objects = slices.DeleteFunc(stack.Objects, func(o *manifest.Object) bool {
		isTest := slices.ContainsFunc(b.rendering.IdleHooks, func(idle *manifest.Object) bool { return idle.GetName() == o.GetName() }) && o.IsIdleHook() && !o.IsRollbackHook()
		if isTest {
			source.Tests = append(source.Tests, o)
		}
		return isTest
	})
}

// namespaceIsGone reports whether the addon's namespace is missing or being deleted. The run is then an install,
// because upgrade hooks would wait for objects that went with the namespace.
func (b *stackBuilder) namespaceIsGone(ctx context.Context, cluster ClusterReader) bool {
	live, err := cluster.Lookup(ctx, "v1", manifest.Namespace.Kind, "", b.namespace())
	return err == nil && (len(live) == 0 || manifest.Text(live, "metadata", "deletionTimestamp") != "")
}

// finishWithChart renders the chart and calls finish.
func (b *stackBuilder) finishWithChart(ctx context.Context, renderCtx RenderContext, apiVersions []string) {
	objects, err := b.renderChart(ctx, renderCtx, apiVersions)
	b.finish(ctx, objects, err)
}

// renderChart returns the chart's objects, rendered with apiVersions as its .Capabilities.APIVersions.
func (b *stackBuilder) renderChart(ctx context.Context, renderCtx RenderContext, apiVersions []string) ([]*manifest.Object, error) {
	release := chart.RenderOptions{
		Name: b.chart.release, Namespace: b.namespace(), KubeVersion: renderCtx.Version, APIVersions: apiVersions,
		Later: b.execution.Later, Timeout: b.execution.Timeout,
	}
	b.apiVersions = apiVersions
	var err, lookupErr error
	if renderCtx.Cluster != nil {
		release.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			found, err := b.lookup(ctx, renderCtx.Cluster, lookupKey{apiVersion, kind, namespace, name})
			lookupErr = cmp.Or(lookupErr, err)
			return found, err
		}
	}
	if b.base.Release == nil {
		if b.base.Release, err = b.newRelease(ctx, renderCtx, release); err != nil {
			return nil, err
		}
	}
	release.IsInstall, lookupErr = b.base.Release.Pre == manifest.PreInstall, nil
	previous := b.rendering
	if b.rendering, err = b.configured.Render(ctx, release); lookupErr != nil {
		return nil, ClusterError{fmt.Errorf("addon %s: its chart's lookup: %w", b.Name(), lookupErr)}
	} else if err != nil {
		b.rendering = previous
		return nil, b.chart.position.Place(err)
	}
	// A chart may render a CRD only while the cluster lacks it. This pass counted the CRD as present, so the earlier one is kept.
	if previous != nil {
		for _, o := range previous.Objects {
			if o.GroupKind() == manifest.CRD && !slices.ContainsFunc(b.rendering.Objects, func(other *manifest.Object) bool { return other.ID() == o.ID() }) {
				b.rendering.Objects = append(b.rendering.Objects, o)
			}
		}
	}
	objects := slices.Concat(b.configured.CRDs, b.rendering.Objects)
	b.keepDrawnValues(ctx, renderCtx.Cluster, release, objects)
	for i, o := range objects {
		if b.entry.Handover && o.Hook() == nil {
			objects[i] = o.CopyMetadata()
			b.helmRelease().Mark(objects[i])
		}
	}
	for _, o := range b.rendering.IdleHooks {
		if o.IsRollbackHook() || b.config.HelmReleases {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// ClusterError is a failure of the cluster during rendering, as opposed to a fault in the files.
type ClusterError struct{ error }

// Unwrap gives the cluster's answer.
func (e ClusterError) Unwrap() error { return e.error }

// lookupKey is the arguments of a chart's `lookup`.
type lookupKey struct{ apiVersion, kind, namespace, name string }

// lookup asks the cluster for each key only once, so that every pass sees the same cluster. It returns a copy, as
// a template may change the answer.
func (b *stackBuilder) lookup(ctx context.Context, cluster ClusterReader, key lookupKey) (_ map[string]any, err error) {
	if b.lookups[key] == nil {
		if b.lookups[key], err = cluster.Lookup(ctx, key.apiVersion, key.kind, key.namespace, key.name); err != nil {
			delete(b.lookups, key)
			return nil, err
		}
	}
	return runtime.DeepCopyJSON(b.lookups[key]), nil
}

// warnOfRandomValues sets the stack's warning if every run would rewrite one of the chart's objects with new
// random values.
func (b *stackBuilder) warnOfRandomValues(ctx context.Context) {
	var targets []string
	for _, random := range b.rendering.NondeterministicObjects(ctx) {
		rewritten := slices.ContainsFunc(b.stack.Objects, func(o *manifest.Object) bool {
			return o.ID() == random.ID() && !o.IsIdleHook() && !slices.ContainsFunc(b.entry.CreateOnly, func(t manifest.Target) bool { return t.Matches(o, b.namespace()) })
		})
		if rewritten {
			targets = append(targets, fmt.Sprintf("{kind: %s, name: %s}", random.GetKind(), random.GetName()))
		}
	}
	if len(targets) > 0 {
		b.stack.Warning = "its chart renders random values, which every run would replace; set them in `values`, or keep the first with `create_only: [" + strings.Join(targets, ", ") + "]`"
	}
}
