package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/helmstore"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// draft is a revision that is ready to be stored, and what the user should know of it.
type draft struct {
	revision helmstore.Revision
	content  *release.Release
	warnings []string
}

// draft makes the revision that follows history.
func (k Keeper) draft(ctx context.Context, r *Release, history helmstore.History, status common.Status) (*draft, error) {
	latest, now := history.Latest(), time.Now()
	d := &draft{
		revision: helmstore.Revision{Writer: k.Writer, Inputs: r.addon.Release.Inputs, Digest: r.digest(), Labels: latest.Labels},
		content: &release.Release{
			Name: r.wanted.Name, Namespace: r.wanted.Namespace, Version: latest.Number + 1, ApplyMethod: string(release.ApplyMethodServerSideApply),
			Info: &release.Info{FirstDeployed: now, LastDeployed: now, Status: status, Description: "Upgrade complete"},
		},
	}
	if !history.IsInstalled() {
		d.content.Info.Description = "Install complete"
	}
	previous, err := k.store(r.wanted.Release).Read(ctx, latest.Number)
	if err != nil {
		return nil, err
	}
	if previous != nil && history.IsInstalled() {
		d.content.Info.FirstDeployed = previous.Info.FirstDeployed
		if latest.Writer != k.Writer {
			d.warnOfStrays(r, previous)
		}
	}
	hooks := slices.DeleteFunc(slices.Clone(r.addon.Objects), func(o *manifest.Object) bool { return o.Hook() == nil })
	if source := r.addon.Release.Source; source != nil {
		d.content.Chart, d.content.Config, d.content.Info.Notes = source.Chart, source.Values, source.Notes
		hooks = append(hooks, source.Tests...)
	} else if err := k.copySource(ctx, r, history, d); err != nil {
		return nil, err
	}
	if status == common.StatusFailed {
		d.content.Info.Description = "Failed; `bootstrap status` tells why"
	}
	var objects []*manifest.Object
	for _, o := range r.members {
		if object, err := k.asApplied(ctx, o); err != nil {
			return nil, err
		} else if object != nil {
			objects = append(objects, object)
		}
	}
	for _, o := range inInstallOrder(objects) {
		d.content.Manifest += fmt.Sprintf("---\n# Source: %s\n%s", r.templateOf(o), asYAML(o))
	}
	for _, o := range inInstallOrder(hooks) {
		if hook := hookOf(o, r.templateOf(o)); len(hook.Events) > 0 {
			d.content.Hooks = append(d.content.Hooks, hook)
		}
	}
	for _, o := range slices.Concat(objects, hooks) {
		if o.HoldsSecretValues() && cmp.Or(o.GetNamespace(), r.wanted.Namespace) != r.wanted.Namespace {
			d.warnings = append(d.warnings, fmt.Sprintf("its Helm release holds %s, which whoever may read Secrets in namespace %s can therefore read", o.ID(), r.wanted.Namespace))
		}
	}
	return d, nil
}

// copySource gives the draft of a rollback what only a chart can tell, from an earlier revision that was made from the same inputs.
func (k Keeper) copySource(ctx context.Context, r *Release, history helmstore.History, d *draft) error {
	hasSameInputs := func(earlier helmstore.Revision) bool { return earlier.Inputs == d.revision.Inputs }
	isSame := func(earlier helmstore.Revision) bool {
		return hasSameInputs(earlier) && earlier.Digest == d.revision.Digest && earlier.Status != common.StatusFailed
	}
	number := cmp.Or(history.Last(isSame).Number, history.Last(hasSameInputs).Number)
	earlier, err := k.store(r.wanted.Release).Read(ctx, number)
	if err != nil {
		return err
	}
	if earlier == nil || earlier.Chart == nil {
		name := r.addon.Release.Chart
		d.content.Chart = &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: name.Name, Version: name.Version, AppVersion: name.AppVersion}}
		d.content.Info.Description = fmt.Sprintf("Rollback to revision %d of bootstrap; its values are not known", r.addon.Stored.Revision)
		d.revision.Inputs = "" // It is no source for a later rollback, and the next `up` replaces it.
		d.warnings = append(d.warnings, "no Helm revision has the chart and values that it goes back to, so the new one has only the objects and hooks; "+
			"until the next `up`, `helm upgrade` needs all values given")
		return nil
	}
	d.content.Chart, d.content.Config, d.content.Info.Notes = earlier.Chart, earlier.Config, earlier.Info.Notes
	d.content.Info.Description, d.content.Info.RollbackRevision = fmt.Sprintf("Rollback to %d", number), number
	d.content.Hooks = slices.DeleteFunc(earlier.Hooks, func(hook *release.Hook) bool {
		return !slices.Equal(hook.Events, []release.HookEvent{release.HookTest})
	})
	for _, test := range d.content.Hooks {
		test.LastRun = release.HookExecution{}
	}
	return nil
}

