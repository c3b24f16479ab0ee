package addon

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/manifest"
)

// keepDrawnValues has an install reuse what an earlier one drew at random for the chart's Secrets. A chart is installed again
// after `down`, a failure, a renaming or the loss of its record, and data may then be locked with the first password.
func (b *stackBuilder) keepDrawnValues(ctx context.Context, cluster ClusterReader, release chart.RenderOptions, objects []*manifest.Object) {
	if !release.IsInstall || cluster == nil {
		return
	}
	var again *chart.Rendering
	for i, o := range objects {
		if !o.Generated {
			continue
		}
		// A user who may not read the Secret can't write it either, and is told so then.
		live, _ := b.lookup(ctx, cluster, lookupKey{"v1", manifest.Secret.Kind, cmp.Or(o.GetNamespace(), b.namespace()), o.GetName()})
		if len(manifest.Map(live, "data")) == 0 {
			continue
		}
		if again == nil {
			var err error
			release.Later = !release.Later
			if again, err = b.configured.Render(ctx, release); err != nil {
				again = &chart.Rendering{} // No value is then known to come from the config.
			}
		}
		var twin map[string]any
		if j := slices.IndexFunc(again.Objects, func(other *manifest.Object) bool { return other.ID() == o.ID() }); j >= 0 {
			twin = again.Objects[j].Object
		}
		objects[i] = withLiveValues(o, twin, manifest.Map(live, "data"))
	}
}

// withLiveValues returns a copy of a Secret with the live value of each key that came out differently in twin, a second rendering.
func withLiveValues(secret *manifest.Object, twin, live map[string]any) *manifest.Object {
	secret = secret.Copy()
	for _, section := range []string{"data", "stringData"} {
		values := manifest.Map(secret.Object, section)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if kept, _ := live[key].(string); kept != "" && manifest.Text(secret.Object, section, key) != manifest.Text(twin, section, key) {
				delete(values, key)
				if secret.Object["data"] == nil {
					secret.Object["data"] = map[string]any{}
				}
				_ = unstructured.SetNestedField(secret.Object, kept, "data", key) // A malformed Secret is the server's to reject.
			}
		}
	}
	return secret
}
