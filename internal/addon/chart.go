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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// chartSource is an addon's chart, and the values that cluster.yml gives it.
type chartSource struct {
	*chart.Chart
	position manifest.Position
	release  string
	values   []map[string]any
}

// HasChart reports whether the addon has a chart, which can be rendered only with the cluster and its record at hand.
func (a *Addon) HasChart() bool { return a.chart != nil }

func (a *Addon) loadChart(ctx context.Context, l Loader, entry *config.Chart, resolve func(string) string) (err error) {
	if entry == nil {
		if a.entry.Values != nil || len(a.entry.ValuesFiles) > 0 {
			return a.entry.Position.Errorf("addon %q has values, but no chart to give them to", a.Name())
		}
		return nil
	}
	a.chart = &chartSource{position: entry.Position, release: cmp.Or(entry.Release, a.Name())}
	var problems []error
	for _, file := range a.entry.ValuesFiles {
		values, err := chart.ReadValues(l.Files, l.Config.Path(file.Text), file.Key)
		a.chart.values, problems = append(a.chart.values, values), append(problems, at(file.Position, err))
	}
	if r := (&yamltree.Reader{File: l.Config.File}); a.entry.Values != nil {
		values, _ := r.Value(a.entry.Values).(map[string]any)
		a.chart.values, problems = append(a.chart.values, values), append(problems, r.Err())
	}
	location := chart.Location{Path: entry.Path, Repo: entry.Repo, Name: entry.Name, Version: entry.Version, SHA256: entry.SHA256, PlainHTTP: entry.PlainHTTP}
	if entry.Path != "" && !download.IsURL(entry.Path) {
		location.Path = resolve(entry.Path)
	}
	if entry.IsValid() {
		a.chart.Chart, err = chart.Load(ctx, l.Files, l.Cache, location)
	}
	return errors.Join(append(problems, at(entry.Position, err))...)
}

// configureChart lays the user's values over the definition's.
func (a *Addon) configureChart(data templateData) (*chart.Configured, error) {
	own, root, err := a.renderYAML(valuesFile, data)
	if err != nil {
		return nil, err
	}
	var defaults map[string]any
	if root != nil {
		defaults, _ = own.Value(root).(map[string]any)
	}
	configured, violations, err := a.chart.Configure(append([]map[string]any{defaults}, a.chart.values...))
	r := &yamltree.Reader{File: a.entry.Position.File}
	for _, violation := range violations {
		written := cmp.Or(a.entry.Values, &yaml.Node{Line: a.entry.Position.Line})
		reportViolations(r, descend(written, violation.Path), strings.Join(append([]string{"values"}, violation.Path...), "."), violation.ValidationError)
	}
	return configured, errors.Join(at(a.chart.position, err), r.Err())
}

// newRelease finds out whether this is an install or an upgrade.
func (d *draft) newRelease(ctx context.Context, setting RenderContext) (_ *graph.Release, err error) {
	var patches []any
	for _, patch := range d.patches {
		patches = append(patches, patch.Target.String(), patch.Body)
	}
	inputs, err := json.Marshal([]any{
		d.configured.Digest, d.chart.release, d.namespace(), d.definition.Version, d.options,
		patches, fmt.Sprint(d.entry.Include, d.entry.Exclude), d.imageRepository, d.entry.TolerateControlPlane,
	})
	if err != nil {
		return nil, err
	}
	release := &graph.Release{Inputs: download.Sum(inputs)[:32], Pre: manifest.PreInstall, Post: manifest.PostInstall}
	if setting.Cluster == nil {
		return release, nil
	}
	adopts := setting.Adopt || d.entry.Adopt
	if adopts || d.entry.Handover {
		release.InHelm, err = setting.Cluster.HelmHas(ctx, d.namespace(), d.chart.release)
	}
	// Install hooks on a release that we adopt could replace its passwords.
	if release.InHelm || (setting.Installed(d.Name()) && !d.lostNamespace(ctx, setting.Cluster)) {
		release.Pre, release.Post = manifest.PreUpgrade, manifest.PostUpgrade
	}
	return release, err
}