// warnOfStrays warns of the objects in the revision that is being adopted, which the addon neither has nor would prune.
func (d *draft) warnOfStrays(r *Release, adopted *release.Release) {
	objects, _ := manifest.Parse("", []byte(adopted.Manifest)) // What can't be parsed can't be named.
	var strays []string
	for _, o := range objects {
		isIt := func(id manifest.ID) bool { return id.GroupKind() == o.GroupKind() && id.Name == o.GetName() }
		if !slices.ContainsFunc(r.record.Sorted(), func(entry record.Entry) bool { return isIt(entry.ID) }) &&
			!slices.ContainsFunc(r.addon.Nodes, func(n *graph.Node) bool { return isIt(n.ID) }) {
			strays = append(strays, o.ID().String())
		}
	}
	if len(strays) > 0 {
		d.warnings = append(d.warnings, fmt.Sprintf("revision %d of its Helm release has objects that the addon lacks; they stay, and are now in no release: %s",
			adopted.Version, strings.Join(strays, ", ")))
	}
}

// asApplied gives an object as the manifest is to have it. That is with the owner annotation, which Helm's client-side
// apply then removes as its server-side apply does. An object that is never updated has its live values, or
// `helm rollback` would write values that were never in use. The result is nil if it is absent.
func (k Keeper) asApplied(ctx context.Context, o *apply.Object) (*manifest.Object, error) {
	applied := o.Node.CopyMetadata()
	applied.SetAnnotations(labels.Merge(applied.GetAnnotations(), o.Policy.Owner.Marks(nil)))
	if !o.Desired.CreateOnly {
		return applied, nil
	}
	resource, err := k.Runner.Client.Resource(ctx, o.Node.GroupVersionKind())
	if kube.IsNotServed(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := resource.Get(ctx, o.Node.ID.Namespace, o.Node.ID.Name)
	if live == nil {
		return nil, err
	}
	if delete(applied.Object, "status"); o.Desired.Is(manifest.Secret) {
		applied.Object["data"] = o.Desired.Object["data"] // It has the keys of stringData too.
	}
	applied.Object = valuesIn(live.Object, applied.Object)
	return applied, nil
}

// valuesIn gives the fields of a manifest with their values in the live object. A list is taken whole.
func valuesIn(live, fields map[string]any) map[string]any {
	values := map[string]any{}
	for key, field := range fields {
		nested, isMap := field.(map[string]any)
		if liveNested := manifest.Map(live, key); isMap && liveNested != nil {
			values[key] = valuesIn(liveNested, nested)
		} else if field != nil && live[key] != nil {
			values[key] = live[key]
		}
	}
	return values
}

// inInstallOrder sorts objects by kind, as Helm does, since `helm rollback` applies them in the manifest's order.
func inInstallOrder(objects []*manifest.Object) []*manifest.Object {
	rank := func(o *manifest.Object) int {
		if i := slices.Index(releaseutil.InstallOrder, o.GetKind()); i >= 0 {
			return i
		}
		return len(releaseutil.InstallOrder)
	}
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return rank(a) - rank(b) })
	return objects
}

// templateOf gives Helm's name for the file that an object came from. A revision of ours doesn't keep the names of files.
func (r *Release) templateOf(o *manifest.Object) string {
	if source := r.addon.Release.Source; source != nil {
		return strings.ReplaceAll(source.Templates[o.Position.File], "\n", " ")
	}
	return r.addon.Release.Chart.Name + "/templates"
}

func asYAML(o *manifest.Object) string {
	text, _ := yaml.Marshal(o.Object) // What was read from YAML can be written as YAML.
	return string(text)
}

func hookOf(o *manifest.Object, template string) *release.Hook {
	hook := &release.Hook{Name: o.GetName(), Kind: o.GetKind(), Path: template, Manifest: asYAML(o), Weight: o.Hook().Weight}
	words := func(annotation string) []string { return manifest.SplitAnnotationList(o.GetAnnotations()[annotation]) }
	for _, phase := range o.Hook().Phases {
		hook.Events = append(hook.Events, release.HookEvent(phase))
	}
	if phases := words(release.HookAnnotation); slices.Contains(phases, "test") || slices.Contains(phases, "test-success") {
		hook.Events = append(hook.Events, release.HookTest)
	}
	for _, policy := range words(release.HookDeleteAnnotation) {
		hook.DeletePolicies = append(hook.DeletePolicies, release.HookDeletePolicy(policy))
	}
	for _, policy := range words(release.HookOutputLogAnnotation) {
		hook.OutputLogPolicies = append(hook.OutputLogPolicies, release.HookOutputLogPolicy(policy))
	}
	return hook
}
