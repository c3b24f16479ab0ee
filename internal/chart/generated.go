package chart

import (
	"context"
	"maps"
	"slices"

	"example.com/bootstrap/internal/manifest"
)

// lookupCall is the arguments of a template's `lookup`.
type lookupCall struct{ apiVersion, kind, namespace, name string }

// markGenerated sets Generated on the Secrets whose values can't be made again from the chart and its values. It
// finds them by rendering once more, as if the cluster had lost all its Secrets. found holds the lookups of this
// rendering, and whether each found something.
func (r *Rendering) markGenerated(ctx context.Context, found map[lookupCall]bool) {
	foundSecret := false
	for call, isFound := range found {
		foundSecret = foundSecret || (isFound && call.kind == manifest.Secret.Kind)
	}
	if (!r.drewRandom && !foundSecret) || !slices.ContainsFunc(r.Objects, (*manifest.Object).HoldsSecretValues) {
		return
	}
	release := r.release
	release.Later = true
	release.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		// A question that the real rendering didn't ask might need more RBAC, so it is not put to the cluster.
		if kind == manifest.Secret.Kind || !found[lookupCall{apiVersion, kind, namespace, name}] {
			return map[string]any{}, nil
		}
		return r.release.Lookup(apiVersion, kind, namespace, name)
	}
	remade, err := r.chart.renderOnce(ctx, release)
	if err != nil && !release.IsInstall { // Many charts refuse an upgrade that would change their password.
		release.IsInstall = true
		remade, err = r.chart.renderOnce(ctx, release)
	}
	if err != nil { // The chart can't do without the cluster's Secrets, so none of its own is known to be repeatable.
		remade = &Rendering{}
	}
	r.Objects = manifest.MarkGenerated(r.Objects, remade.Objects)
	for _, o := range r.Objects {
		isLookedUp := func(call lookupCall) bool { return call.kind == manifest.Secret.Kind && call.name == o.GetName() }
		if o.Generated && slices.ContainsFunc(slices.Collect(maps.Keys(found)), isLookedUp) {
			o.LookedUp = differingKeys(o, remade.find(o.GetAPIVersion(), o.GetKind(), o.GetName()))
		}
	}
}

// differingKeys lists the keys of a Secret that have another value in twin, which may be nil.
func differingKeys(secret, twin *manifest.Object) (keys []string) {
	for _, section := range []string{"data", "stringData"} {
		for key := range manifest.Map(secret.Object, section) {
			if twin == nil || manifest.Text(secret.Object, section, key) != manifest.Text(twin.Object, section, key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}