// lostNamespace makes the next run an install: upgrade hooks would wait for objects that went with it.
func (d *draft) lostNamespace(ctx context.Context, cluster ClusterReader) bool {
	live, err := cluster.Lookup(ctx, "v1", manifest.Namespace.Kind, "", d.namespace())
	return err == nil && (len(live) == 0 || manifest.Text(live, "metadata", "deletionTimestamp") != "")
}

// renderChart gives the chart's objects under the kinds that are known so far.
func (d *draft) renderChart(ctx context.Context, setting RenderContext, apiVersions []string) ([]*manifest.Object, error) {
	var err error
	if d.base.Release == nil {
		if d.base.Release, err = d.newRelease(ctx, setting); err != nil {
			return nil, err
		}
	}
	release := chart.RenderOptions{
		Name: d.chart.release, Namespace: d.namespace(), IsInstall: d.base.Release.Pre == manifest.PreInstall,
		KubeVersion: setting.Version, APIVersions: apiVersions,
	}
	var lookupErr error
	if setting.Cluster != nil {
		release.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			found, err := d.lookup(ctx, setting.Cluster, [4]string{apiVersion, kind, namespace, name})
			lookupErr = cmp.Or(lookupErr, err)
			return found, err
		}
	}
	former := d.rendering
	if d.rendering, err = d.configured.Render(ctx, release); lookupErr != nil {
		return nil, ClusterError{fmt.Errorf("addon %s: its chart's lookup: %w", d.Name(), lookupErr)}
	} else if err != nil {
		d.rendering = former
		return nil, at(d.chart.position, err)
	}
	// A chart that brings a CRD only where it is missing has now seen its own.
	if former != nil {
		for _, o := range former.Objects {
			if o.GroupKind() == manifest.CRD && !slices.ContainsFunc(d.rendering.Objects, func(other *manifest.Object) bool { return other.ID() == o.ID() }) {
				d.rendering.Objects = append(d.rendering.Objects, o)
			}
		}
	}
	objects := slices.Concat(d.configured.CRDs, d.rendering.Objects)
	for i, o := range objects {
		if d.entry.Handover && o.Hook() == nil {
			objects[i] = d.markForHelm(o)
		}
	}
	return objects, nil
}

// ClusterError is a failure of the cluster during rendering, as opposed to a fault in the files.
type ClusterError struct{ error }

// Unwrap gives the cluster's answer.
func (e ClusterError) Unwrap() error { return e.error }

// lookup asks once, so that every rendering sees the same cluster.
func (d *draft) lookup(ctx context.Context, cluster ClusterReader, key [4]string) (_ map[string]any, err error) {
	if d.lookedUp[key] == nil {
		if d.lookedUp[key], err = cluster.Lookup(ctx, key[0], key[1], key[2], key[3]); err != nil {
			delete(d.lookedUp, key)
			return nil, err
		}
	}
	return runtime.DeepCopyJSON(d.lookedUp[key]), nil
}

// markForHelm adds what Helm, and so Flux, looks for before it takes an object into a release.
func (d *draft) markForHelm(o *manifest.Object) *manifest.Object {
	o = o.CopyMetadata()
	o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": d.chart.release, "meta.helm.sh/release-namespace": d.namespace()}))
	return o
}

func (d *draft) warnOfRandomValues(ctx context.Context) {
	var targets []string
	for _, random := range d.rendering.Random(ctx) {
		rewritten := slices.ContainsFunc(d.stack.Objects, func(o *manifest.Object) bool {
			return o.ID() == random.ID() && !slices.ContainsFunc(d.entry.CreateOnly, func(t manifest.Target) bool { return t.Matches(o, d.namespace()) })
		})
		if rewritten {
			targets = append(targets, fmt.Sprintf("{kind: %s, name: %s}", random.GetKind(), random.GetName()))
		}
	}
	if len(targets) > 0 {
		d.stack.Warning = "its chart renders random values, which every run would replace; set them in `values`, or keep the first with `create_only: [" + strings.Join(targets, ", ") + "]`"
	}
}
